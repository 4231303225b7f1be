import gc
import os
import sys
import tempfile
from pathlib import Path

# Set before TFDS is imported, so that no test touches the user's own data sets.
_data_dir = tempfile.TemporaryDirectory()
os.environ["TFDS_DATA_DIR"] = _data_dir.name
# Tests run side by side, on networks too small to divide among threads.
os.environ.update(OPENBLAS_NUM_THREADS="1", TF_NUM_INTRAOP_THREADS="1")
gc.set_threshold(100_000)

import numpy as np  # noqa: E402
import pytest  # noqa: E402
from hypothesis import settings  # noqa: E402

from amc_zoo.datasets import Frames  # noqa: E402
from amc_zoo.dsp import Domain  # noqa: E402

settings.register_profile("quick", max_examples=20, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


sys.path.append(str(Path(__file__).parent))  # for `containers`


@pytest.fixture(autouse=True)
def seeded_weights():
    if "keras" in sys.modules:
        sys.modules["keras"].utils.set_random_seed(0)


@pytest.fixture(autouse=True)
def no_inference_copy(monkeypatch):
    """Converting each run to TFLite takes seconds. Fixtures of a wider scope still do it."""
    monkeypatch.setattr("amc_zoo.training.job.write_inference_copy", lambda *_: None)


@pytest.fixture
def no_compilation(monkeypatch):
    """For runs of a few steps, which do not repay compiling with XLA or optimising the graph."""
    import tensorflow as tf

    monkeypatch.setattr("amc_zoo.adaptation.base.is_xla_faster_in_training", lambda _: False)
    monkeypatch.setattr("amc_zoo.models.prediction.is_xla_faster", lambda _: False)
    tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})
    yield
    tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": False})


@pytest.fixture
def reduced_sample_counts(monkeypatch):
    """For runs of a few steps, where signal-match's own samples would take most of the time."""
    for name, value in {
        "alignment.samplers._POOL_SAMPLE_COUNT": 2**15,
        "alignment.shift_evaluation._SOURCE_SAMPLE_COUNT": 2**12,
        "alignment.search._MAX_ROUND_COUNT": 0,
    }.items():
        monkeypatch.setattr(f"amc_zoo.{name}", value)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def simulate_frames():
    """Labelled frames of a domain made from keyword arguments."""

    def simulate(count=100, classes=("BPSK", "QPSK", "2FSK"), snrs=(20,), seed=0, **conditions):
        domain, rng = Domain(classes, snrs, **conditions), np.random.default_rng(seed)
        cells = [(label, snr) for label in range(len(classes)) for snr in snrs]
        iq = np.concatenate([domain.simulate(classes[label], snr, count, rng) for label, snr in cells])
        labels, levels = np.repeat(cells, count, 0).T
        return Frames.from_arrays(iq, labels, levels, classes)

    return simulate


@pytest.fixture(scope="session")
def save_frames():
    def save_npz(path, frames):
        np.savez(path, iq=frames.signal, label=np.array(frames.classes)[frames.labels], snr=frames.snr)
        return path

    return save_npz


@pytest.fixture
def run_command(capsys):
    """Runs a command in this process, and returns its standard output."""
    from amc_zoo.cli import app

    def run(*arguments):
        capsys.readouterr()
        app(list(map(str, arguments)), standalone_mode=False)
        return capsys.readouterr().out

    return run


@pytest.fixture(scope="session")
def signal_factory():
    """Recordings made with plain NumPy, independently of the simulator under test."""

    class SignalFactory:
        @staticmethod
        def create_burst(name, symbols=400, rate=20, seed=0, index=1.0):
            rng = np.random.default_rng(seed)
            bits = rng.integers(2, size=symbols).repeat(rate)
            if name == "QPSK":
                edge = np.clip((abs(np.fft.fftfreq(symbols * rate, 1 / rate)) - 0.325) / 0.35, 0, 1)
                spectrum = np.tile(np.fft.fft(1j ** rng.integers(4, size=symbols)), rate)
                return np.fft.ifft(spectrum * np.cos(np.pi / 2 * edge)) * rate  # root-raised cosine, 0.35
            phase = np.pi * index * np.cumsum(2 * bits - 1) / rate
            return {"OOK": bits * 2**0.5, "BPSK": 2.0 * bits - 1, "2FSK": np.exp(1j * phase)}[name]

        @staticmethod
        def create_recording(length, *placements, noise=0.03, seed=0):
            """Each of `placements` is (burst, start, cycles per sample); `noise` is an RMS."""
            samples = np.random.default_rng(seed).standard_normal(2 * length, np.float32).view(np.complex64)
            samples *= noise / 2**0.5
            for burst, start, frequency in placements:
                samples[start : start + len(burst)] += burst * np.exp(2j * np.pi * frequency * np.arange(len(burst)))
            return samples

    return SignalFactory
