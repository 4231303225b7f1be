"""Linear filters, applied in the frequency domain."""

from collections.abc import Callable

import numpy as np
from scipy import fft

from amc_zoo.dsp.arrays import Array, to_column

_FILTER_PADDING = 32  # samples, so that the circular convolution does not mix the two ends of a frame


def filter_frames(signal: Array, compute_response: Callable[[Array], Array]) -> Array:
    """Apply a linear filter. `compute_response` maps frequencies in FFT order to complex gains, or a row per frame."""
    length = signal.shape[1]
    size = fft.next_fast_len(length + _FILTER_PADDING)
    start = (size - length) // 2
    spectrum = fft.fft(np.pad(signal, ((0, 0), (start, size - length - start)), "reflect"))
    spectrum *= compute_response(fft.fftfreq(size).astype(np.float32))
    return fft.ifft(spectrum, overwrite_x=True)[:, start : start + length]


def apply_low_pass(signal: Array, cutoff: float | Array) -> Array:
    """Apply the magnitude response of an eighth-order Butterworth filter."""
    return filter_frames(signal, lambda frequency: 1 / np.sqrt(1 + (frequency / to_column(cutoff)) ** 16))
