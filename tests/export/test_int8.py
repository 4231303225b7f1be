import shutil
import subprocess
import sys

import keras
import numpy as np
import pytest

from amc_zoo import InputError, export, models
from amc_zoo.export import converter
from amc_zoo.export.flatbuffers import Graph
from amc_zoo.export.integer_forms import approximate_angle, approximate_magnitude, create_int8_model
from amc_zoo.inference import LiteClassifier
from amc_zoo.models.classifier import assemble_classifier
from amc_zoo.runs import Run


@pytest.fixture(scope="module")
def frames():
    return Run.open("embedded").calibration_frames


@pytest.fixture(scope="module")
def exported(tmp_path_factory, frames):
    path = tmp_path_factory.mktemp("int8") / "receiver.tflite"
    return export.to_tflite(models.from_preset("embedded"), path, frames, True, [8])


def test_integer_approximations_match_magnitude_and_angle():
    points = np.exp(1j * np.linspace(-3.05, 3.05, 500)) * np.array([[0.3], [2]])
    components = points.real.astype(np.float32), points.imag.astype(np.float32)
    assert approximate_magnitude(*components).numpy() == pytest.approx(np.abs(points), rel=0.011)
    assert approximate_angle(*components).numpy() == pytest.approx(np.angle(points), abs=np.radians(1))


def test_a_dead_layer_converts_and_keeps_the_next_layers_bias(frames, tmp_path, in_process_converter):
    def body(iq):
        hidden = keras.layers.Flatten()(iq)
        dead = keras.layers.Dense(2, "relu", bias_initializer=keras.initializers.Constant(-100))(hidden)
        offsets = keras.layers.Dense(8, bias_initializer=keras.initializers.RandomNormal(0, 3))(dead)
        return keras.layers.Dense(8)(hidden) + offsets

    classifier = assemble_classifier("dead", body, list("abc"), frames.shape[1])
    assert export.to_tflite(classifier, tmp_path / "a.tflite", frames, True).largest_difference < 0.08


@pytest.mark.parametrize("architecture", ["multimodal_cnn", "resnet"])
def test_rewritten_networks_convert_without_floats(architecture, simulate_frames, tmp_path, in_process_converter):
    classifier = models.build(architecture, classes=list("abc"), frame_length=32, width=0.1)
    iq = simulate_frames(16, frame_length=32).iq
    iq = iq / np.sqrt(2 * np.mean(iq**2, (1, 2), keepdims=True))
    # Scaled logits make the outputs differ between frames, so that a constant output cannot pass.
    logits, layer = models.Predictor(classifier).logits(iq), classifier.get_layer("logits")
    scale = 0.7 / logits.std(0).mean()
    layer.set_weights([layer.get_weights()[0] * scale, -logits.mean(0) * scale])
    constant_error = np.ptp(classifier(iq).numpy(), 0).max() / 2
    assert create_int8_model(classifier)(iq).numpy() == pytest.approx(classifier(iq).numpy(), abs=0.1)
    assert export.to_tflite(classifier, tmp_path / "a.tflite", iq, True).largest_difference < 0.9 * constant_error


def test_the_embedded_preset_is_small_and_all_integer(exported):
    tensors = LiteClassifier.open(exported.path).interpreter.get_tensor_details()
    assert {tensor["dtype"] for tensor in tensors} == {np.int8, np.int32}
    assert exported.size <= 128 * 1024
    assert exported.expected_loss < 0.01


def test_tflite_micro_agrees_with_litert_within_the_stated_arena(exported, frames):
    runtime = pytest.importorskip("tflite_micro.python.tflite_micro.runtime")
    flatbuffer, lite = exported.path.read_bytes(), LiteClassifier.open(exported.path)
    arena = Graph(flatbuffer).arena_bytes
    micro, actual = runtime.Interpreter.from_bytes(flatbuffer, arena_size=arena), []
    for frame in lite.quantise_input(frames[:200]):
        micro.set_input(frame[None], 0)
        micro.invoke()
        actual.append(micro.get_output(0).argmax())
    assert np.mean(actual == lite.probabilities(frames[:200]).argmax(1)) >= 0.97
    assert arena <= 64 * 1024


@pytest.mark.skipif(not shutil.which("gcc"), reason="needs a C compiler")
def test_c_array_compiles_with_the_flatbuffer_and_escaped_class_names(exported, frames, tmp_path, monkeypatch):
    flatbuffer, classifier = exported.path.read_bytes(), models.from_preset("embedded")
    unusual_name = '"};\n/* µ %s ??/ \\'
    classifier.layers[-1].classes = (unusual_name, *classifier.layers[-1].classes[1:])
    monkeypatch.setattr("amc_zoo.export.tflite.convert_model", lambda *_: flatbuffer)
    report = export.to_c_array(classifier, tmp_path / "2nd-model.c", frames, [4, 8, 9])
    # The reference kernels have no SIMD, and are an order of magnitude slower than LiteRT's.
    assert "Micro" in report.runtime and (report.latency is None or report.latency > 4 * exported.latency)
    assert "SAMPLES_PER_SYMBOL 8.0" in (tmp_path / "2nd-model.h").read_text()
    (tmp_path / "main.c").write_text(
        '#include <stdio.h>\n#include "2nd-model.h"\n'
        "int main(void) { fwrite(model_2nd_model_data, 1, MODEL_2ND_MODEL_SIZE, stdout);"
        'printf("%s%d %g", model_2nd_model_classes[0], MODEL_2ND_MODEL_FRAME_LENGTH, MODEL_2ND_MODEL_OUTPUT_SCALE); }'
    )
    subprocess.run(["gcc", "-std=c11", "-Wall", "-Werror", "main.c", "2nd-model.c"], cwd=tmp_path, check=True)
    assert subprocess.check_output(tmp_path / "a.out") == flatbuffer + f"{unusual_name}128 0.00390625".encode()
    with pytest.raises(InputError, match="main.c exists"):
        export.to_c_array(classifier, tmp_path / "main.c", frames)


def test_failed_int8_export_suggests_float_and_writes_nothing(exported, frames, tmp_path, monkeypatch):
    def assert_rejected(classifier, reason):
        with pytest.raises(InputError, match=f"{reason}.*float TFLite"):
            export.to_tflite(classifier, tmp_path / "a.tflite", frames, True)
        assert not list(tmp_path.iterdir())

    assert_rejected(models.build("snr_cldnn", classes=list("ab"), width=0.1), "recurrent")
    assert_rejected(models.build("iqformer", classes=list("ab"), width=0.1), "recurrent")
    monkeypatch.setattr(converter, "_build_command", lambda _: [sys.executable, "-c", "import os; os.abort()"])
    assert_rejected(models.build("snr_cnn", classes=list("ab"), width=0.1), "crashed")
    monkeypatch.setattr("amc_zoo.export.tflite.convert_model", lambda *_: exported.path.read_bytes())
    other = models.from_preset("embedded")
    other.get_layer("logits").set_weights(
        [np.roll(weights, 1, -1) for weights in other.get_layer("logits").get_weights()]
    )
    assert_rejected(other, "agrees with Keras on only")
