"""Measurement of one transmission: its band, its SNR, its symbol rate and its frames."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from amc_zoo.dsp.arrays import Array, compute_frame_power, compute_power, normalise_rms, subsample_evenly
from amc_zoo.dsp.downconversion import Baseband
from amc_zoo.dsp.estimation.bandwidth import OccupiedBand, decimate_to_band, remove_drift
from amc_zoo.dsp.estimation.spectral_lines import (
    estimate_suppressed_carrier,
    find_symbol_rate,
    is_flicker_noise,
    is_structured,
    measure_tone_fraction,
)
from amc_zoo.recordings.detection.config import DetectorConfig, MeasurementConfig
from amc_zoo.recordings.detection.detected_signal import DetectedSignal
from amc_zoo.recordings.framing_config import FramingConfig
from amc_zoo.simulation.transmitters.devices import MAX_RELATIVE_BANDWIDTH

_WORKING_WIDTH = 0.2  # the bandwidth, in cycles per sample, at which a signal is measured
_FILTER_HALF_WIDTH, _FRAME_HALF_WIDTH = 0.65, 1.5  # bandwidths kept on each side, for measurement and for frames
_RATE_TOLERANCE = 2e-4  # of the frames' samples per symbol
_MIN_ASYMMETRY = 0.05  # of the bandwidth


class Context(NamedTuple):
    """The channel's width in the recording's cycles per sample, its density over the noise's, and its kind."""

    width: float
    contrast: float
    is_burst: bool
    is_given: bool = False  # by the user, so it is not noise


def get_excerpt_tb(framing: FramingConfig, config: MeasurementConfig, context: Context) -> float:
    """Return the time-bandwidth product of the excerpt on which a signal is measured."""
    frames_tb = framing.max_frame_count * framing.length / framing.samples_per_symbol
    if not context.is_burst and context.width > config.min_passband:
        return max(config.noise_test_tb, frames_tb)
    return max(config.excerpt_tb * (1 if context.contrast > 20 else 3), frames_tb)


def is_spur(context: Context, sample_count: int, config: MeasurementConfig) -> bool:
    """Return whether a continuous channel is one of the weak, narrow lines that receivers make."""
    is_narrow = context.width * min(sample_count, 2**18) < config.max_spur_tb / 2
    return is_narrow and context.contrast * context.width < config.max_spur_power


def measure_signal(
    baseband: Baseband, context: Context, framing: FramingConfig, config: DetectorConfig
) -> DetectedSignal | None:
    """Measure one transmission; return None if it is noise."""
    start, stop = round(baseband.start), round(baseband.start + len(baseband) * baseband.step)
    zoomed, narrow, band = _tune_to_signal(
        baseband, get_excerpt_tb(framing, config.measurement, context), config.measurement
    )
    total, noise = float(compute_frame_power(narrow.samples)) + 1e-30, narrow.noise * (narrow.band[1] - narrow.band[0])
    samples = normalise_rms(narrow.samples)
    signal = DetectedSignal(
        start,
        stop,
        (narrow.centre + 0.5) % 1 - 0.5,
        band.width / zoomed.step,
        config.segmentation.max_gap_tb / band.dense_width * zoomed.step,
        None,
        max(total - noise, 0.05 * total, 1e-30),
        zoomed.noise * band.width,
        np.empty((0, framing.length), np.complex64),
        samples,
        narrow.step,
    )
    kurtosis = float(compute_frame_power(compute_power(samples)))
    tb = len(zoomed) * band.width
    is_weak = signal.power < config.measurement.max_spur_power * signal.noise / signal.bandwidth
    is_flat = band.dense_width > 0.5 * band.width and total > 6 * noise
    if not context.is_burst and is_weak and tb < config.measurement.max_spur_tb / (3 if is_flat else 1):
        return None
    if tb < config.measurement.min_modulated_tb or band.dense_width < 0.5 * band.width or tb < 200:
        tone_fraction = measure_tone_fraction(samples, noise / total)
        if (
            tone_fraction > config.measurement.min_tone_fraction - 0.2 * noise / total
            or tb < config.measurement.min_modulated_tb
        ):
            signal = replace(signal, tone_fraction=tone_fraction)
            return signal if kurtosis < 1.35 and _is_clear_carrier(signal, context, config.measurement) else None
    dense_fraction = band.dense_width / band.width
    # No receiver filters its noise to a flat top this narrow.
    is_narrow_channel = (
        signal.bandwidth < config.measurement.min_passband and dense_fraction > 0.6 and total > 4 * noise and tb > 100
    )
    if not (
        context.is_given or is_narrow_channel or _is_modulated(signal, total / noise, tb, context, config.measurement)
    ):
        return None
    symbol_rate = (
        framing.symbol_rate * narrow.step
        if framing.symbol_rate
        else find_symbol_rate(samples, _WORKING_WIDTH, dense_fraction, noise / total)
    )
    if not symbol_rate and kurtosis < 1.3 and (zoomed.band[1] - zoomed.band[0]) > 2 * band.width and tb > 1000:
        # FSK with a small index has a rate above its bandwidth, which only its side lobes show.
        wide = zoomed.downconvert_band(band.centre, 2.4 * band.width, 2.5 * band.width / _WORKING_WIDTH)
        wide_rate = find_symbol_rate(normalise_rms(wide.samples), _WORKING_WIDTH, 0.65, min(2 * noise / total, 0.9))
        symbol_rate = wide_rate and wide_rate * narrow.step / wide.step
    # The model knows signals by their symbols, if they have any and are not too wide for that.
    usual = _WORKING_WIDTH * dense_fraction / 0.8
    nominal = symbol_rate or min(1.2 * usual, _WORKING_WIDTH / 1.05)
    nominal, centre = max(nominal, 0.7 * usual, _WORKING_WIDTH / MAX_RELATIVE_BANDWIDTH), band.centre
    if band.carrier is not None and kurtosis > 1.25 and abs(band.carrier - centre) < 0.25 * band.width:
        # On-off keying: its spectrum may be asymmetric, and its pulses much shorter than its bits.
        centre, nominal = band.carrier, max(nominal, _WORKING_WIDTH / 1.8)
        signal = replace(signal, centre=(zoomed.centre + centre / zoomed.step + 0.5) % 1 - 0.5)
    ratio = framing.samples_per_symbol * nominal * zoomed.step / narrow.step
    excerpt = zoomed.slice_samples(0, int(max(framing.max_frame_count * framing.length, 2**14) / ratio))
    resampled = excerpt.downconvert_band(centre, _FRAME_HALF_WIDTH * band.width, ratio, _RATE_TOLERANCE).samples
    frames = extract_frames(resampled, framing)
    return replace(signal, symbol_rate=symbol_rate and symbol_rate / narrow.step, frames=frames, resampled=resampled)


