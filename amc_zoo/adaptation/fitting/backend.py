"""The TensorFlow operations that methods need and `keras.ops` lacks."""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import tensorflow as tf

from amc_zoo.dsp.arrays import Array
from amc_zoo.models.classifier import Tensor

GraphError = tf.errors.OpError  # wraps any exception of a dataset's generator


def compute_gradients(
    compute_loss: Callable[[], Tensor], model: keras.Model, weights: Sequence[keras.Variable]
) -> tuple[Tensor, list[Tensor]]:
    """Return the loss, and its gradients with respect to `weights`, scaled for `model.optimizer.apply`."""
    with tf.GradientTape() as tape:
        loss = compute_loss()
        # The optimizer sums the replicas' gradients.
        scaled_loss = model.optimizer.scale_loss(loss / model.distribute_strategy.num_replicas_in_sync)
    return loss, tape.gradient(scaled_loss, weights)


def compute_input_gradient(compute_loss: Callable[[Tensor], Tensor], value: Tensor) -> Tensor:
    """Compute the gradient of `compute_loss(value)` with respect to `value`, with all weights constant."""
    with tf.GradientTape(watch_accessed_variables=False) as tape:
        tape.watch(value)
        loss = compute_loss(value)
    return tape.gradient(loss, value)


def compile_function(function: Callable[..., Any], uses_xla: bool) -> Callable[..., Any]:
    """Compile a function of tensors to a graph."""
    return tf.function(function, jit_compile=uses_xla, autograph=False)


def create_unsaved_variable(initial_value: Array) -> tf.Variable:
    """Create a float32 variable that a graph can read, and that Keras neither trains nor saves."""
    return tf.Variable(initial_value, trainable=False, dtype=tf.float32)
