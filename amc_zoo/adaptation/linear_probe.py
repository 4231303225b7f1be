"""Refitting a pretrained classifier's output layer on its frozen features, before any gradient step.

It teaches the classifier new classes, and what the source means by a name, and leaves all else that it knows intact.
"""

import keras
import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from amc_zoo.dsp.arrays import Array
from amc_zoo.dsp.modulations import UNKNOWN
from amc_zoo.models.backbone import is_backbone
from amc_zoo.models.classifier import class_names, create_feature_model
from amc_zoo.models.prediction import Predictor

# The penalty on the change of the weights has a part for shifts, and a part for sampling noise.
_SHIFT_PENALTY, _SAMPLING_PENALTY = 0.01, 1.0
_BIAS_FEATURE, _MAX_ITERATION_COUNT = 5, 60  # a large constant feature leaves the biases almost unpenalised


def needs_output_fit(classifier: keras.Model) -> bool:
    """Return whether a classifier is from `base`, or has a new class in a dense layer `logits` of its features."""
    layer = next((layer for layer in classifier.layers if layer.name == "logits"), None)
    if not isinstance(layer, keras.layers.Dense) or not layer.use_bias:
        return False
    # A preset's own `unknown` may have zero weights too.
    is_new = ~layer.kernel.numpy().any(0) & (np.array(class_names(classifier)) != UNKNOWN)
    if not (is_backbone(classifier) or is_new.any()):
        return False
    features = create_feature_model(classifier).outputs[1:]
    return len(features) == 1 and features[0] is layer.input


def fit_output_layer(classifier: keras.Model, predictor: Predictor, iq: Array, labels: Array) -> None:
    """Minimise the cross-entropy plus a penalty on the change of the output weights, in place.

    Args:
        iq: float32 (frame_count, frame_length, 2).
        labels: (frame_count, class_count) distributions, each scaled by its frame's weight. An additional last
            column is a class whose logit is a constant 0.
    """
    logits, features = predictor.compute_logits_and_features(iq, slice(None))
    class_count, mean = logits.shape[1], features.mean(0)
    scale = np.sqrt(features.var(0).mean()) + 1e-6
    inputs = np.column_stack([(features - mean) / scale, np.full(len(iq), _BIAS_FEATURE, np.float32)])
    labels = labels / labels.sum()
    penalty = _SHIFT_PENALTY + _SAMPLING_PENALTY / len(iq)

    def compute_loss(values: Array) -> tuple[float, Array]:
        change = values.reshape(-1, class_count).astype(np.float32)
        joint_logits = np.pad(logits + inputs @ change, ((0, 0), (0, labels.shape[1] - class_count)))
        log_probabilities = log_softmax(joint_logits, 1)
        errors = np.exp(log_probabilities) * labels.sum(1, keepdims=True) - labels
        gradient = inputs.T @ errors[:, :class_count].astype(np.float32) + penalty * change
        return penalty / 2 * values @ values - np.sum(labels * log_probabilities), gradient.ravel().astype(float)

    initial = np.zeros(inputs.shape[1] * class_count)
    result = minimize(compute_loss, initial, jac=True, method="L-BFGS-B", options={"maxiter": _MAX_ITERATION_COUNT})
    change, layer = result.x.reshape(-1, class_count), classifier.get_layer("logits")
    kernel, bias = layer.get_weights()
    layer.set_weights([kernel + change[:-1] / scale, bias + _BIAS_FEATURE * change[-1] - mean @ change[:-1] / scale])
