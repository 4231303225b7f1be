"""Blind estimation of what a receiver adds to every frame: DC, IQ imbalance, carrier offset and carrier phase."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import fft

from amc_zoo.dsp.arrays import Array, compute_frame_power, compute_phasor, compute_power, normalise_rms
from amc_zoo.dsp.estimation.psd import compute_periodograms, select_noise_bins
from amc_zoo.dsp.mixer import add_iq_imbalance_and_dc, shift_carrier

_STRONGEST_FRACTION = 0.15  # estimates use this fraction of the frames: those with the strongest line
_MIN_LINE_RATIO = 12  # a line's power over the mean of the spectrum; noise peaks stay below it
_MIN_IMPAIRMENT = 0.02


@dataclass(frozen=True)
class ReceiverImpairments:
    """A receiver's impairments.

    Attributes:
        dc, image: as in `add_iq_imbalance_and_dc`, for frames of unit RMS.
        carrier, carrier_spread: centre and standard deviation of the carrier offset, in cycles per sample.
        phase: the carrier phase that is common to all frames, in cycles and modulo a half; None where it is random.
    """

    dc: complex = 0
    image: complex = 0
    carrier: float = 0.0
    carrier_spread: float = 0.0
    phase: float | None = None

    @classmethod
    def estimate(cls, signal: Array, may_have_carrier: bool = True) -> Self:
        """Estimate the impairments of unit-RMS complex64 frames (frame_count, frame_length).

        Args:
            may_have_carrier: treat a mean that is collinear with the modulation as the carrier of OOK, not as DC.
        """
        dc = _compute_significant_median(signal.mean(1))
        collinearity = np.median(
            (normalise_rms(signal - np.complex64(dc)) ** 2).mean(1) * np.sign(dc).conjugate() ** 2
        ).real
        is_ook = may_have_carrier and abs(dc) > 0.25 and collinearity > 0.3
        dc = 0 if is_ook or abs(dc) > 0.999 else dc  # removing the DC of a constant would leave zeros
        signal = normalise_rms(signal - np.complex64(dc))
        squares = (signal * signal).mean(1)
        if (phase := _estimate_common_phase(squares)) is not None:
            return cls(dc, phase=phase)
        receiver = cls(dc, image=_compute_significant_median(squares) / 2)
        carrier, spread = _estimate_carrier(cls(image=receiver.image).correct_impairments(signal))
        return replace(receiver, carrier=carrier, carrier_spread=spread)

    def correct_impairments(self, signal: Array) -> Array:
        """Return the frames as an ideal receiver would output them."""
        if self.dc or self.image:
            signal = normalise_rms(add_iq_imbalance_and_dc(signal - np.complex64(self.dc), -self.image, 0))
        return shift_carrier(signal, -self.carrier, -(self.phase or 0)) if self.carrier or self.phase else signal

    def apply(self, signal: Array) -> Array:
        """Add the impairments: the inverse of `correct_impairments`, up to scale."""
        if self.carrier or self.phase:
            signal = shift_carrier(signal, self.carrier, self.phase or 0)
        if self.dc or self.image:
            scale = np.float32(np.sqrt(max(1 - abs(self.dc) ** 2, 0.01)))
            signal = add_iq_imbalance_and_dc(normalise_rms(signal) * scale, self.image, self.dc)
        return signal


def _compute_significant_median(values: Array) -> complex:
    """Compute the median of complex values, or 0 if it is negligible or within its standard error."""
    centre = complex(np.median(values.real), np.median(values.imag))
    error = np.median(np.abs(values - centre)) / np.sqrt(len(values))
    return centre if abs(centre) > _MIN_IMPAIRMENT + 4 * error else 0


def _select_strongest(strengths: Array) -> Array:
    return np.argsort(strengths)[-max(int(_STRONGEST_FRACTION * len(strengths)), 8) :]


def _estimate_common_phase(squares: Array) -> float | None:
    """Estimate the phase from the frames' means of x², which for real constellations have twice the carrier phase."""
    strongest = squares[_select_strongest(np.abs(squares))]
    direction = np.sign(strongest).mean()
    if abs(direction) < 0.97:
        return None
    phase = float(np.angle(direction) / (4 * np.pi))
    return phase if abs(phase) > 0.005 else 0.0


def _estimate_carrier(signal: Array) -> tuple[float, float]:
    """Estimate the mean and spread of the carrier offset: the PSD's centroid, refined by the line of x² or x⁴."""
    length = signal.shape[1]
    spectra = compute_periodograms(signal)
    spectrum = spectra.mean(0)
    excess = np.maximum(spectrum - spectrum[select_noise_bins(spectrum)].mean(), 0)
    phasors = compute_phasor(fft.fftfreq(len(excess)))
    centre = float(np.angle(excess @ phasors) / (2 * np.pi))
    error = np.std(spectra @ phasors) / (2 * np.pi * np.sqrt(len(signal)) * abs(excess @ phasors) + 1e-12)
    bandwidth = excess.sum() / (excess.max() * len(excess) + 1e-12)
    centred = shift_carrier(signal, -centre)
    frequencies = fft.fftfreq(4 * length)
    estimates = [(np.inf, 0.0)]
    for order in (2, 4):
        raised = centred**order
        near = np.flatnonzero(np.abs(frequencies) <= order * max(0.25 * bandwidth, 1 / length))
        lines = compute_power(fft.fft(raised, 4 * length)[:, near]) / (compute_frame_power(raised)[:, None] + 1e-20)
        strongest = _select_strongest(lines.max(1))
        offsets = frequencies[near][lines[strongest].argmax(1)] / order
        if np.median(lines[strongest].max(1)) > _MIN_LINE_RATIO * length:
            estimates.append((1.48 * np.median(np.abs(offsets - np.median(offsets))), np.median(offsets)))
    spread, offset = min(estimates)
    if spread < 0.5 / length and abs(offset) < 3 * error + 0.02 * bandwidth:  # a more distant line is an FSK tone
        centre, error = centre + offset, 0
    # An offset below a tenth of a cycle per frame does not affect a classifier.
    carrier = centre if abs(centre) > 0.1 / length + 2 * error else 0.0
    return float(carrier), float(spread) if 0.2 / length < spread < np.inf else 0.0
