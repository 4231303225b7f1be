"""A small network that imitates a classifier from `base`, whose blind receiver has no int8 form."""

from dataclasses import replace

import keras
import numpy as np

from amc_zoo.adaptation import Supervised
from amc_zoo.datasets import Frames
from amc_zoo.errors import InputError
from amc_zoo.models import Predictor, build
from amc_zoo.models.backbone import WAVEFORM_LAYER
from amc_zoo.models.classifier import get_output_layer

_MIN_FRAME_COUNT = 16
_MAX_STEP_COUNT, _FRAMES_PER_STEP = 2000, 3


def split_distillation_frames(frames: Frames) -> tuple[Frames, Frames]:
    """Split frames at random into a training set and a smaller set that measures the loss."""
    if len(frames) < _MIN_FRAME_COUNT:
        raise InputError(
            f"an int8 export of a model from base trains a smaller network, which needs at least {_MIN_FRAME_COUNT} "
            f"frames; got {len(frames)}. Pass more frames, or export float TFLite"
        )
    rows = np.random.default_rng(0).permutation(len(frames))
    held_out_count = len(frames) // 8
    return frames[rows[held_out_count:]], frames[rows[:held_out_count]]


def distil_classifier(classifier: keras.Model, frames: Frames) -> keras.Model:
    """Train `compact` on the classifier's probabilities for `frames`, starting from its own waveform branch."""
    predictor = Predictor(classifier)
    student = build("compact", classes=predictor.classes, frame_length=predictor.frame_length)
    branch = keras.Model(classifier.input, classifier.get_layer(WAVEFORM_LAYER).output)
    for weight, value in zip(student.weights, branch.get_weights(), strict=False):
        weight.assign(value)
    labels = keras.ops.softmax(predictor.logits(frames.iq)).numpy()
    labelled = replace(frames, labels=labels.argmax(1), soft_labels=labels, classes=predictor.classes, weights=None)
    step_count = min(max(len(frames) // _FRAMES_PER_STEP, 1), _MAX_STEP_COUNT)
    Supervised(student).fit(labelled, steps_per_epoch=step_count, verbose=0)
    get_output_layer(student).class_weights.assign(get_output_layer(classifier).class_weights)
    return student
