import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from amc_zoo import export, models
from amc_zoo.dsp.arrays import to_iq
from amc_zoo.layers import ExcessPower, FrameResampler, Tuner


@pytest.mark.parametrize(("samples_per_symbol", "frequency"), [(3, -0.2), (11, 0.37), (50, 0.01)])
def test_tuner_finds_the_carrier_and_the_symbol_rate_of_qpsk(signal_factory, samples_per_symbol, frequency):
    burst = signal_factory.create_burst("QPSK", 4096 // samples_per_symbol, samples_per_symbol)
    window = to_iq(signal_factory.create_recording(4096, (burst, 0, frequency))[None])
    actual_frequency, step, *_ = Tuner(128, 8)(ExcessPower()(window))[0].numpy()
    assert actual_frequency == pytest.approx(frequency, abs=0.06 / samples_per_symbol)
    assert samples_per_symbol / step == pytest.approx(8, rel=0.15)


def test_resampler_shifts_a_tone_and_removes_one_that_would_alias():
    tones = np.exp(2j * np.pi * np.outer([0.21, 0.35], np.arange(4096))).sum(0)
    frame = FrameResampler(128)(to_iq(tones[None]), np.array([[0.2, 10, 2000, 2000, 2000]], "f4"))[0].numpy() @ [1, 1j]
    expected = np.exp(2j * np.pi * 0.01 * (2000 + 10 * (np.arange(128) - 63.5)))
    assert frame / abs(frame).mean() == pytest.approx(expected, abs=0.03)


def test_documented_receiver_needs_only_litert_and_numpy(signal_factory, tmp_path):
    page = (Path(__file__).parents[2] / "docs/embedded.md").read_text()
    (example,) = re.findall(r"```python title=\"receiver.py\"\n(.*?)```", page, re.S)
    # A short burst, with tones that lie outside the band of 8 samples per symbol.
    burst = signal_factory.create_burst("2FSK", 200, 50, index=12)
    samples = signal_factory.create_recording(102_400, (burst, 40_000, 0.16))
    np.rint(samples.view(np.float32) * 90 + 127.5).astype(np.uint8).tofile(tmp_path / "capture.cu8")
    receiver = export.add_front_end(models.from_preset("embedded"))
    export.to_tflite(receiver, tmp_path / "receiver.tflite", samples.reshape(-1, 4096)[8:14])
    without = "import sys; sys.modules.update(dict.fromkeys(['tensorflow', 'keras', 'scipy', 'amc_zoo']))\n"
    assert subprocess.check_output([sys.executable, "-c", without + example], cwd=tmp_path) == b"2FSK\n"
