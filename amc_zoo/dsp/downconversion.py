"""Digital downconversion of a segment of a recording, with its coordinates in that recording."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np
from scipy import fft

from amc_zoo.dsp.arrays import Array, compute_phasor

_TAPS_PER_PHASE, _KAISER_BETA = 8, 7.0  # 70 dB down beyond three quarters of the decimated rate
_TRANSITION_FRACTION = 0.05  # a filter's transition band, as a fraction of its passband
_FAST_SIZES = np.unique(
    [2**a * 3**b * 5**c * 7**d for a in range(27) for b in range(7) for c in range(5) for d in range(3)]
)


@dataclass(frozen=True)
class Baseband:
    """Frequencies are in cycles per sample of `samples`, unless they are said to be the recording's.

    Attributes:
        noise: the noise density, as the power that white noise of that density would have.
        band: the frequency range that contains this signal and no neighbour.
        start, step: sample n is at the recording's sample start + n·step.
        centre: in the recording's cycles per sample.
    """

    samples: Array
    noise: float
    band: tuple[float, float]
    start: float = 0.0
    step: float = 1.0
    centre: float = 0.0

    def __len__(self) -> int:
        return len(self.samples)

    def slice_samples(self, start: int, stop: int) -> Self:
        """Return samples `start` to `stop`."""
        return replace(self, samples=self.samples[start:stop], start=self.start + start * self.step)

    def downconvert_band(self, centre: float, half_width: float, ratio: float = 1.0, tolerance: float = 0.01) -> Self:
        """Shift `centre` to 0 Hz, keep the part of `band` within `half_width` of it, and resample by `ratio`.

        `tolerance` is the relative error allowed in `ratio`, so that both FFTs have fast sizes.
        """
        half_width = min(half_width, 0.45 * ratio)
        if (factor := min(int(0.23 / half_width), len(self) // 32)) >= 3:
            return self._decimate_band(centre, factor).downconvert_band(
                0, half_width * factor, ratio * factor, tolerance
            )
        size, output_size = _select_fft_sizes(len(self) + int(4 / half_width), ratio, tolerance)
        shift = round(centre * size)
        ratio, centre = output_size / size, shift / size
        low, high = max(self.band[0] - centre, -half_width), min(self.band[1] - centre, half_width)
        edge = _TRANSITION_FRACTION * (high - low)
        max_bin = (min(output_size, size) - 1) // 2
        first, last = max(int((low - edge / 2) * size), -max_bin), min(int((high + edge / 2) * size), max_bin) + 1
        transform = fft.fft(self.samples, size, norm="forward")
        frequencies = np.arange(first, last, dtype=np.float32) / size
        gain = np.clip(np.minimum(frequencies - low, high - frequencies) / edge + 0.5, 0, 1)
        start, spectrum = (first + shift) % size, np.zeros(output_size, np.complex64)
        bins = (
            np.concatenate([transform[start : start + len(gain)], transform[: max(start + len(gain) - size, 0)]]) * gain
        )
        start = first % output_size
        count = min(len(bins), output_size - start)
        spectrum[start : start + count], spectrum[: len(bins) - count] = bins[:count], bins[count:]
        samples = fft.ifft(spectrum, norm="forward", overwrite_x=True)[: max(int(len(self) * ratio), 1)]
        return self._update_coordinates(samples, centre, ratio, (low, high))

    def isolate_band(self, centre: float, half_width: float) -> Self:
        """Like `downconvert_band`, at about the lowest rate that holds the band."""
        return self.downconvert_band(centre, half_width, min(max(2.5 * half_width, 64 / len(self)), 1.25), 0.05)

    def _decimate_band(self, centre: float, factor: int) -> Self:
        """Apply a polyphase filter as one matrix product, which is much cheaper than an FFT of all samples."""
        time, low_pass = _design_low_pass(factor)
        taps = low_pass * compute_phasor(-centre * time % 1)
        rows = self.samples[: len(self) // factor * factor].reshape(-1, factor)
        parts, samples = taps.reshape(-1, factor) @ rows.T, np.zeros(len(rows) + _TAPS_PER_PHASE, np.complex64)
        for index, part in enumerate(parts):
            samples[_TAPS_PER_PHASE - index :][: len(rows)] += part
        samples = samples[_TAPS_PER_PHASE // 2 :][: len(rows)]
        samples = samples * compute_phasor(-centre * factor * np.arange(len(rows)) % 1)
        return self._update_coordinates(samples, centre, 1 / factor, (self.band[0] - centre, self.band[1] - centre))

    def _update_coordinates(self, samples: Array, centre: float, ratio: float, band: tuple[float, float]) -> Self:
        return replace(
            self,
            samples=samples,
            noise=self.noise * ratio,
            band=(band[0] / ratio, band[1] / ratio),
            step=self.step / ratio,
            centre=self.centre + centre / self.step,
        )


@lru_cache(maxsize=64)
def _design_low_pass(factor: int) -> tuple[Array, Array]:
    time = np.arange(_TAPS_PER_PHASE * factor) - _TAPS_PER_PHASE * factor // 2
    taps = np.sinc(time / factor) * np.kaiser(len(time) + 1, _KAISER_BETA)[:-1]
    return time, (taps / taps.sum()).astype(np.float32)


def _select_fft_sizes(min_size: int, ratio: float, tolerance: float) -> tuple[int, int]:
    """Select the smallest fast sizes whose ratio is within `tolerance` of `ratio`, if there are any."""
    sizes = _FAST_SIZES[_FAST_SIZES.searchsorted(max(min_size, 16 / ratio)) :][:96]
    output_sizes = _FAST_SIZES[_FAST_SIZES.searchsorted(sizes * (ratio * (1 - tolerance)))]
    index = int(np.maximum(output_sizes / sizes, ratio * (1 + tolerance)).argmin())
    if output_sizes[index] > sizes[index] * ratio * (1 + tolerance) or sizes[index] > 2 * sizes[0] + 4096:
        size = int(_FAST_SIZES[_FAST_SIZES.searchsorted(max(sizes[0], min(0.5 / tolerance / ratio, 2**15)))])
        return size, round(size * ratio)
    return int(sizes[index]), int(output_sizes[index])
