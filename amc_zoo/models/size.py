"""The size of a classifier."""

import math

import keras

from amc_zoo.layers import ComplexConv1D, Spectra
from amc_zoo.models.classifier import is_recurrent


def count_parameters(classifier: keras.Model) -> int:
    """Count the trainable parameters."""
    return sum(math.prod(weight.shape) for weight in classifier.trainable_weights)


def count_multiply_adds(classifier: keras.Model) -> int:
    """Count the multiply-adds of the trained layers and of `Spectra` for one frame."""
    call_counts = {layer["name"]: len(layer["inbound_nodes"]) for layer in classifier.get_config()["layers"]}
    return sum(_count_layer_multiply_adds(layer) * call_counts.get(layer.name, 0) for layer in classifier.layers)


def _count_layer_multiply_adds(layer: keras.Layer) -> int:
    if isinstance(layer, Spectra):
        return 8 * layer.input.shape[1] ** 2
    kernels = [weight for weight in layer.trainable_weights if len(weight.shape) > 1 and weight.name != "bias"]
    kernel_size = sum(math.prod(kernel.shape) for kernel in kernels)
    if not kernel_size:
        return 0
    # A kernel is applied once at each position; a complex one twice.
    positions = math.prod(keras.tree.flatten(layer.input if is_recurrent(layer) else layer.output)[0].shape[1:-1])
    if isinstance(layer, keras.layers.MultiHeadAttention):
        # Each pair of positions takes one product for its score and one for its value.
        return kernel_size * positions + 2 * positions**2 * layer.num_heads * layer.key_dim
    return kernel_size * positions * (2 if isinstance(layer, ComplexConv1D) else 1)
