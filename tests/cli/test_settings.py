"""Every `--set` option changes the network or its training."""

import inspect

import keras
import numpy as np
import pytest
import tensorflow as tf

from amc_zoo import models
from amc_zoo.adaptation import METHODS, list_method_options
from amc_zoo.benchmarks.suites.ablation import VARIANTS

# For each option, a method that has it and a value other than its default.
METHOD_CASES = {
    "learning_rate": ("dann", 0.1),
    "adversarial_weight": ("dann", 0.1),
    "head_units": ("dann", 4),
    "head_dropout": ("mmda", 0.1),
    "loss_weight": ("mcc", 5),
    "temperature": ("mcc", 1),
    "entropy_weights": ("cdan", True),
    "partial": ("shot", True),
}
# These act outside the objective. The ablation suite measures the options of `VARIANTS`.
FIT_OPTIONS = {"backbone_steps", "source_steps", "by_signal", *(name for item in VARIANTS.values() for name in item)}
FIT_OPTIONS |= {"rollback", "store_class_shares"}  # in test_harm_check.py and test_signal_match.py
ARCHITECTURE_CASES = {
    "width": ("snr_cnn", 0.5),
    "views": ("multimodal_cnn", ["iq"]),
    "dropout": ("multimodal_cnn", 0.1),
    "samples_per_symbol": ("symbol_net", 4),
}


def test_every_option_has_a_case():
    assert {name for method in METHODS for name in list_method_options(method)} == {*METHOD_CASES, *FIT_OPTIONS}
    for architecture, function in models.ARCHITECTURES.items():
        for name in models.list_architecture_options(architecture):
            assert name in ARCHITECTURE_CASES and inspect.getsource(function).count(name) > 1


@pytest.mark.parametrize("name", METHOD_CASES)
def test_method_option_changes_the_update(name, simulate_frames):
    def compute_update(options):
        keras.utils.set_random_seed(0)
        method = METHODS[method_name](classifier, **options)
        method.step.assign(0.5)
        with tf.GradientTape() as tape:
            loss, _ = method.objective(batch)
        return method.learning_rate * tape.gradient(loss, classifier.trainable_weights[0]).numpy()

    method_name, value = METHOD_CASES[name]
    frames, body = simulate_frames(4, frame_length=32), keras.Sequential([keras.Input((32, 2))])
    for layer in (keras.layers.Flatten(), keras.layers.Dense(8), keras.layers.Dense(3)):
        body.add(layer)
    classifier = models.from_keras(body, classes=frames.classes)
    batch = {"iq": tf.constant(frames.iq), "label": tf.constant(frames.labels[:6], "int32")}
    default_update = compute_update({})
    assert np.array_equal(compute_update({}), default_update)
    assert not np.array_equal(compute_update({name: value}), default_update)


@pytest.mark.parametrize("name", ARCHITECTURE_CASES)
def test_architecture_option_changes_the_layers(name):
    def describe_layers(options):
        classifier = models.build(architecture, classes=["BPSK", "QPSK"], **{"width": 0.1, **options})
        return [{**layer.get_config(), "name": None} for layer in classifier.layers]

    architecture, value = ARCHITECTURE_CASES[name]
    assert describe_layers({}) == describe_layers({}) != describe_layers({name: value})
