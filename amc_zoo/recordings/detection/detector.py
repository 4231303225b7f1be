"""Detection of a recording's signals in one pass, a block at a time."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from amc_zoo.dsp.arrays import Array
from amc_zoo.dsp.estimation.dc_offset import estimate_dc_offset
from amc_zoo.recordings.detection.block_search import BlockSearch
from amc_zoo.recordings.detection.config import DetectorConfig
from amc_zoo.recordings.detection.detected_signal import DetectedSignal
from amc_zoo.recordings.detection.spectrogram import compute_spectrogram
from amc_zoo.recordings.detection.tracking import Tracker
from amc_zoo.recordings.framing_config import FramingConfig
from amc_zoo.recordings.recording import BLOCK_LENGTH

MIN_RECORDING_LENGTH = 256
_GUARD_LENGTH = 2**15  # a burst that ends this near a block's end may continue
CONTEXT_LENGTH = 2**16  # samples before a deferred burst, which show the noise floor


def detect_signals(
    blocks: Iterable[Array],
    framing: FramingConfig,
    length: int | None = None,
    config: DetectorConfig | None = None,
    band: tuple[float, float] | None = None,
) -> Iterator[DetectedSignal]:
    """Yield each signal once, as soon as it has ended.

    Args:
        blocks: consecutive samples, complex64 or float32, at any scale.
        length: their total count, where known.
        band: in cycles per sample. It is taken as the only channel, and nothing in it is rejected as noise.
    """
    config, tracker = config or DetectorConfig(), Tracker(framing.max_frame_count)
    buffer, first, searched_to, noise = np.empty(0, np.float32), 0, 0, np.zeros(1)
    for block in chain(blocks, [None]):
        if block is not None:
            buffer = np.concatenate([buffer, block]) if len(buffer) else block
        stop = first + len(buffer)
        if len(buffer) < MIN_RECORDING_LENGTH or searched_to == stop:
            continue
        signals, noise = search_block(buffer, noise, band, framing, config)
        signals = [signal.shift_time(first) for signal in signals]
        if block is not None and stop != length:
            stop = _find_quiet_index(signals, searched_to, stop)
        parts = [replace(s, start=max(s.start, searched_to), stop=min(s.stop, stop)) for s in signals]
        yield from tracker.add_signals([part for part in parts if part.stop - part.start > 1], stop)
        dropped = max(stop - CONTEXT_LENGTH - first, 0)
        buffer, first, searched_to = buffer[dropped:], first + dropped, stop
    yield from tracker.add_signals([], np.inf)


def _find_quiet_index(signals: list[DetectedSignal], start: int, stop: int) -> int:
    """Return the index from which the short bursts at a block's end are deferred, so that they are measured whole."""
    index = stop
    for signal in sorted(signals, key=lambda signal: -signal.stop):
        if signal.stop > min(index, stop - _GUARD_LENGTH) and signal.start > stop - BLOCK_LENGTH // 8:
            index = max(min(index, signal.start), start)
    return index


def search_block(
    samples: Array, noise: Array, band: tuple[float, float] | None, framing: FramingConfig, config: DetectorConfig
) -> tuple[list[DetectedSignal], Array]:
    """Return the signals, and the update of `noise`: the background that is known to hold none."""
    components = samples.view(np.float32)
    scale = float(np.abs(components[::1021]).max() or np.abs(components).max())
    if not scale:
        return [], noise
    offset = estimate_dc_offset(samples)
    samples = samples - samples.dtype.type(offset if np.iscomplexobj(samples) else offset.real)
    if 1e-3 < scale < 1e5:
        scale = 1.0
    else:
        samples.view(np.float32)[:] /= np.float32(scale)  # or the squares would not fit float32
    if (spectrogram := compute_spectrogram(samples, config.spectrogram)) is None:
        return [], noise
    search = BlockSearch(samples, spectrogram, framing, config)
    known_noise = noise / scale**2 if noise.shape == search.noise.shape else 0
    signals = search.find_band_signals(band) if band else search.find_signals(known_noise)
    if search.reached_limit:
        logging.getLogger(__name__).warning(
            "the detector reached its %s in a block; weaker signals there are not reported", search.reached_limit
        )
    signals = [replace(signal, power=signal.power * scale**2, noise=signal.noise * scale**2) for signal in signals]
    return signals, search.noise.astype(float) * scale**2
