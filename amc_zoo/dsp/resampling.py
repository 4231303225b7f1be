"""Conversion of short frames to another number of samples per symbol."""

import numpy as np
from scipy import fft

from amc_zoo.dsp.arrays import Array, compute_frame_power

_SPLICE_CANDIDATE_COUNT = 256
_MAX_MATRIX_COLUMNS = 1024


def resample(signal: Array, ratio: float, start: float = 0.0, limit: int | None = None) -> Array:
    """Resample frames by `ratio`, with a band limit that prevents aliasing.

    It evaluates a cosine series, which mirrors the frame at its ends, so no sample is lost to a filter transient.

    Args:
        signal: complex64, shape (frame_count, frame_length).
        ratio: output samples per input sample.
        start: the position of the first output sample, in input samples.
        limit: the maximum output length.

    Returns:
        complex64, shape (frame_count, about frame_length * ratio).
    """
    length = signal.shape[1]
    count = min(int((length - 1 - start) * ratio) + 1, limit or np.inf)
    coefficient_count = max(1, round(length * min(ratio, 1)))
    series = fft.dct(signal, norm="ortho")[:, :coefficient_count] * np.float32(np.sqrt(2 / length))
    series[:, 0] *= np.sqrt(0.5)
    times = start + 0.5 + np.arange(count) / ratio
    blocks = np.array_split(times, -(-len(times) // _MAX_MATRIX_COLUMNS))
    cosines = (
        np.cos(np.pi / length * np.arange(coefficient_count)[:, None] * block, dtype=np.float32) for block in blocks
    )
    return np.concatenate([series @ block for block in cosines], 1)


def splice_segments(segments: Array, length: int, overlap: int, rotate: bool, rng: np.random.Generator) -> Array:
    """Extend each segment to `length` samples by appending the segments that best match its last `overlap` samples.

    The match keeps symbol timing and carrier phase nearly continuous.

    Args:
        segments: complex64, shape (segment_count, segment_length), all of one class.
        rotate: whether an appended segment may be rotated in phase to match.

    Returns:
        complex64, shape (segment_count, length).
    """
    fade = np.linspace(0, 1, overlap + 2, dtype=np.float32)[1:-1]
    hop = segments.shape[1] - overlap
    output = np.empty((len(segments), length + segments.shape[1]), np.complex64)
    output[:, : segments.shape[1]] = segments
    for start in range(hop, length - overlap, hop):
        candidates = segments[rng.integers(len(segments), size=_SPLICE_CANDIDATE_COUNT)]
        tails, heads = output[:, start : start + overlap], candidates[:, :overlap]
        correlation = tails @ heads.conj().T
        best = (
            (np.abs(correlation) if rotate else correlation.real) - compute_frame_power(heads) * (overlap / 2)
        ).argmax(1)
        selected = candidates[best]
        if rotate:
            selected *= np.sign(correlation[np.arange(len(best)), best] + 1e-20)[:, None]
        tails += fade * (selected[:, :overlap] - tails)
        output[:, start + overlap : start + segments.shape[1]] = selected[:, overlap:]
    return output[:, :length]
