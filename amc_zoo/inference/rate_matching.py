"""The samples per symbol that a model was trained for, and those of the frames that it is given."""

import logging
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from amc_zoo.datasets import Frames
from amc_zoo.datasets.disk_array import iterate_blocks
from amc_zoo.dsp.arrays import Array, compute_power, to_complex
from amc_zoo.dsp.estimation.spectral_lines import compute_line_spectrum
from amc_zoo.dsp.estimation.symbol_rate import (
    fills_symbol_band,
    find_different_symbol_rate,
    find_symbol_rate_lines,
    has_constant_envelope,
    is_multiple,
    is_stable_line,
    select_fundamental,
)

_TOLERANCE = 1.1  # values within this factor count as equal
_MEASURED_SAMPLE_COUNT, _MEASURED_FRAME_LENGTH = 2**18, 256
_MIN_ROW_LENGTH = 2048  # from which a single frame has enough symbols for a measurement
_MIN_ROW_PROMINENCE, _MIN_ROW_SYMBOL_RATE = 8, 1 / 64
_MAX_PART_COUNT = 64
# Training accepts weaker evidence than prediction, which must not find a new rate in the same classes.
_TRAINING_MARGIN = 1.3
_MIN_FSK_STRENGTH = 8  # standard deviations


def is_within_range(values: Array | float, expected: Sequence[float]) -> Array:
    """Return whether each of `values` is in the range of `expected`, to within 10 %."""
    return (np.asarray(values) > min(expected) / _TOLERANCE) & (np.asarray(values) < max(expected) * _TOLERANCE)


def merge_close_values(values: Iterable[float]) -> list[float]:
    """Sort samples per symbol, and replace each group of nearly equal ones with its median.

    >>> merge_close_values([8.01, 4, 7.98, 8, 16])
    [4.0, 8.0, 16.0]
    """
    groups: list[list[float]] = []
    for value in sorted(values):
        if not groups or value > groups[-1][0] * _TOLERANCE:
            groups.append([])
        groups[-1].append(value)
    return [round(float(np.median(group)), 2) for group in groups]


def list_trained_values(frames: Frames, predict_classes: Callable[[Frames], Array]) -> list[float]:
    """List the samples per symbol of training frames: as stated by their reader, or else by class and by file.

    Args:
        predict_classes: returns class indices, which group frames that have no labels.
    """
    frames = frames.sample(16 * _MEASURED_SAMPLE_COUNT // frames.length)
    row_values = _find_row_values(frames)
    is_known = ~np.isnan(row_values)
    values = np.unique(row_values[is_known].round(2)).tolist()
    if frames := frames[~is_known]:
        labels = predict_classes(frames) if frames.labels is None else frames.labels
        groups = [frames, *_group_frames(frames, labels)]
        if frames.part is not None:
            groups += _group_frames(frames, frames.part)[:_MAX_PART_COUNT]
        values += _measure_groups(groups)
    return merge_close_values(values)


def find_frame_values(frames: Frames, expected: Sequence[float], predict_classes: Callable[[Frames], Array]) -> Array:
    """Find each frame's samples per symbol, where there is evidence that it may differ from `expected`.

    Short frames are measured together with those of their own file, and only if nothing shows a second rate there.

    Args:
        predict_classes: returns class indices, which group the frames in the search for a second rate.

    Returns:
        float, shape (frame_count,); NaN where there is no such evidence.
    """
    values = _find_row_values(frames)
    parts = np.zeros(len(frames)) if frames.part is None else frames.part
    for part in np.unique(parts[np.isnan(values)]):
        rows = np.flatnonzero((parts == part) & np.isnan(values))
        sampled_rows = np.random.default_rng(0).permutation(rows)[: _MEASURED_SAMPLE_COUNT // frames.length]
        values[rows] = _measure_common_value(frames[sampled_rows], expected, predict_classes)
    return values


def _group_frames(frames: Frames, keys: Array) -> list[Frames]:
    return [frames[keys == key] for key in np.unique(keys)]


def _sample_signal(frames: Frames) -> Array:
    return frames.sample(_MEASURED_SAMPLE_COUNT // frames.length).cut(_MEASURED_FRAME_LENGTH).signal


def _find_row_values(frames: Frames) -> Array:
    """Return each frame's own samples per symbol, as stated or else measured; NaN if it has none."""
    values = np.full(len(frames), np.nan)
    if frames.length >= _MIN_ROW_LENGTH:
        values[:] = [_measure_row(row) for block in iterate_blocks(frames.iq) for row in to_complex(block)]
    stated = frames.samples_per_symbol
    return values if stated is None else np.where(np.isnan(stated), values, stated)


def _measure_row(samples: Array) -> float:
    """Measure one long frame by the line in its envelope, which FSK and analog signals lack."""
    lines = compute_line_spectrum(compute_power(samples) - 1, _MIN_ROW_SYMBOL_RATE, 0.5, padding=2)
    if lines.prominence.max() < _MIN_ROW_PROMINENCE:
        return np.nan
    symbol_rate = lines.frequencies[np.argmax(lines.power * (lines.prominence >= _MIN_ROW_PROMINENCE))]
    is_linear = fills_symbol_band(samples[None], symbol_rate) and not has_constant_envelope(samples[None])
    return 1 / symbol_rate if is_linear else np.nan


def _measure_groups(groups: Iterable[Frames]) -> list[float]:
    """Measure the samples per symbol of each group that has a symbol rate."""
    measured = []
    for signal in map(_sample_signal, groups):
        lines, is_fsk = find_symbol_rate_lines(signal), has_constant_envelope(signal)
        if not (rate := select_fundamental(lines)):
            continue
        # FSK also has lines at other frequencies than its symbol rate, which are weak or come in unrelated sets.
        is_harmonic_series = all(is_multiple(line.frequency, rate) for line in lines)
        if is_fsk and not (is_harmonic_series and lines[0].strength > _MIN_FSK_STRENGTH):
            continue
        if fills_symbol_band(signal, rate, 1 if is_fsk else _TRAINING_MARGIN) and is_stable_line(signal, rate):
            measured.append((rate, is_fsk))
    # The line of wide FSK may be a harmonic of another group's rate.
    return [
        1 / rate
        for rate, is_fsk in measured
        if not (is_fsk and any(rate > other * _TOLERANCE and is_multiple(rate, other) for other, _ in measured))
    ]


def _measure_common_value(
    frames: Frames, expected: Sequence[float], predict_classes: Callable[[Frames], Array]
) -> float:
    """Return the samples per symbol of all `frames` if that is outside `expected`, and NaN otherwise."""
    limits = 1 / max(expected), 1 / min(expected)
    if not (symbol_rate := find_different_symbol_rate(_sample_signal(frames), *limits)[1]):
        return np.nan
    # The strongest line of all frames can hide a second rate, which one predicted class then shows.
    for signal in map(_sample_signal, _group_frames(frames, predict_classes(frames))):
        lines = find_symbol_rate_lines(signal)
        has_model_rate = lines and is_within_range(1 / lines[0].frequency, expected)
        is_common = any(abs(line.frequency / symbol_rate - 1) < 0.05 for line in lines[:1])
        if not is_common and (has_model_rate or find_different_symbol_rate(signal, symbol_rate, symbol_rate)[1]):
            logging.getLogger(__name__).warning(
                "%s mixes symbol rates, so its frames were not resampled; save each rate in its own file", frames.name
            )
            return np.nan
    return 1 / symbol_rate
