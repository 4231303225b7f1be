from itertools import combinations

import keras
import numpy as np
import pytest

from amc_zoo import InputError, adaptation, models
from amc_zoo.models.classifier import get_feature_sizes
from amc_zoo.models.multimodal_cnn import VIEWS
from amc_zoo.models.size import count_multiply_adds, count_parameters


def create_names(count):
    return [f"class {n}" for n in range(count)]


@pytest.mark.parametrize(
    ("architecture", "length", "classes", "published", "tolerance"),
    [
        ("multimodal_cnn", 128, 9, 1_890_000, 0.005),
        ("snr_cnn", 1024, 24, 1_054_568, 0),
        ("snr_cldnn", 1024, 24, 4_231_896, 0),
        ("vt_cnn2", 128, 11, 2_830_427, 0),
        ("cldnn", 128, 11, 106_633, 0),
        ("resnet", 1024, 24, 165_144, 0),
        ("mcldnn", 128, 11, 405_175, 0),
        ("pet_cgdnn", 128, 11, 71_871, 0),
        ("ulcnn", 128, 11, 9_300, 0.02),
        ("iqformer", 128, 11, 354_537, 0),
        ("mcformer", 128, 11, 72_939, 0),
        ("amc_net", 128, 11, 466_144, 0),
        ("mcnet", 128, 11, 121_611, 0),
        ("lstm2", 128, 11, 200_075, 0),
    ],
)
def test_parameter_counts_are_the_published_ones(architecture, length, classes, published, tolerance):
    classifier = models.build(architecture, classes=create_names(classes), frame_length=length)
    assert count_parameters(classifier) == pytest.approx(published, rel=tolerance)
    assert count_multiply_adds(classifier) > 0.9 * published


def test_multiply_adds_of_a_worked_case():
    classifier = models.build("snr_cnn", classes=create_names(24), frame_length=1024)
    assert count_multiply_adds(classifier) == 1024 * 5 * 2 * 16 + 512 * 5 * 16 * 32 + 256 * 32 * 128 + 128 * 24


def test_multiply_adds_count_each_call_of_a_shared_layer():
    sequence, layer = keras.Input((10, 6)), keras.layers.Dense(6)
    assert count_multiply_adds(keras.Model(sequence, layer(layer(sequence)))) == 2 * 10 * 6 * 6


def test_multiply_adds_of_self_attention():
    sequence = keras.Input((10, 6))
    model = keras.Model(sequence, keras.layers.MultiHeadAttention(2, 3)(sequence, sequence))
    assert count_multiply_adds(model) == 4 * 10 * 6 * 6 + 2 * 10 * 10 * 6


@pytest.mark.parametrize("architecture", models.ARCHITECTURES)
def test_trains_saves_and_reloads(architecture, simulate_frames, tmp_path, no_compilation):
    frames = simulate_frames(8, frame_length=50)
    classifier = models.build(architecture, classes=frames.classes, frame_length=50, width=0.25)
    before = [weight.numpy() for weight in classifier.trainable_weights if weight.name != "bias"]
    model = adaptation.DANN(classifier)
    model.compile(run_eagerly=True)  # tracing would take most of the time
    model.fit(frames, target=frames, epochs=1, steps_per_epoch=1, batch_size=8, verbose=0)
    after = [weight.numpy() for weight in classifier.trainable_weights if weight.name != "bias"]
    assert np.mean([(old != new).any() for old, new in zip(before, after, strict=True)]) > 0.8

    classifier.save(tmp_path / "model.keras")
    reloaded = keras.saving.load_model(tmp_path / "model.keras")
    assert models.class_names(reloaded) == frames.classes
    assert reloaded(frames.iq * 1e-12).numpy() == pytest.approx(classifier(frames.iq).numpy(), abs=1e-4)


def test_each_combination_of_views_marks_its_features():
    for views in (views for count in (1, 2, 3) for views in combinations(VIEWS, count)):
        classifier = models.build("multimodal_cnn", classes=create_names(2), views=views, width=0.125)
        assert get_feature_sizes(classifier) == [16] * len(views)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"architecture": "vgg"}, "unknown architecture 'vgg'"),
        ({"classes": ["OOK", "2ask"]}, "distinct classes"),
        ({"classes": 9}, "list of names"),
        ({"depth": 3}, "no option depth"),
        ({"width": 0}, "width must be positive"),
    ],
)
def test_build_names_invalid_arguments(arguments, message):
    with pytest.raises(InputError, match=message):
        models.build(**{"classes": create_names(2), **arguments})
