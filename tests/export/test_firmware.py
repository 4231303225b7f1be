"""The exported C++, with LiteRT in place of TensorFlow Lite Micro. `make test-firmware` runs it with the real one."""

import ctypes
import json
import re
import shutil
import subprocess
from types import SimpleNamespace

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

from amc_zoo import InputError, export, models
from amc_zoo.dsp.arrays import to_iq
from amc_zoo.export import converter
from amc_zoo.export.micro import select_kernels
from amc_zoo.layers import FrameResampler
from amc_zoo.runs import Run

SAMPLE_RATE = 250_000
NETWORK_HEADER = """
extern "C" { inline void (*invoke_model)(int, void*, void*); }
namespace receiver {
template <typename Value, int>
struct Network {
  Value inputs[512], outputs[64];
  bool Load(const unsigned char*) { return true; }
  bool Invoke() { return invoke_model(sizeof(Value), inputs, outputs), true; }
  Value* input() { return inputs; }
  Value* output() { return outputs; }
};
}
"""
LIBRARY_SOURCE = """
#include "receiver.cc"
#include "front_end.cc"
#include "model.cc"
#include "tuner.cc"
extern "C" void resample_frame(const int16_t* samples, const float* tuning, Complex* output) {
  static Window window;
  std::memcpy(window.samples, samples, sizeof window.samples);
  window.block_count = kWindowBlockCount;
  ResampleFrame(window, tuning[0], tuning[1], tuning[2], output);
}
"""


class Burst(ctypes.Structure):
    _fields_ = [
        ("modulation", ctypes.c_char_p),
        ("class_index", ctypes.c_int),
        ("confidence", ctypes.c_float),
        *((name, ctypes.c_uint64) for name in ("start", "length")),
        *((name, ctypes.c_float) for name in ("frequency_offset", "level_db")),
    ]


@pytest.fixture(scope="module")
def directory(tmp_path_factory, in_process_subprocess):
    directory = tmp_path_factory.mktemp("firmware")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(converter, "subprocess", in_process_subprocess)
        export.to_firmware(models.from_preset("embedded"), directory, Run.open("embedded").calibration_frames, 250_000)
    return directory


