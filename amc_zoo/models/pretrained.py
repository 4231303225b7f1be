"""Classifiers that start from trained weights, with the classes and the frame length of a new task."""

from collections.abc import Sequence

import keras
import numpy as np

from amc_zoo.datasets.array_conversion import validate_frame_length
from amc_zoo.dsp.modulations import find_class_index
from amc_zoo.errors import InputError, find_entry
from amc_zoo.layers import ClassProbabilities
from amc_zoo.models.backbone import backbone, freeze_receiver, is_backbone
from amc_zoo.models.classifier import (
    assemble_classifier,
    class_names,
    get_frame_length,
    get_output_layer,
    load_classifier,
    validate_class_names,
)
from amc_zoo.runs.run import PRESETS


def from_preset(name: str, classes: Sequence[str] | None = None, frame_length: int | None = None) -> keras.Model:
    """Load a pretrained classifier.

    Args:
        classes: the classes to output, by default the preset's. A class that the preset has keeps its output weights,
            and any other gets new ones, which `fit` must train.
        frame_length: `base` takes any length from 128 samples, and the other presets only their own.
    """
    classifier = load_classifier(find_entry(PRESETS, name, "preset"))
    if frame_length is not None:
        classifier = replace_frame_length(classifier, frame_length)
    return classifier if classes is None else replace_classes(classifier, classes)


def replace_frame_length(classifier: keras.Model, frame_length: int) -> keras.Model:
    """Return a classifier with the same weights for frames of `frame_length` samples."""
    validate_frame_length(frame_length, "frame_length")
    if frame_length == (own_length := get_frame_length(classifier)):
        return classifier
    if not is_backbone(classifier):
        raise InputError(f"{classifier.name} takes a frame_length of {own_length} only; got {frame_length}")
    resized = assemble_classifier(classifier.name, backbone, class_names(classifier), frame_length)
    resized.set_weights(classifier.get_weights())
    freeze_receiver(resized)
    return resized


def replace_classes(classifier: keras.Model, classes: Sequence[str]) -> keras.Model:
    """Return a classifier for `classes` that shares all layers but the last two. A new class has zero weights."""
    validate_class_names(classes)
    output_layer, logits_layer = get_output_layer(classifier), classifier.get_layer("logits")
    if not isinstance(logits_layer, keras.layers.Dense):
        raise InputError(f"the classes of {classifier.name} cannot be changed, because its last layer is its own")
    indices = np.array([find_class_index(name, class_names(classifier)) for name in classes])
    layer = keras.layers.Dense(len(classes), name=logits_layer.name, dtype="float32")
    probabilities = ClassProbabilities(list(map(str, classes)), name=output_layer.name)(layer(logits_layer.input))
    layer.set_weights([np.where(indices >= 0, weights[..., indices], 0) for weights in logits_layer.get_weights()])
    return keras.Model(classifier.input, probabilities, name=classifier.name)
