"""Application of a `DomainShift` to source frames."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from amc_zoo.alignment.augmentation import augment_frames
from amc_zoo.alignment.domain_shift import DomainMeasurements, DomainShift, SpectrumModel, compute_mean_ratio
from amc_zoo.alignment.source_pool import SourcePool
from amc_zoo.dsp.arrays import Array, compute_frame_power, compute_phasor, draw_complex_normal, normalise_rms, to_column
from amc_zoo.dsp.estimation.psd import interpolate_spectrum
from amc_zoo.dsp.estimation.receiver_impairments import ReceiverImpairments
from amc_zoo.dsp.mixer import shift_carrier
from amc_zoo.simulation.impairments.filters import filter_frames
from amc_zoo.simulation.impairments.interference import add_band_noise, add_tone
from amc_zoo.simulation.impairments.randomised import IMPAIRMENTS
from amc_zoo.simulation.transmitters.out_of_distribution import draw_outliers

_DEFAULT_SAMPLES_PER_SYMBOL = 8
_BROAD_SNR_RANGE = (4, 26)  # dB
_PHASE_DRIFT_PROBABILITY = 0.1  # of a random phase where both domains have a fixed one, in case the target's drifts


@dataclass(frozen=True)
class Randomisation:
    """How far training frames deviate from the hypothesis.

    Attributes:
        shift_probability: the fraction of frames that get the hypothesis's impairments, tone and spectrum. All
            frames get its rate, noise and receiver.
        broad_probability: of each other impairment, at a random strength.
        uses_symmetries: whether to conjugate, reverse and rotate frames.
    """

    shift_probability: float = 1.0
    broad_probability: float = 0.0
    uses_symmetries: bool = True


@dataclass(frozen=True)
class ShiftTransform:
    """Turns frames of a `SourcePool` into frames that resemble the target."""

    measurements: DomainMeasurements
    shift: DomainShift
    randomisation: Randomisation

    def apply(self, pool: SourcePool, rows: Array, seed: int, is_outlier: Array | None = None) -> Array:
        """Return the transformed `rows` of `pool`: complex64 (len(rows), frame_length) of unit RMS.

        Each stage has its own random stream, so two hypotheses with one `seed` differ only where they must.

        Args:
            is_outlier: marks the rows in which an outlier replaces the modulated signal.
        """
        shift, signal = self.shift, pool.signal[rows]
        rngs = iter(np.random.default_rng(seed).spawn(7))
        symmetry_rng, outlier_rng, carrier_rng, tone_rng, noise_rng, spectrum_rng, selection_rng = rngs
        is_shifted = selection_rng.random(len(rows)) < self.randomisation.shift_probability
        if self.randomisation.uses_symmetries:
            is_asymmetric = np.isin(pool.labels[rows], self.measurements.source.asymmetric_class_indices)
            signal = augment_frames(signal, symmetry_rng, is_asymmetric, self._rotation_probability)
        if is_outlier is not None and is_outlier.any():
            signal[is_outlier] = draw_outliers(int(is_outlier.sum()), signal.shape[1], outlier_rng)[0]
        self._apply_impairments(signal, is_shifted, seed, is_after_noise=False)
        signal = self._add_carrier_spread(signal, carrier_rng)
        if shift.spectrum_model is SpectrumModel.CHANNEL:
            self._apply_spectrum(signal, is_shifted, spectrum_rng, shift.receiver.carrier)
        signal = self._add_noise(signal, pool, rows, noise_rng)
        signal = ReceiverImpairments(carrier=shift.receiver.carrier, phase=shift.receiver.phase).apply(signal)
        if shift.tone:
            amplitude = shift.tone.amplitude * is_shifted * np.sqrt(compute_frame_power(signal))
            signal = add_tone(signal, shift.tone.frequency, amplitude, tone_rng)
        if shift.spectrum_model is not SpectrumModel.CHANNEL:
            self._apply_spectrum(signal, is_shifted, spectrum_rng)
        self._apply_impairments(signal, is_shifted, seed, is_after_noise=True)
        return normalise_rms(ReceiverImpairments(shift.receiver.dc, shift.receiver.image).apply(signal))

    @property
    def _rotation_probability(self) -> float:
        if self.measurements.source.receiver.phase is None or self.shift.receiver.phase is None:
            return 1.0
        return 0.0 if self.randomisation.shift_probability == 1 else _PHASE_DRIFT_PROBABILITY

    def _apply_impairments(self, signal: Array, is_shifted: Array, seed: int, is_after_noise: bool) -> None:
        strengths, randomisation = dict(self.shift.impairments), self.randomisation
        symbol_rate = self.measurements.source_symbol_rate or 1 / _DEFAULT_SAMPLES_PER_SYMBOL
        samples_per_symbol = compute_mean_ratio(self.shift.ratios) / symbol_rate
        for index, (name, impairment) in enumerate(IMPAIRMENTS.items()):
            if impairment.is_after_noise != is_after_noise or not (
                name in strengths or randomisation.broad_probability
            ):
                continue
            rng = np.random.default_rng([seed, index + 1])
            if name in strengths:
                rows = np.flatnonzero(is_shifted)
                min_factor = 0.7 if randomisation.shift_probability > 0.8 else 0.4
                strength = np.minimum(strengths[name] * rng.uniform(min_factor, 1.3, len(rows)), 1)
            else:
                probability = randomisation.broad_probability * impairment.relative_frequency
                rows = np.flatnonzero(rng.random(len(signal)) < probability)
                strength = rng.uniform(0.1, 1, len(rows))
            if len(rows):
                signal[rows] = impairment.apply(signal[rows], strength, samples_per_symbol, rng)

    def _add_carrier_spread(self, signal: Array, rng: np.random.Generator) -> Array:
        source_spread = self.measurements.source.receiver.carrier_spread / compute_mean_ratio(self.shift.ratios)
        variance = self.shift.receiver.carrier_spread**2 - source_spread**2
        return shift_carrier(signal, rng.normal(0, np.sqrt(variance), len(signal))) if variance > 0 else signal

    def _add_noise(self, signal: Array, pool: SourcePool, rows: Array, rng: np.random.Generator) -> Array:
        """Raise each frame's noise to the target's level at the same quantile, so that equal domains get none."""
        shift, quantiles, ratios = self.shift, pool.noise_quantiles[rows], pool.ratios[rows]
        relative_quantiles = np.minimum(quantiles / pool.kept_fraction, 1)
        required = np.zeros(len(rows))
        if shift.has_measured_noise:
            required = self.measurements.target.interpolate_noise(relative_quantiles)
        elif shift.snr_range:
            required = 10 ** (-np.interp(relative_quantiles, (0, 1), shift.snr_range[::-1]) / 10)
        is_randomised = rng.random(len(rows)) < self.randomisation.broad_probability
        extra = is_randomised * 10 ** (-rng.uniform(*_BROAD_SNR_RANGE, len(rows)) / 10)
        # Resampling multiplies the noise density by the ratio, and upsampling leaves the band's edges empty.
        in_band = np.maximum(required - self.measurements.source.interpolate_noise(quantiles) * ratios, 0)
        return add_band_noise(signal, in_band + extra, required + extra, 1 / ratios, rng)

    def _apply_spectrum(self, signal: Array, mask: Array, rng: np.random.Generator, offset: float = 0.0) -> None:
        """Apply `shift.response` in place to the frames in `mask`, whose 0 Hz is the target's frequency `offset`."""
        response, frames = self.shift.response, signal[mask]
        if response is None or not len(frames):
            return

        def compute_response(frequency: Array) -> Array:
            magnitude = interpolate_spectrum(response, frequency + offset)
            if self.shift.spectrum_model is not SpectrumModel.CHANNEL:
                return magnitude
            # A PSD does not determine the phase: draw minimum (the most common in real channels), maximum or zero.
            sign = to_column(rng.choice((1, 1, -1, 0), len(frames)))
            return magnitude * compute_phasor(sign * _compute_minimum_phase(magnitude))

        if self.shift.spectrum_model is SpectrumModel.ADDITIVE:
            size = fft.next_fast_len(2 * frames.shape[1])
            spectrum = draw_complex_normal((len(frames), size), rng) * compute_response(fft.fftfreq(size))
            noise = fft.ifft(spectrum, norm="ortho")[:, : frames.shape[1]]
            signal[mask] = frames + noise * np.sqrt(compute_frame_power(frames))[:, None]
        else:
            signal[mask] = filter_frames(frames, compute_response)


def _compute_minimum_phase(magnitude: Array) -> Array:
    """Compute the phase, in cycles, of the minimum-phase filter with this magnitude, by folding its cepstrum."""
    cepstrum = fft.ifft(np.log(magnitude))
    cepstrum[1 : (len(magnitude) + 1) // 2] *= 2
    cepstrum[len(magnitude) // 2 + 1 :] = 0
    return fft.fft(cepstrum).imag / np.float32(2 * np.pi)