@pytest.fixture(scope="module")
def library(directory, tmp_path_factory):
    if not shutil.which("g++"):
        pytest.skip("needs a C++ compiler")
    copy = shutil.copytree(directory, tmp_path_factory.mktemp("build") / "firmware")
    (copy / "network.h").write_text(NETWORK_HEADER)
    (copy / "library.cc").write_text(LIBRARY_SOURCE)
    subprocess.run(
        ["g++", "-std=c++17", "-O1", "-Wall", "-Werror", "-shared", "-fPIC", "library.cc"], cwd=copy, check=True
    )
    interpreters = {}
    for value_size, name in ((1, "model.cc"), (4, "tuner.cc")):
        values = re.findall(r"\d+", (copy / name).read_text().rpartition("{")[2])
        interpreters[value_size] = Interpreter(model_content=bytes(map(int, values)))
        interpreters[value_size].allocate_tensors()

    @ctypes.CFUNCTYPE(None, ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
    def invoke_model(value_size, input_address, output_address):
        interpreter = interpreters[value_size]
        (source,), (result,) = interpreter.get_input_details(), interpreter.get_output_details()
        content = ctypes.string_at(input_address, value_size * int(source["shape"].prod()))
        interpreter.set_tensor(source["index"], np.frombuffer(content, source["dtype"]).reshape(source["shape"]))
        interpreter.invoke()
        content = interpreter.get_tensor(result["index"]).tobytes()
        ctypes.memmove(output_address, content, len(content))

    library = ctypes.CDLL(str(copy / "a.out"))
    ctypes.c_void_p.in_dll(library, "invoke_model").value = ctypes.cast(invoke_model, ctypes.c_void_p).value
    yield library  # the suspended frame keeps the callback alive


def receive_bursts(library, pairs, chunk_length=1000, should_flush=True):
    bursts = []

    @ctypes.CFUNCTYPE(None, ctypes.POINTER(Burst), ctypes.c_void_p)
    def store_burst(burst, _):
        fields = {name: getattr(burst.contents, name) for name, _ in Burst._fields_}
        bursts.append(SimpleNamespace(**fields | {"modulation": fields["modulation"].decode()}))

    library.receiver_init(store_burst, None)
    push = library.receiver_push_cu8 if pairs.dtype == np.uint8 else library.receiver_push_cs16
    for chunk in np.split(pairs, range(chunk_length, len(pairs), chunk_length)):
        push(chunk.tobytes(), ctypes.c_size_t(len(chunk)))
    if should_flush:
        library.receiver_flush()
    return bursts


def to_cu8(samples, gain=40):
    return np.clip(np.rint(to_iq(samples) * gain + 127.5), 0, 255).astype(np.uint8)


@pytest.mark.parametrize(
    ("name", "samples_per_symbol", "frequency", "index"),
    [
        *(("QPSK", rate, frequency, 1) for rate, frequency in [(2, 0.1), (5, -0.3), (40, 0), (200, 0.41), (16, 0.495)]),
        *(("2FSK", rate, frequency, index) for rate, frequency, index in [(8, 0.2, 2), (60, -0.15, 20), (200, 0.3, 3)]),
        *(("OOK", rate, frequency, 1) for rate, frequency in [(20, -0.45), (200, 0.03)]),
        ("BPSK", 25, -0.2, 1),
    ],
)
def test_receiver_reports_class_time_and_frequency(library, signal_factory, name, samples_per_symbol, frequency, index):
    signal = signal_factory.create_burst(name, max(300, 3000 // samples_per_symbol), samples_per_symbol, index=index)
    samples = signal_factory.create_recording(len(signal) + 40_000, (signal, 20_100, frequency), noise=0.08) + 0.2
    (burst,) = receive_bursts(library, to_cu8(samples), should_flush=False)
    assert burst.modulation == name
    assert [burst.start, burst.length] == pytest.approx([20_100, len(signal)], abs=400 + 4 * samples_per_symbol)
    bandwidth = max(index, 1) / samples_per_symbol
    assert burst.frequency_offset / SAMPLE_RATE == pytest.approx(frequency, abs=0.1 * bandwidth + 5e-4)


@pytest.mark.parametrize("kind", ["white", "one step", "constant", "spur", "coloured", "gain step"])
def test_receiver_reports_nothing_on_noise(library, signal_factory, kind):
    noise = signal_factory.create_recording(2_500_000 if kind == "white" else 200_000, noise=0.1)
    variants = {
        "white": lambda: noise,
        "one step": lambda: noise / 20 + (1 + 1j) / 80,
        "constant": lambda: noise * 0,
        "spur": lambda: noise + 0.5 * np.exp(1j * np.arange(len(noise))) + 0.3,
        "coloured": lambda: np.convolve(noise, np.hanning(8)),
        "gain step": lambda: noise * np.where(np.arange(len(noise)) < 100_000, 1, 6),
    }
    assert receive_bursts(library, to_cu8(variants[kind]())) == []


def test_receiver_separates_bursts_beside_a_spur_for_any_chunk_length_and_dtype(library, signal_factory):
    placements = [
        (0.3 * np.ones(60_000), 0, 0.4),
        (signal_factory.create_burst("OOK", 200, 60), 9000, -0.1),
        (0.5 * signal_factory.create_burst("2FSK", 300, 20, index=4), 54_000, 0.1),  # it ends with the stream
    ]
    pairs = to_cu8(signal_factory.create_recording(60_000, *placements))
    bursts = receive_bursts(library, pairs)
    assert [burst.modulation for burst in bursts] == ["OOK", "2FSK"]
    assert bursts[1].level_db == pytest.approx(20 * np.log10(0.5 * 40 / 128), abs=1)
    assert receive_bursts(library, pairs, 7) == receive_bursts(library, pairs, len(pairs)) == bursts
    assert receive_bursts(library, (pairs.astype(int) * 256 - 32640).astype(np.int16)) == bursts


def test_receiver_gives_the_test_vectors_classes(library, directory):
    expected = [json.loads(line) for line in (directory / "test_vector.jsonl").read_text().splitlines()]
    bursts = receive_bursts(library, np.fromfile(directory / "test_vector.cu8", np.uint8).reshape(-1, 2))
    assert [{"modulation": burst.modulation, "start": burst.start} for burst in bursts] == expected
    assert len({burst["modulation"] for burst in expected}) == 4


@pytest.mark.parametrize(("step", "centre"), [(0.3, 19.2), (2.7, 1500), (32, 2048)])
def test_resampler_matches_the_keras_layer(library, rng, step, centre):
    pairs, frame = rng.integers(-999, 999, (4096, 2), np.int16), np.zeros((128, 2), np.float32)
    tuning = np.array([-0.31, step, centre, centre, centre], np.float32)
    library.resample_frame(pairs.tobytes(), tuning.tobytes(), ctypes.c_void_p(frame.ctypes.data))
    expected = FrameResampler(128)(pairs[None].astype(np.float32), tuning[None])[0].numpy()
    assert frame == pytest.approx(expected, abs=0.03 * float(expected.std()))


def test_export_rejects_an_edited_file_before_it_changes_anything(directory, tmp_path):
    copy = shutil.copytree(directory, tmp_path / "firmware")
    (copy / "main.cc").write_text("// a user's program")
    with pytest.raises(InputError, match="main.cc exists"):
        export.to_firmware(None, copy, None, SAMPLE_RATE)
    with pytest.raises(InputError, match="is a file"):
        export.to_firmware(None, copy / "main.cc", None, SAMPLE_RATE)
    with pytest.raises(InputError, match="must be positive.*got 0"):
        export.to_firmware(None, tmp_path / "new", None, 0)
    assert (copy / "main.cc").read_text() == "// a user's program"


def test_select_kernels_names_an_unsupported_operator():
    with pytest.raises(InputError, match="no kernel for ATAN2"):
        select_kernels(["ADD", "ATAN2"])


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_makefile_names_a_missing_library(directory):
    process = subprocess.run(["make", "-C", directory, "TFLITE_MICRO=missing"], capture_output=True, text=True)
    assert process.returncode and "TFLITE_MICRO must be" in process.stderr
