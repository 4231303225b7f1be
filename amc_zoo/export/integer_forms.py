"""A classifier rewritten for int8: without its normalisation, and with views that have integer kernels."""

from itertools import count
from typing import Any

import keras
import numpy as np
from keras import ops

from amc_zoo.errors import InputError
from amc_zoo.layers import AmplitudePhase, ConstellationViews, Spectra, SymbolViews, UnitRMS
from amc_zoo.layers.synchronisation import SymbolClock
from amc_zoo.models.classifier import NORMALISATION, is_recurrent

_MIN_NORM = 0.04  # keeps a reciprocal within the range that 8 bits can span


def approximate_magnitude(real: Any, imaginary: Any) -> Any:
    """Approximate |z| within 1 % as the largest of four projections. In int8, squaring rounds small values to zero."""
    real, imaginary = ops.abs(real), ops.abs(imaginary)
    large, small = ops.maximum(real, imaginary), ops.minimum(real, imaginary)
    return ops.maximum(0.9903 * large + 0.197 * small, 0.8396 * large + 0.561 * small)


def approximate_angle(real: Any, imaginary: Any) -> Any:
    """Approximate atan2 within 1°, except near z = 0 and the branch cut, from real / (|real| + |imaginary|)."""
    scale = ops.rsqrt(ops.maximum(ops.abs(real) + ops.abs(imaginary), _MIN_NORM))
    ratio = ops.clip(real * scale * scale, -1, 1)
    centred_ratio = 2 * ops.abs(ratio) - 1
    from_axis = ratio * (1 + 0.48 * centred_ratio * (1 - ops.abs(ratio)))
    return (1 - from_axis) * np.float32(np.pi / 2) * ops.tanh(ops.clip(imaginary, -0.1, 0.1) * 200)


class _Spectra(Spectra):
    def compute_magnitude(self, real: Any, imaginary: Any) -> Any:
        return approximate_magnitude(real, imaginary)


class _AmplitudePhase(keras.layers.Layer):
    def call(self, iq: Any) -> Any:
        # Slices would tie the scale of these steps to the input's, and leave the other views in float.
        real, imaginary = (iq @ component[:, None] for component in np.eye(2, dtype=np.float32))
        return ops.concatenate([approximate_magnitude(real, imaginary), approximate_angle(real, imaginary)], -1)


class _SeluDense(keras.layers.Layer):
    def __init__(self, dense: keras.layers.Dense, name: str) -> None:
        super().__init__(name=name)
        self.kernel_values = dense.kernel.numpy()
        self.bias_values = dense.bias.numpy() if dense.use_bias else np.zeros(dense.units, np.float32)

    def call(self, inputs: Any) -> Any:
        return _approximate_selu(ops.matmul(inputs, self.kernel_values) + self.bias_values)


def create_int8_model(classifier: keras.Model) -> keras.Model:
    """Create an equivalent model that converts to int8. It shares the weights, and takes frames at unit RMS."""
    for layer in classifier.layers:
        if is_recurrent(layer):
            raise InputError(f"{classifier.name} is recurrent and has no int8 form; export it as float TFLite")
        if isinstance(layer, SymbolViews | ConstellationViews | SymbolClock):
            raise InputError(f"{classifier.name} needs more than 8 bits; export it as float TFLite, or use embedded")

    indices = count()

    def create_name() -> str:
        """Keras numbers automatic names per process, so they can equal those of a model that was loaded."""
        return f"int8_form_{next(indices)}"

    def call_layer(layer: keras.Layer, *inputs: Any, **options: Any) -> Any:
        if isinstance(layer, UnitRMS) and layer.name.startswith(NORMALISATION):
            return inputs[0]
        if isinstance(layer, Spectra | AmplitudePhase):
            return (_Spectra if isinstance(layer, Spectra) else _AmplitudePhase)(name=create_name())(*inputs)
        if isinstance(layer, keras.layers.Dense) and layer.activation is keras.activations.selu:
            return _SeluDense(layer, create_name())(*inputs)
        return layer(*inputs, **options)

    return keras.models.clone_model(classifier, clone_function=lambda layer: layer, call_function=call_layer)


def _approximate_selu(values: Any) -> Any:
    """Approximate SELU with a piecewise-linear negative half. TFLite Micro has no int8 exponential."""
    breakpoints = np.array([0, 0.4, 0.9, 1.6, 2.6, 4.5])
    slopes = np.append(np.diff(1.7581 * (1 - np.exp(-breakpoints))) / np.diff(breakpoints), 0)
    slope_changes = zip(breakpoints.tolist(), np.diff(slopes, prepend=0).tolist(), strict=True)
    below = sum(
        2 * slope_change * ops.relu(-0.5 * values - breakpoint / 2) for breakpoint, slope_change in slope_changes
    )  # negation has no int8 form
    return 1.0507 * ops.relu(values) - below