def _tune_to_signal(
    baseband: Baseband, excerpt_tb: float, config: MeasurementConfig
) -> tuple[Baseband, Baseband, OccupiedBand]:
    """Return an excerpt, the same centred and filtered at `_WORKING_WIDTH`, and the band in the former."""
    zoomed, band = decimate_to_band(baseband, config.occupied_fraction)
    if steady := remove_drift(zoomed, band):
        zoomed, band = decimate_to_band(steady, config.occupied_fraction)
    zoomed = _select_excerpt(zoomed, band, int(excerpt_tb / band.width))
    narrow = zoomed.downconvert_band(band.centre, _FILTER_HALF_WIDTH * band.width, band.width / _WORKING_WIDTH)
    is_truncated = min(band.centre - zoomed.band[0], zoomed.band[1] - band.centre) < band.width
    if (
        is_truncated
        and abs(shift := estimate_suppressed_carrier(narrow.samples) or 0) > _MIN_ASYMMETRY * _WORKING_WIDTH
    ):
        # A filter or the band's edge has taken one side's lobes, so the other's pull the band off its carrier.
        shift *= zoomed.step / narrow.step
        band = band._replace(centre=band.centre + shift, width=max(band.width - 2 * abs(shift), band.dense_width))
        narrow = zoomed.downconvert_band(band.centre, _FILTER_HALF_WIDTH * band.width, band.width / _WORKING_WIDTH)
    return zoomed, narrow, band


def _select_excerpt(baseband: Baseband, band: OccupiedBand, length: int) -> Baseband:
    """Select the `length` samples that differ most from a tone or from silence."""
    if len(baseband) <= length:
        return baseband
    size, lag = max(length // 8, 1), max(round(0.5 / band.width), 1)
    count = (len(baseband) - lag) // size
    earlier, later = (baseband.samples[start : start + count * size].reshape(count, size) for start in (0, lag))
    activity = np.sqrt(np.maximum(np.vecdot(later, later).real - np.abs(np.vecdot(earlier, later)), 0))
    first = size * int(np.convolve(activity, np.ones(min(8, count)), "valid").argmax())
    return baseband.slice_samples(first, first + length)


def _is_at_dc(signal: DetectedSignal) -> bool:
    return abs(signal.centre) < signal.bandwidth / 2 + 2 / (signal.stop - signal.start)


def _is_clear_carrier(signal: DetectedSignal, context: Context, config: MeasurementConfig) -> bool:
    ratio = signal.power / (signal.noise / signal.bandwidth)
    return (
        ratio * (signal.stop - signal.start) > config.min_carrier_energy
        and signal.bandwidth < config.max_carrier_bandwidth
        and (not _is_at_dc(signal) or (context.is_burst and signal.tone_fraction > 0.995))
    )


def _is_modulated(
    signal: DetectedSignal, contrast: float, tb: float, context: Context, config: MeasurementConfig
) -> bool:
    """A clear burst is a signal. Anything else must differ from coloured noise."""
    is_clear = tb * contrast**0.5 > config.min_burst_score and contrast > 1.5 + 12 / np.sqrt(tb)
    if context.is_burst and is_clear and signal.bandwidth < 0.6 and (contrast > 10 or not _is_at_dc(signal)):
        return True
    powers = compute_power(signal.samples)
    # Flicker noise has neither a constant envelope nor silences: it is 20 dB down for 1 % of the time.
    may_be_flicker = (
        _is_at_dc(signal)
        and (abs(signal.samples.mean()) > 0.5 or compute_frame_power(powers) > 1.45)
        and np.mean(powers < 0.01) < 0.1
    )
    if contrast < (config.min_burst_contrast if context.is_burst else config.min_continuous_contrast) or (
        may_be_flicker and is_flicker_noise(signal.samples)
    ):
        return False
    return is_structured(signal.samples, _WORKING_WIDTH, signal.bandwidth > 0.7)


def extract_frames(samples: Array, framing: FramingConfig) -> Array:
    """Return frames that cover the samples, and may overlap. A short burst is repeated at symbol boundaries."""
    if len(samples) < framing.length:
        complete = round(len(samples) // framing.samples_per_symbol * framing.samples_per_symbol)
        samples = np.resize(samples[: complete or None], framing.length)
    windows = np.lib.stride_tricks.sliding_window_view(samples, framing.length)
    frames = subsample_evenly(windows, min(framing.max_frame_count, -(-len(samples) // framing.length)))
    powers = compute_frame_power(frames)
    return normalise_rms(frames[powers >= 0.15 * powers.mean()])
