"""A blind equaliser for the target: one complex FIR filter, fitted through a frozen classifier."""

from collections.abc import Callable

import keras
import numpy as np
from keras import ops
from scipy.signal import fftconvolve

from amc_zoo.adaptation.fitting.backend import compile_function, compute_input_gradient
from amc_zoo.adaptation.losses import compute_mutual_information
from amc_zoo.dsp.arrays import Array, to_complex, to_iq
from amc_zoo.layers.complex import apply_complex_filters
from amc_zoo.models.classifier import Tensor

TAP_COUNT = 41  # too few parameters to memorise labels
_LEARNING_RATE = 0.01


def create_identity_taps() -> Array:
    """Create float32 (TAP_COUNT, 2) real and imaginary taps that leave a signal unchanged."""
    return to_iq(np.arange(TAP_COUNT) == TAP_COUNT // 2).copy()


def apply_equaliser(signal: Array, taps: Array) -> Array:
    """Filter complex frames (frame_count, frame_length) as `EqualiserTrainer` does."""
    if np.array_equal(taps, create_identity_taps()):
        return signal
    return fftconvolve(signal, to_complex(taps)[None, ::-1], "same", 1)


class EqualiserTrainer:
    """Maximises the mutual information of filtered frames and the classes that `inner` predicts."""

    def __init__(self, inner: keras.Model, uses_xla: bool) -> None:
        self._inner = inner
        self._compute_gradient = compile_function(self._compute_tap_gradient, uses_xla)

    def fit_taps(self, draw_frames: Callable[[], Array], step_count: int) -> Array:
        """Run Adam from the identity filter. It uses NumPy, so that no variable joins a distribution strategy."""
        taps, mean, variance = create_identity_taps(), 0.0, 0.0
        for step in range(1, step_count + 1):
            gradient = self._compute_gradient(ops.array(taps), ops.array(to_iq(draw_frames()))).numpy()
            mean, variance = 0.9 * mean + 0.1 * gradient, 0.999 * variance + 0.001 * gradient**2
            direction = mean / (1 - 0.9**step) / (np.sqrt(variance / (1 - 0.999**step)) + 1e-7)
            taps += _LEARNING_RATE * min(1, 2 * (1 - step / step_count)) * np.nan_to_num(direction)
        return taps

    def _compute_tap_gradient(self, taps: Tensor, iq: Tensor) -> Tensor:
        def compute_information(taps: Tensor) -> Tensor:
            filtered = apply_complex_filters(iq, taps[:, None, :1], taps[:, None, 1:])
            return compute_mutual_information(self._inner(filtered, training=False)[0])

        return compute_input_gradient(compute_information, taps)
