"""Soft labels for target frames, from the classifier's own predictions."""

import numpy as np

from amc_zoo.adaptation.methods.signal_match.anchor import Anchor
from amc_zoo.adaptation.methods.signal_match.teacher import Teacher
from amc_zoo.alignment.class_priors import align_distribution
from amc_zoo.datasets import Frames
from amc_zoo.dsp.arrays import Array, to_iq
from amc_zoo.errors import InputError
from amc_zoo.inference.pooling import pool_frame_probabilities
from amc_zoo.models.prediction import Predictor

_SHARPENING_EXPONENT = 2


def compute_pseudo_labels(views: list[Array], predictor: Predictor, teacher: Teacher, anchor: Anchor | None) -> Array:
    """Compute distributions over the joint classes, sharpened and rescaled to the teacher's target priors.

    Args:
        views: complex frames (frame_count, frame_length), each a transform of the same target frames.
    """
    logits = np.mean([predictor.logits(to_iq(view)) for view in views], 0)
    if anchor is not None:
        logits = anchor.mix_logits(predictor, to_iq(views[0]), logits)
    priors = teacher.target_priors.numpy()
    probabilities = teacher.apply_priors(teacher.open_set.compute_probabilities(np.nan_to_num(logits)), priors)
    priors = teacher.apply_priors(teacher.source_priors.numpy()[None], priors)[0] + 1e-9
    return align_distribution(probabilities**_SHARPENING_EXPONENT / priors ** (_SHARPENING_EXPONENT - 1), priors)


def pool_by_signal(predictor: Predictor, target: Frames) -> Array:
    """Give all frames of a signal its pooled probabilities: labelled frame by frame, a borderline one would drift."""
    if target.recording is None:
        raise InputError("by_signal needs a target of recordings")
    probabilities = predictor.probabilities(target.iq)
    for rows in (target.recording == index for index in np.unique(target.recording)):
        probabilities[rows] = pool_frame_probabilities(probabilities[rows], predictor.classes)
    return probabilities
