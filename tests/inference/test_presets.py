import json

import numpy as np
import pytest

from amc_zoo import adaptation, load, models
from amc_zoo.datasets.class_lists import CLASSES_2016
from amc_zoo.dsp import Fading
from amc_zoo.evaluation import score
from amc_zoo.inference import open_classifier
from amc_zoo.runs import Run
from amc_zoo.runs.run import PRESETS
from amc_zoo.simulation.conditions import Mixture
from amc_zoo.simulation.radioml_conditions import RadiomlMixture
from amc_zoo.simulation.transmitters.devices import draw_transmission


def test_presets_fit_in_fifteen_megabytes():
    assert sum(file.stat().st_size for directory in PRESETS.values() for file in directory.iterdir()) < 15e6


@pytest.mark.parametrize("name", PRESETS)
def test_keras_and_litert_files_agree(name):
    iq = Run.open(name).calibration_frames[:16]
    assert models.from_preset(name)(iq).numpy() == pytest.approx(open_classifier(name).probabilities(iq), abs=5e-3)


def test_general_classifies_high_orders_under_other_spellings(run_command, simulate_frames, save_frames, tmp_path):
    frames = simulate_frames(
        20, ("16PSK", "32APSK", "16QAM", "32QAM", "CPFSK"), (30,), frame_length=1024, random_phase=True
    )
    assert (
        json.loads(run_command("evaluate", "general", save_frames(tmp_path / "a.npz", frames), "--json"))["accuracy"]
        > 0.9
    )


@pytest.mark.parametrize("name", [name for name in PRESETS if "rml2016" in name])
def test_radioml_presets_classify_the_simulated_set(name, simulate_frames):
    classifier = open_classifier(name)
    frames = simulate_frames(30, CLASSES_2016, (14,), fading=Fading(), fsk_index={"GFSK": 0.255})
    is_symbol_net = Run.open(name).metadata["settings"]["model"] == "symbol_net"
    assert classifier.classes == CLASSES_2016
    assert score(classifier, [frames], match_rate=False).accuracy > (0.88 if is_symbol_net else 0.55)


def test_adapting_without_outliers_does_not_read_low_logits_as_unknown_signals(
    simulate_frames, reduced_sample_counts, no_compilation
):
    classifier = models.from_preset("tiny_sim_rml2016")
    classifier.get_layer("logits").bias.assign_sub(np.full(len(CLASSES_2016), 30, np.float32))
    frames = simulate_frames(30, CLASSES_2016, (14,), fading=Fading(), fsk_index={"GFSK": 0.255})
    method = adaptation.SignalMatch(classifier, **adaptation.SignalMatch.get_preset_options(frames))
    method.fit(frames, target=frames.unlabelled(), epochs=1, steps_per_epoch=10, verbose=0)
    findings = method.findings(frames)
    assert findings["unknown_fraction"] == 0 and sum(findings["class_shares"].values()) == pytest.approx(1)
    assert findings["estimated_accuracy"] == pytest.approx(score(method.predictor, [frames]).accuracy, abs=0.2)


def test_radioml_mixture_gives_qam64_the_power_of_its_integer_grid(rng):
    mixture = RadiomlMixture(["QPSK", "QAM64"], [10], generator_fraction=1)
    spectra = [abs(np.fft.fft(mixture.simulate(name, 500, rng) * np.hanning(128))) ** 2 for name in mixture.classes]
    qpsk, qam64 = (np.median(spectrum[:, 32:96].mean(1) / spectrum.mean(1)) for spectrum in spectra)
    assert [qpsk, qam64] == pytest.approx([1 / 11, 1 / 421], rel=0.2)


def test_mixture_snr_is_within_the_signals_band(rng, monkeypatch):
    sent = draw_transmission("QPSK", 64, 1089, 8, np.random.default_rng(3))
    monkeypatch.setattr("amc_zoo.simulation.conditions.draw_transmission", lambda *_: sent._replace(pulse=None))
    mixture = Mixture(["QPSK"], 1024, snrs=[10], faded=0, clipped=0, filtered=0)
    spectra = [np.abs(np.fft.fft(mixture.simulate("QPSK", 64, rng) * np.hanning(1024))) ** 2 for _ in range(9)]
    fractions = [spectrum[:, 400:624].mean() / spectrum.mean() for spectrum in spectra]
    noise = np.median(fractions) / (1 - np.median(fractions))
    assert noise * sent.bandwidth == pytest.approx(0.1, rel=0.25)


def test_adapt_changes_a_presets_weights_and_keeps_its_predictions(
    run_command, signal_factory, tmp_path, reduced_sample_counts, no_compilation
):
    for seed, name in enumerate(("OOK", "QPSK", "2FSK")):
        signal_factory.create_recording(
            60_000, (signal_factory.create_burst(name, 800, 25, seed, 2), 20_000, 0.2), noise=0.3
        ).tofile(tmp_path / f"{name}.cf32")
    signal_factory.create_recording(60_000).tofile(tmp_path / "none.cf32")
    files = sorted(tmp_path.iterdir())
    run_command("adapt", "embedded", tmp_path, "-o", tmp_path / ".run", "--steps-per-epoch", 4)
    lines = run_command("classify", *files, "--model", tmp_path / ".run", "--json").splitlines()
    assert [json.loads(line)["modulation"] for line in lines] == ["2FSK", "OOK", "QPSK", None]
    assert Run.open(tmp_path / ".run").mixture == Run.open("embedded").mixture
    before, after = (load(run).get_layer("logits").get_weights()[0] for run in ("embedded", tmp_path / ".run"))
    assert 1e-4 < np.abs(after - before).max() < 0.1
