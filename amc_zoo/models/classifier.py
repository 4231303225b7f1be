"""What all classifiers share: their input, their output and the marks on their features."""

import math
import os
from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np

from amc_zoo.datasets.array_conversion import MAX_CLASS_COUNT
from amc_zoo.dsp.modulations import normalise_class_name
from amc_zoo.errors import InputError
from amc_zoo.layers import ClassProbabilities, UnitRMS
from amc_zoo.runs import Run

type Tensor = Any
NORMALISATION, _FEATURES, _OUTPUT = "unit_rms", "features", "probabilities"


def mark_features(tensor: Tensor, view: str = "all") -> Tensor:
    """Mark a tensor as features that adaptation methods align across domains, and return it."""
    return keras.layers.Identity(name=f"{_FEATURES}_{view}")(tensor)


def apply_batch_norm_relu(tensor: Tensor) -> Tensor:
    """Apply batch normalisation and a ReLU. The momentum is low because runs have only a few thousand steps."""
    return keras.layers.ReLU()(keras.layers.BatchNormalization(momentum=0.9)(tensor))


def scale_channel_count(channels: int, width: float) -> int:
    """Scale a layer's channel count by an architecture's `width` option."""
    if not width > 0:
        raise InputError(f"width must be positive; got {width}")
    return max(4, round(channels * width))


def validate_class_names(classes: Sequence[str]) -> None:
    """Raise `InputError` unless `classes` has 2 to `MAX_CLASS_COUNT` distinct names."""
    if isinstance(classes, str | int) or not all(isinstance(item, str) for item in classes):
        raise InputError(f"classes must be a list of names; got {classes!r}")
    if len({normalise_class_name(item) for item in classes}) < max(len(classes), 2):
        raise InputError(f"a classifier needs two or more distinct classes; got {', '.join(classes) or 'no names'}")
    if len(classes) > MAX_CLASS_COUNT:
        raise InputError(f"a classifier takes at most {MAX_CLASS_COUNT} classes; got {len(classes)}")


def assemble_classifier(
    name: str, body: Callable[[Tensor], Tensor], classes: Sequence[str], length: int
) -> keras.Model:
    """Put the normalisation before `body`, and the logits and probabilities after it."""
    validate_class_names(classes)
    iq = keras.Input((length, 2), name="iq")
    logits = keras.layers.Dense(len(classes), name="logits", dtype="float32")(body(UnitRMS(name=NORMALISATION)(iq)))
    return keras.Model(iq, ClassProbabilities([str(item) for item in classes], name=_OUTPUT)(logits), name=name)


def get_output_layer(classifier: keras.Model) -> ClassProbabilities:
    """Return the layer that holds the class names and the class weights."""
    layer = classifier.layers[-1] if classifier.layers else None
    if not isinstance(layer, ClassProbabilities):
        raise InputError(
            f"expected a classifier from amc_zoo.models.build; wrap {classifier.name!r} with amc_zoo.models.from_keras"
        )
    return layer


def class_names(classifier: keras.Model) -> tuple[str, ...]:
    """Return a classifier's classes, in the order of its outputs."""
    return get_output_layer(classifier).classes


def get_frame_length(classifier: keras.Model) -> int:
    """Return the number of samples in a classifier's input."""
    return classifier.input_shape[1]


def create_feature_model(classifier: keras.Model) -> keras.Model:
    """Create a model of the same layers that outputs [logits before the class weights, each view's features...]."""
    marks = [layer for layer in classifier.layers if isinstance(layer, keras.layers.Identity)]
    features = [layer.output for layer in marks if layer.name.startswith(f"{_FEATURES}_")]
    return keras.Model(classifier.input, [get_output_layer(classifier).input, *features])


def list_leaf_layers(model: keras.Model) -> list[keras.Layer]:
    """List a model's layers in order, with those of nested models in their place."""
    nested = (list_leaf_layers(layer) if isinstance(layer, keras.Model) else [layer] for layer in model.layers)
    return [layer for layers in nested for layer in layers]


def is_recurrent(layer: keras.Layer) -> bool:
    """Return whether a layer is recurrent, or a model has a recurrent layer."""
    layers = list_leaf_layers(layer) if isinstance(layer, keras.Model) else [layer]
    return any(isinstance(item, keras.layers.RNN | keras.layers.Bidirectional) for item in layers)


def get_feature_sizes(classifier: keras.Model) -> list[int]:
    """Return the number of features of each view."""
    return [math.prod(view.shape[1:]) for view in create_feature_model(classifier).outputs[1:]]


def load_classifier(directory: str | os.PathLike[str], class_shares: bool = True) -> keras.Model:
    """Load the classifier of a run or a preset, without running code from the file."""
    path = Run.open(directory).model_path
    try:
        classifier = keras.saving.load_model(path, compile=False, safe_mode=True)
    except (ValueError, TypeError, KeyError, OSError) as error:
        raise InputError(f"{path} is corrupt or contains code: {str(error).splitlines()[0]}") from error
    if not class_shares:
        layer = get_output_layer(classifier)
        layer.class_weights.assign(np.ones(len(layer.classes)))
    return classifier
