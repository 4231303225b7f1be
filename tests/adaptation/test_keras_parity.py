"""`Method.fit` against plain Keras: the same network and data must give the same weights."""

import re
from dataclasses import replace
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf
import tensorflow_datasets as tfds

from amc_zoo import InputError, adaptation, export, models
from amc_zoo.datasets import Frames, load_frames, register
from amc_zoo.dsp import Domain

CLASSES = ["BPSK", "QPSK", "2FSK"]
SHORT = {"epochs": 2, "steps_per_epoch": 3, "batch_size": 8, "verbose": 0}
# One method for each way of drawing batches, weighting the label loss and taking a step.
METHOD_KINDS = pytest.mark.parametrize(
    "method", [adaptation.METHODS[name] for name in ("signal-match", "augment-only", "supervised", "wmmda", "mcd")]
)

pytestmark = pytest.mark.usefixtures("reduced_sample_counts", "no_compilation")


@pytest.fixture(scope="module")
def frames(simulate_frames):
    return simulate_frames(14, frame_length=32).sample(42)


class PenaltyLayer(keras.layers.Layer):
    def call(self, inputs):
        self.add_loss(0.1 * keras.ops.mean(inputs**2))
        return inputs


class Batches(keras.utils.PyDataset):
    def __init__(self, frames):
        super().__init__()
        self.frames = frames

    def __len__(self):
        return 6

    def __getitem__(self, index):
        batch = self.frames[8 * index : 8 * index + 8]
        return batch.iq, batch.labels


def build_network(*extra_layers, **options):
    keras.utils.set_random_seed(0)
    layers = [keras.layers.Flatten(), keras.layers.Dense(8, "tanh", **options), *extra_layers]
    return keras.Sequential([keras.Input((32, 2)), *layers, keras.layers.Dense(3, "softmax")])


def build_pair(build=build_network, loss="sparse_categorical_crossentropy"):
    """Return a plain model and a method with equal weights, both compiled with SGD."""
    plain, method = build(), adaptation.SourceOnly(models.from_keras(build(), classes=CLASSES))
    plain.compile(keras.optimizers.SGD(0.1), loss, metrics=["accuracy"])
    method.compile(keras.optimizers.SGD(0.1))
    return plain, method


def build_method(method, **options):
    return method(models.from_keras(build_network(**options), classes=CLASSES))


def flatten_weights(model):
    return np.concatenate([weight.numpy().ravel() for weight in getattr(model, "classifier", model).trainable_weights])


def assert_equal_training(pair, *data, **arguments):
    expected, actual = (model.fit(*data, epochs=2, shuffle=False, verbose=0, **arguments).history for model in pair)
    assert flatten_weights(pair[1]) == pytest.approx(flatten_weights(pair[0]), abs=1e-5)
    assert actual["loss"] == pytest.approx(expected["loss"], rel=1e-4)


@pytest.mark.parametrize(
    "build",
    [
        lambda: build_network(kernel_regularizer="l2"),
        lambda: build_network(activity_regularizer="l1"),
        lambda: build_network(PenaltyLayer()),
    ],
    ids=["kernel", "activity", "add_loss"],
)
def test_layer_losses_match_keras(build, frames):
    assert_equal_training(build_pair(build), frames.iq, frames.labels, batch_size=8)


@pytest.mark.parametrize("weights", [{"sample_weight": np.linspace(0, 2, 42)}, {"class_weight": {0: 3, 1: 1, 2: 0.2}}])
def test_weights_match_keras(weights, frames):
    assert_equal_training(build_pair(), frames.iq, frames.labels, batch_size=8, **weights)


def test_soft_labels_match_keras(frames, rng):
    assert_equal_training(
        build_pair(loss="categorical_crossentropy"), frames.iq, rng.dirichlet([1, 1, 1], 42), batch_size=8
    )


def test_dataset_batches_match_keras(frames):
    assert_equal_training(build_pair(), tf.data.Dataset.from_tensor_slices((frames.iq, frames.labels)).batch(5))


def test_py_dataset_matches_keras(frames):
    assert_equal_training(build_pair(), Batches(frames))


