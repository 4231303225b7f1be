"""Fast inference on many frames."""

from concurrent.futures import ThreadPoolExecutor

import keras
import numpy as np
import tensorflow as tf

from amc_zoo.datasets.array_conversion import convert_model_input
from amc_zoo.dsp.arrays import Array
from amc_zoo.errors import InputError
from amc_zoo.layers import PairMaxPooling1D, ProductViews
from amc_zoo.models.classifier import class_names, create_feature_model, get_frame_length, get_output_layer

_BATCH_SAMPLES, _XLA_BATCH_SAMPLES = 2**15, 2**16


def is_xla_faster(classifier: keras.Model) -> bool:
    """Return whether to predict with XLA, which on a CPU is faster for `ProductViews` and slower for convolutions."""
    return any(isinstance(layer, ProductViews) for layer in classifier.layers)


def is_xla_faster_in_training(classifier: keras.Model) -> bool:
    """Return whether to train with XLA. `tools/network_speed.py` times both for each architecture."""
    return is_xla_faster(classifier) or any(map(_trains_faster_with_xla, classifier.layers))


def _trains_faster_with_xla(layer: keras.Layer) -> bool:
    is_strided = isinstance(layer, keras.layers.Conv2D) and max(layer.strides) > 1
    return is_strided or isinstance(layer, PairMaxPooling1D | keras.layers.GRU | keras.layers.MultiHeadAttention)


class Predictor:
    """Runs a classifier, compiled once for one batch shape. It uses the classifier's current weights.

    Each method takes frames at any scale: complex (count, frame_length), or real (count, frame_length, 2).
    """

    def __init__(self, classifier: keras.Model, samples_per_symbol: list[float] | None = None) -> None:
        if (backend := keras.config.backend()) != "tensorflow":
            raise InputError(f"amc_zoo cannot run on the Keras backend {backend}; set KERAS_BACKEND=tensorflow")
        self.samples_per_symbol = samples_per_symbol
        inner = create_feature_model(classifier)
        self.classes, self.frame_length = class_names(classifier), get_frame_length(classifier)
        xla = is_xla_faster(classifier)
        self.batch_size = (_XLA_BATCH_SAMPLES if xla else _BATCH_SAMPLES) // self.frame_length
        self._output, self._classifier = get_output_layer(classifier), classifier
        self._run = tf.function(lambda iq: inner(iq, training=False), jit_compile=xla, autograph=False)

    @property
    def is_trained(self) -> bool:
        """Whether the last bias differs from its initial zeros."""
        biases = [weight for weight in self._classifier.weights if weight.name == "bias"]
        return not biases or bool(biases[-1].numpy().any())

    def logits(self, iq: Array) -> Array:
        """Compute float32 (count, class_count) logits, before the class weights."""
        return self.compute_logits_and_features(iq, slice(0))[0]

    def probabilities(self, iq: Array) -> Array:
        """Compute float32 (count, class_count) probabilities."""
        return self.apply_class_weights(self.logits(iq))

    def features(self, iq: Array) -> Array:
        """Compute float32 (count, feature_count) features: those of all views, concatenated."""
        return self.compute_logits_and_features(iq, slice(None))[1]

    def apply_class_weights(self, logits: Array) -> Array:
        """Convert logits to the classifier's probabilities."""
        return self._output(logits).numpy()

    def compute_logits_and_features(self, iq: Array, feature_indices: Array | slice) -> tuple[Array, Array]:
        """Compute the logits and the selected features in one pass."""
        iq = convert_model_input(iq, self.frame_length)
        run = self._run.get_concrete_function(tf.TensorSpec((self.batch_size, self.frame_length, 2)))

        def predict_batch(start: int) -> tuple[Array, Array]:
            batch = iq[start : start + self.batch_size]
            padded = tf.constant(np.pad(batch, ((0, self.batch_size - len(batch)), (0, 0), (0, 0))), tf.float32)
            logits, *views = (
                output.numpy()[: len(batch)].reshape(len(batch), -1) for output in tf.nest.flatten(run(padded))
            )
            return logits, np.concatenate([logits[:, :0], *views], 1, dtype=np.float32)[:, feature_indices].copy()

        with ThreadPoolExecutor(2) as pool:  # one batch alone leaves cores idle between its operators
            logits, features = zip(*pool.map(predict_batch, range(0, len(iq), self.batch_size)), strict=True)
        return np.concatenate(logits), np.concatenate(features)
