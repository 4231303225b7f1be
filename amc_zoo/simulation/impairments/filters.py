"""Linear filters, applied in the frequency domain."""

from collections.abc import Callable

import numpy as np
from scipy import fft

from amc_zoo.dsp.arrays import Array, to_column

_MAX_RELATIVE_FREQUENCY = 9  # its highest power in use still fits float32
_FILTER_PADDING = 32  # samples, so that the circular convolution does not mix the two ends of a frame


def filter_frames(signal: Array, compute_response: Callable[[Array], Array]) -> Array:
    """Apply a linear filter. `compute_response` maps frequencies in FFT order to complex gains, or a row per frame."""
    length = signal.shape[1]
    size = fft.next_fast_len(length + _FILTER_PADDING)
    start = (size - length) // 2
    spectrum = fft.fft(np.pad(signal, ((0, 0), (start, size - length - start)), "reflect"))
    spectrum *= compute_response(fft.fftfreq(size).astype(np.float32))
    return fft.ifft(spectrum, overwrite_x=True)[:, start : start + length]


def compute_butterworth_gain(relative_frequency: Array, order: float | Array) -> Array:
    """Compute a Butterworth filter's magnitude response. `relative_frequency` is ±1 at the cutoff."""
    return 1 / np.sqrt(1 + np.minimum(np.abs(relative_frequency), _MAX_RELATIVE_FREQUENCY) ** (2 * order))


def apply_low_pass(signal: Array, cutoff: float | Array) -> Array:
    """Apply the magnitude response of an eighth-order Butterworth filter."""
    return filter_frames(signal, lambda frequency: compute_butterworth_gain(frequency / to_column(cutoff), 8))