def test_as_numpy_matches_the_dataset(frames):
    plain, method = build_pair()
    dataset = tf.data.Dataset.from_tensor_slices((frames.iq, frames.labels)).batch(6)
    plain.fit(dataset, epochs=2, shuffle=False, verbose=0)
    method.fit(tfds.as_numpy(dataset), epochs=2, shuffle=False, verbose=0)
    assert flatten_weights(method) == pytest.approx(flatten_weights(plain), abs=1e-5)


def test_batch_functions_and_predict_match_keras(frames):
    plain, method = build_pair()
    for name in ("train_on_batch", "test_on_batch", "evaluate"):
        plain.reset_metrics(), method.reset_metrics()
        expected, actual = (getattr(model, name)(frames.iq, frames.labels) for model in (plain, method))
        assert np.array(actual) == pytest.approx(np.array(expected), abs=1e-5)
    assert method.predict(frames, verbose=0) == pytest.approx(plain.predict(frames.iq, verbose=0), abs=1e-5)


def test_random_augmentation_is_drawn_again_in_each_epoch(frames):
    def create_dataset():
        rng = np.random.default_rng(0)
        signature = tf.TensorSpec((None, 32, 2)), tf.TensorSpec((None,), tf.int64)
        batches = lambda: [(np.roll(frames.iq, rng.integers(32), 1), frames.labels)]  # noqa: E731
        return tf.data.Dataset.from_generator(batches, output_signature=signature).apply(
            tf.data.experimental.assert_cardinality(1)
        )

    plain, method = build_pair()
    for batch in create_dataset().repeat(4):
        plain.train_on_batch(*batch)
    method.fit(create_dataset(), epochs=4, verbose=0)
    assert flatten_weights(method) == pytest.approx(flatten_weights(plain), abs=1e-5)


def test_repeated_dataset_sorted_by_class_keeps_every_class(frames, monkeypatch):
    for name in ("_RANDOM_PASS_SAMPLES", "_DETERMINISTIC_PASS_SAMPLES"):
        monkeypatch.setattr(f"amc_zoo.adaptation.fitting.frame_reader.{name}", 64)
    ordered, pair = frames[frames.labels.argsort()], build_pair()
    dataset = tf.data.Dataset.from_tensor_slices((ordered.iq, ordered.labels)).batch(7).repeat()
    assert_equal_training(pair, dataset, steps_per_epoch=6)


@METHOD_KINDS
def test_each_kind_of_method_honours_regularisers_weights_and_soft_labels(method, frames):
    def train(labels=frames.labels, regulariser=None, **arguments):
        model = build_method(method, kernel_regularizer=regulariser)
        loss = model.fit(frames.iq, labels, target=frames, **SHORT, **arguments).history["loss"][0]
        return loss, flatten_weights(model)

    plain_loss, plain_weights = train()
    penalty = np.sum(build_network().get_weights()[0] ** 2)
    assert train(regulariser=keras.regularizers.L2(1))[0] == pytest.approx(plain_loss + penalty, rel=0.1)
    assert train(np.eye(3)[frames.labels], class_weight={0: 1, 1: 1, 2: 1})[1] == pytest.approx(plain_weights, abs=1e-5)
    assert train(np.eye(3)[frames.labels] * 0.1 + 0.3, sample_weight=np.full(42, 3))[0] > plain_loss + 1


@METHOD_KINDS
def test_each_kind_of_method_works_with_monitoring_and_rate_callbacks(method, frames, tmp_path):
    model, rates = build_method(method), []
    callbacks = [
        keras.callbacks.LearningRateScheduler(lambda epoch: 0.1**epoch / 8),
        keras.callbacks.LambdaCallback(
            on_train_batch_end=lambda batch, logs: rates.append(float(model.optimizer.learning_rate.numpy()))
        ),
        keras.callbacks.ModelCheckpoint(tmp_path / "best.keras", "val_accuracy", save_best_only=True),
        keras.callbacks.ReduceLROnPlateau("val_accuracy", patience=5),
        keras.callbacks.EarlyStopping("val_accuracy", min_delta=1, patience=1),
    ]
    history = model.fit(frames, target=frames, validation_data=frames, callbacks=callbacks, **{**SHORT, "epochs": 5})
    assert rates == pytest.approx([0.125] * 3 + [0.0125] * 3)
    best = keras.saving.load_model(tmp_path / "best.keras")
    assert np.mean(best(frames.iq).numpy().argmax(1) == frames.labels) == pytest.approx(
        max(history.history["val_accuracy"])
    )


