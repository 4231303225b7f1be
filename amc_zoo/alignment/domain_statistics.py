"""Statistics that are measured on one domain's frames."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from amc_zoo.datasets import Frames
from amc_zoo.dsp.arrays import Array, normalise_rms
from amc_zoo.dsp.estimation.psd import estimate_noise_to_signal_ratios
from amc_zoo.dsp.estimation.receiver_impairments import ReceiverImpairments

_MEASURED_SAMPLE_COUNT = 2**20
_MIN_CARRIER_AMPLITUDE = 0.25  # of a class's mean at unit RMS


@dataclass(frozen=True)
class DomainStatistics:
    """One domain's receiver impairments, noise distribution and class properties.

    Attributes:
        sample: complex64 (frame_count, frame_length): some of the frames, with the receiver impairments corrected.
        class_samples: `sample` grouped by class; empty without labels.
        noise_ratios: sorted noise-to-signal power ratios, which represent their distribution over frames.
        asymmetric_class_indices: the classes that conjugation or time reversal changes, such as SSB or a chirp.
        has_carrier: whether some class has a carrier at the same phase in all frames.
    """

    receiver: ReceiverImpairments
    sample: Array
    class_samples: list[Array]
    noise_ratios: Array
    asymmetric_class_indices: Array
    has_carrier: bool

    @classmethod
    def measure(cls, frames: Frames, may_have_carrier: bool = True) -> Self:
        """Measure a random sample of `frames`. See `ReceiverImpairments.estimate` for `may_have_carrier`."""
        frames = frames.sample(_MEASURED_SAMPLE_COUNT // frames.length)
        receiver = ReceiverImpairments.estimate(frames.signal, may_have_carrier)
        sample = receiver.correct_impairments(frames.signal)
        if frames.labels is None:
            return cls(receiver, sample, [], np.sort(estimate_noise_to_signal_ratios(sample)), np.array([]), False)
        classes = {label: sample[frames.labels == label] for label in np.unique(frames.labels)}
        # Wide classes leak into the noise bins, so only the half of the classes with the lowest estimates is used.
        class_ratios = sorted(map(estimate_noise_to_signal_ratios, classes.values()), key=np.median)
        noise_ratios = np.sort(np.concatenate(class_ratios[: -(-len(class_ratios) // 2)]))
        asymmetric = np.array([label for label, signal in classes.items() if _is_asymmetric(signal)])
        has_carrier = any(abs(signal.mean()) > _MIN_CARRIER_AMPLITUDE for signal in classes.values())
        return cls(receiver, sample, list(classes.values()), noise_ratios, asymmetric, has_carrier)

    def interpolate_noise(self, quantiles: Array | float) -> Array:
        """Return the noise-to-signal ratios at `quantiles`, from 0 (the highest SNR) to 1."""
        grid = np.linspace(0, 1, len(self.noise_ratios))
        return np.asarray(np.interp(quantiles, grid, self.noise_ratios), np.float32)


def compute_noise_quantiles(signal: Array) -> Array:
    """Return each frame's quantile, in (0, 1), among the noise levels of all the frames."""
    return (estimate_noise_to_signal_ratios(signal).argsort().argsort() + 0.5) / len(signal)


def _is_asymmetric(signal: Array) -> bool:
    """An asymmetric PSD makes the autocorrelation complex; a sweep does the same to that of the lag product."""
    for lag in (1, 4, min(16, signal.shape[1] // 4)):
        product = signal
        for _ in range(2):
            product = normalise_rms(product[:, lag:] * product[:, :-lag].conj())
            skew = product.imag.mean(1)
            if abs(skew.mean()) > 0.05 + 4 * skew.std() / np.sqrt(len(skew)):
                return True
    return False
