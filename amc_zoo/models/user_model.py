"""A user's own Keras model as a classifier."""

from collections.abc import Sequence
from typing import Any

import keras

from amc_zoo.datasets.array_conversion import validate_frame_length
from amc_zoo.errors import InputError
from amc_zoo.layers import ClassProbabilities, DenseLogits, UnitRMS
from amc_zoo.models.classifier import NORMALISATION, Tensor, mark_features, validate_class_names

_LINEAR_ACTIVATIONS = (None, keras.activations.linear, keras.activations.log_softmax)
_SHAPE_LAYERS = (keras.layers.Reshape, keras.layers.Flatten, keras.layers.Identity)


def from_keras(
    model: keras.Model, *, classes: Sequence[str], features: str | Sequence[str] | None = None
) -> keras.Model:
    """Wrap a Sequential or functional model as a classifier, which every method trains and every export takes.

    The classifier shares the model's layers, so training it trains `model` too. It takes (batch, length, 2) frames
    at any scale, and passes them to `model` at unit RMS.

    Args:
        model: takes (length, 2) or (2, length), with or without a last axis of size 1, and outputs logits or
            softmax probabilities of shape (class_count,).
        classes: the names of the outputs, in order.
        features: the names of the layers whose outputs are aligned across domains. By default they are the input of
            the last layer with weights.
    """
    graph = _convert_to_functional(model)
    validate_class_names(classes)
    if graph.output_shape[1:] != (len(classes),):
        raise InputError(f"classes has {len(classes)} names, but the model's output has shape {graph.output_shape}")
    feature_names = [features] if isinstance(features, str) else list(features or ())
    if missing := set(feature_names) - {layer.name for layer in graph.layers[1:]}:
        names = ", ".join(layer.name for layer in graph.layers[1:])
        raise InputError(f"features names no layer {', '.join(sorted(missing))}; the model has {names}")
    return _rebuild_graph(graph, [str(name) for name in classes], feature_names, model.name)


def _convert_to_functional(model: keras.Model) -> keras.Model:
    try:
        inputs, outputs = model.inputs, model.outputs
    except AttributeError, ValueError:
        inputs = outputs = None
    if not inputs or not outputs or len(inputs) != 1 or len(outputs) != 1:
        raise InputError(
            "model must be a Sequential or functional model with one keras.Input and one output; to use a subclassed "
            "model, call it on a keras.Input"
        )
    return keras.Model(inputs[0], outputs[0])


def _is_softmax(layer: keras.Layer) -> bool:
    return isinstance(layer, keras.layers.Softmax) or getattr(layer, "activation", None) is keras.activations.softmax


def _create_input(shape: tuple[Any, ...], used_names: set[str]) -> tuple[Tensor, Tensor]:
    """Return the classifier's input, and the normalised frames in the model's own layout."""
    sizes = [size for size in shape if size != 1]
    if len(sizes) != 2 or 2 not in sizes or None in sizes:
        raise InputError(f"the model's input must have the shape (length, 2) or (2, length); got {shape}")
    validate_frame_length(length := max(sizes), "the model's input")
    iq = keras.Input((length, 2), name="iq" + "_frames" * ("iq" in used_names))
    frames = UnitRMS(name=NORMALISATION + "_frames" * (NORMALISATION in used_names))(iq)
    frames = keras.layers.Permute((2, 1))(frames) if sizes[0] == 2 else frames
    return iq, keras.layers.Reshape(shape)(frames) if len(shape) > 2 else frames


def _rebuild_graph(graph: keras.Model, classes: list[str], feature_names: list[str], name: str) -> keras.Model:
    """Connect the same layers again, with the normalisation, the feature marks and the output layer in between."""
    layers = graph.layers[1:]
    iq, frames = _create_input(graph.input_shape[1:], {layer.name for layer in layers})
    last_layer = next((layer for layer in reversed(layers) if not isinstance(layer, _SHAPE_LAYERS)), layers[-1])
    if not _is_softmax(last_layer) and getattr(last_layer, "activation", None) not in _LINEAR_ACTIVATIONS:
        raise InputError(f"the model must end in logits or a softmax; its last layer is {last_layer.name!r}")
    head = next((layer for layer in reversed(layers) if layer.weights), last_layer)

    def call_layer(layer: keras.Layer, *args: Any, **kwargs: Any) -> Tensor:
        args, kwargs = keras.tree.map_structure(lambda item: frames if item is iq else item, (args, kwargs))
        if layer is head and not feature_names:
            args = (mark_features(args[0]), *args[1:])
        if layer is not last_layer or not _is_softmax(layer):
            output = layer(*args, **kwargs)
        elif isinstance(layer, keras.layers.Dense):
            output = DenseLogits(layer)(args[0])
        else:
            output = keras.ops.log(keras.ops.maximum(layer(*args, **kwargs), 1e-30)) if layer.weights else args[0]
        return mark_features(output, layer.name) if layer.name in feature_names else output

    rebuilt = keras.models.clone_model(graph, iq, clone_function=lambda layer: layer, call_function=call_layer)
    logits = keras.layers.Identity(dtype="float32")(rebuilt.outputs[0])
    return keras.Model(iq, ClassProbabilities(classes)(logits), name=name)