@pytest.mark.parametrize("method", [adaptation.SignalMatch, adaptation.AugmentOnly])
def test_methods_that_sample_at_random_reject_shuffle_false(method, frames):
    with pytest.raises(InputError, match="shuffle=False"):
        build_method(method).fit(frames, target=frames, shuffle=False, **SHORT)


@METHOD_KINDS
def test_mixed_float16_scales_the_loss_and_keeps_the_schedule(method, frames):
    def record_rate(batch, logs):
        rates[policy].append(float(model.optimizer.learning_rate.numpy()))

    rates, callback = (
        {"float32": [], "mixed_float16": []},
        keras.callbacks.LambdaCallback(on_train_batch_end=record_rate),
    )
    for policy in rates:
        model = build_method(method, dtype=policy)
        history = model.fit(frames, target=frames, callbacks=[callback], **SHORT)
    assert (
        isinstance(model.optimizer, keras.optimizers.LossScaleOptimizer) and np.isfinite(history.history["loss"]).all()
    )
    assert rates["mixed_float16"] == pytest.approx(rates["float32"]) and len(set(rates["float32"])) > 3


def test_tfds_labels_are_matched_to_a_presets_classes_by_name():
    name = register("reordered", Domain(["2FSK", "QPSK", "OOK", "BPSK"], [25], random_phase=True), (30, 0, 0))
    method, dataset = adaptation.Supervised(models.from_preset("embedded")), tfds.load(name, split="train")
    frames = load_frames(name)
    predicted = np.take(method.classes, method.classifier(frames.iq).numpy().argmax(1))
    expected = np.mean(predicted == np.take(frames.classes, frames.labels))
    assert expected > 0.7 and method.evaluate(dataset.batch(32), verbose=0)[1] == pytest.approx(expected)
    with pytest.raises(InputError, match="pass classes="):
        method.evaluate(frames.iq, frames.labels)


def test_from_arrays_indexes_label_names_by_classes(frames):
    assert Frames.from_arrays(frames.iq[:2], ["qpsk", "2FSK"], classes=CLASSES).labels.tolist() == [1, 2]


def test_validation_split_explains_one_recording_per_class(frames):
    with pytest.raises(InputError, match="validation_split=0.2 holds out no frames"):
        build_method(adaptation.SourceOnly).fit(replace(frames, recording=frames.labels), validation_split=0.2)


def test_documented_method_trains_a_network_with_three_views(frames):
    page = (Path(__file__).parents[2] / "docs/methods.md").read_text()
    namespace = {}
    exec(re.search(r"```python\n(from keras.*?class MeanMatch.*?)\n\n\nsource", page, re.S)[1], namespace)
    method = namespace["MeanMatch"](models.build("multimodal_cnn", classes=CLASSES, frame_length=32, width=0.1))
    before = flatten_weights(method)
    method.fit(frames, target=frames, **SHORT)
    assert np.mean(flatten_weights(method) != before) > 0.3


def test_from_keras_matches_a_functional_model_and_exports(frames, tmp_path):
    inputs = keras.Input((2, 32, 1))
    hidden = keras.layers.Flatten(name="flat")(keras.layers.Conv2D(4, (2, 5), activation="relu")(inputs))
    model = keras.Model(inputs, keras.layers.Dense(3)(keras.layers.Dense(6, "relu", name="hidden")(hidden)))
    classifier = models.from_keras(model, classes=CLASSES, features=["flat", "hidden"])
    adaptation.MMDA(classifier).fit(frames, target=frames, **SHORT)
    expected = keras.ops.softmax(model(frames.iq.swapaxes(1, 2)[..., None])).numpy()
    assert classifier(frames.iq * 1e3).numpy() == pytest.approx(expected, abs=1e-5)
    assert export.to_tflite(classifier, tmp_path / "float.tflite", frames).largest_difference < 1e-4
    assert export.to_tflite(classifier, tmp_path / "int8.tflite", frames, int8=True).largest_difference < 0.05
