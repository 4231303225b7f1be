"""The evidence for an emitter's class: its spectrum, and the view in which its family is easiest to check."""

import numpy as np
from matplotlib.axes import Axes
from scipy import ndimage
from scipy.signal import welch

from amc_zoo.dsp.arrays import Array, compute_power, normalise_rms, to_decibels
from amc_zoo.dsp.modulations import CHIRP, Linear, find_modulation
from amc_zoo.dsp.pulses import compute_rrc_response
from amc_zoo.inference import Emitter

_MAX_SYMBOL_COUNT, _PHASE_SYMBOL_COUNT, _SHOWN_TB = 2000, 128, 300


def plot_evidence(panels: list[Axes], samples: Array, sample_rate: float, emitter: Emitter, has_units: bool) -> None:
    """Plot centred complex64 `samples`, whose `sample_rate` is in the emitter's units, on two axes."""
    spectrum_axes, axes = panels
    hertz, seconds = ("Hz", "s") if has_units else ("cycles per sample", "samples")
    frequencies, density = welch(
        samples, sample_rate, nperseg=min(256, len(samples)), detrend=False, return_onesided=False
    )
    levels = np.fft.fftshift(to_decibels(density / density.max() + 1e-6))
    spectrum_axes.plot(np.fft.fftshift(frequencies), levels, linewidth=1)
    spectrum_axes.set(
        xlabel=f"from its centre ({hertz})",
        ylabel="dB",
        ylim=(-42, 2),
        xlim=0.75 * emitter.bandwidth * np.array([-1, 1]),
    )
    shown = samples[: int(_SHOWN_TB * sample_rate / emitter.bandwidth)]
    times = np.arange(len(shown)) / sample_rate
    if emitter.family in ("PSK", "QAM", "APSK") and emitter.symbol_rate:
        symbols = recover_symbols(samples, emitter.symbol_rate / sample_rate, emitter.modulation)
        axes.scatter(symbols.real, symbols.imag, s=3, alpha=0.5, linewidths=0)
        axes.set(xlabel="I", ylabel="Q", title="constellation", xlim=(-2, 2), ylim=(-2, 2), aspect="equal")
    elif emitter.family == "FSK" or emitter.modulation in ("FM", CHIRP):
        length = max(int(0.3 * sample_rate / (emitter.symbol_rate or emitter.bandwidth)), 1)
        frequency = (
            np.angle(ndimage.uniform_filter1d(samples[1:] * samples[:-1].conj(), length)) * sample_rate / (2 * np.pi)
        )
        if emitter.family == "FSK":
            axes.hist(frequency, 120, range=(-0.75 * emitter.bandwidth, 0.75 * emitter.bandwidth))
            axes.set(xlabel=f"instantaneous frequency ({hertz})", yticks=[], title="frequency histogram")
        else:
            axes.plot(times[1:], frequency[: len(shown) - 1], linewidth=0.6)
            axes.set(xlabel=f"time ({seconds})", ylabel=hertz, title="instantaneous frequency")
    else:
        axes.plot(times, np.abs(normalise_rms(shown)), linewidth=0.6)
        axes.set(xlabel=f"time ({seconds})", title="envelope", ylim=(0, None))


def recover_symbols(samples: Array, symbol_rate: float, modulation_name: str) -> Array:
    """Recover unit-RMS symbols blindly: a matched filter, timing from the envelope, and phase from a power."""
    modulation = find_modulation(modulation_name)
    assert isinstance(modulation, Linear)
    samples = samples[: int(_MAX_SYMBOL_COUNT / symbol_rate)]
    response = compute_rrc_response(np.fft.fftfreq(len(samples)) / symbol_rate, 0.35)
    filtered, indices = np.fft.ifft(np.fft.fft(samples) * response), np.arange(len(samples))
    clock = compute_power(filtered) @ np.exp(-2j * np.pi * symbol_rate * indices)
    times = (np.arange(1, max(int(len(samples) * symbol_rate) - 1, 2)) - np.angle(clock) / (2 * np.pi)) / symbol_rate
    symbols = normalise_rms(ndimage.map_coordinates(filtered, [times]))
    # The lowest power that the constellation's symmetry does not cancel.
    order = next(n for n in (2, 4, 8, 12, 16, 32, 1) if n == 1 or abs(np.mean(modulation.points**n)) > 0.2)
    order, indices = 2 * order if modulation.rotation else order, np.arange(len(symbols))
    raised = (symbols / (np.abs(symbols) + 1e-9)) ** order * np.abs(symbols) ** 2
    offset = np.fft.fftfreq(8 * len(raised))[np.abs(np.fft.fft(raised, 8 * len(raised))).argmax()]
    phase = np.unwrap(
        np.angle(ndimage.uniform_filter1d(raised * np.exp(-2j * np.pi * offset * indices), _PHASE_SYMBOL_COUNT))
    )
    reference = np.angle(np.mean(modulation.points**order))
    return symbols * np.exp(-1j * (2 * np.pi * offset * indices + phase - reference) / order)
