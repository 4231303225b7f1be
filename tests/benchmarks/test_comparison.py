import csv
import json
from dataclasses import replace

import numpy as np
import pytest

from amc_zoo import InputError
from amc_zoo.adaptation import DANN, METHODS, MMDA, SourceOnly
from amc_zoo.atomic_io import write_json
from amc_zoo.benchmarks import compare
from amc_zoo.benchmarks.code_digest import compute_code_digest

BUDGET = {"epochs": 1, "steps_per_epoch": 3, "batch_size": 8, "options": {"width": 0.25, "loss_weight": 2}}


def read_rows(directory):
    return list(csv.DictReader((directory / "results.csv").read_text().splitlines()))


def test_compare_resumes_shards_and_never_trains_on_target_labels(
    run_command, simulate_frames, save_frames, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    target = simulate_frames(9, snrs=(0, 20), seed=1, frame_length=32)
    names = ["=a_b|&.npz", "relabelled.npz"]
    save_frames("source.npz", simulate_frames(20, frame_length=32))
    save_frames(names[0], target), save_frames(names[1], replace(target, labels=(target.labels + 1) % 3))

    compare("source.npz", names, "out", ["coral"], ["snr_cnn"], 2, shard=(1, 4), **BUDGET)
    (first,) = (tmp_path / "out" / "trainings").iterdir()
    modified = first.stat().st_mtime_ns
    arguments = "--method coral --model snr_cnn --seeds 2 --jobs 1 --epochs 1 --steps-per-epoch 3 --batch-size 8"
    table = run_command(
        "compare",
        "source.npz",
        *names,
        "-o",
        "out",
        *arguments.split(),
        "--set",
        "width=0.25",
        "--set",
        "loss_weight=2",
    )
    assert first.stat().st_mtime_ns == modified

    rows = read_rows(tmp_path / "out")
    accuracies = [100 * float(row["accuracy"]) for row in rows if row["target"] == "'" + names[0]]
    assert len(rows) == 4 and f"{np.mean(accuracies):.1f} ± {np.std(accuracies, ddof=1):.1f}" in table
    assert r"=a\_b\|&.npz" in table and r"=a\_b|\&.npz" in (tmp_path / "out" / "table.tex").read_text()
    assert (tmp_path / "out" / "confusion-2.png").read_bytes().startswith(b"\x89PNG")
    results = [json.loads(path.read_text())[0] for path in (tmp_path / "out" / "trainings").glob("*--0--*")]
    predicted_counts = [np.sum(result["confusion"], 0).tolist() for result in results]
    assert predicted_counts[0] == predicted_counts[1] and results[0]["confusion"] != results[1]["confusion"]

    save_frames(names[1], target[:20])
    with pytest.raises(InputError, match="checksums"):
        compare("source.npz", names, "out", ["coral"], ["snr_cnn"], 2, **BUDGET)


def create_constant_method(class_index):
    class ConstantMethod(SourceOnly):
        def fit(self, *args, **kwargs):
            kwargs["callbacks"][0].durations.append(1)
            layer = [layer for layer in self.classifier.layers if layer.trainable_weights][-1]
            kernel, bias = layer.get_weights()
            layer.set_weights([0 * kernel, np.eye(len(bias))[class_index]])

    return ConstantMethod


@pytest.fixture
def no_plots(monkeypatch):
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda _, path, **__: path.write_text("plot"))


@pytest.mark.usefixtures("no_compilation", "no_plots")
def test_compare_trains_again_when_a_name_refers_to_other_code(simulate_frames, save_frames, tmp_path, monkeypatch):
    frames = simulate_frames(6, ("BPSK", "QPSK"), frame_length=32)
    path = save_frames(tmp_path / "frames.npz", frames[:8])
    for class_index, seed_count, expected in ((0, 2, ["0.75", "0.75"]), (1, 1, ["0.25"])):
        monkeypatch.setitem(METHODS, "mine", create_constant_method(class_index))
        table = compare(path, path, tmp_path / "out", ["mine"], ["snr_cnn"], seed_count)
        assert [row["accuracy"] for row in read_rows(tmp_path / "out")] == expected
    assert "all frames" in table and "training data itself" in table and "split" not in table


def test_code_digest_is_stable_and_empty_for_built_in_code():
    definitions = create_constant_method(0), create_constant_method(1), lambda iq: iq + 1, lambda iq: iq - 1, DANN, MMDA
    digests = [compute_code_digest({"mine": definition}) for definition in definitions]
    assert len(set(digests)) == 6 and digests[0] == compute_code_digest({"mine": create_constant_method(0)})
    assert compute_code_digest({"source-only": SourceOnly, "dann": DANN}) == ""


@pytest.mark.usefixtures("no_plots")
def test_compare_keeps_earlier_rows_and_announces_reused_ones(
    simulate_frames, save_frames, tmp_path, monkeypatch, capsys
):
    def write_result(_, experiment, path):
        config = experiment.config
        row = {"role": config.method, "model": config.model, "seed": config.seed, "options": config.options}
        row |= {"accuracy": config.options.get("loss_weight", 1) / 10, "target": experiment.targets[0]}
        write_json(path, [{**row, "by_snr": {}, "confusion": [[1]], "classes": ["a"]}])

    def compare_method(method, **options):
        table = compare(path, path, tmp_path / "out", [method], seeds=1, options=options)
        return [[cell.strip() for cell in line.split("|")[1::2][:2]] for line in table.splitlines()[4:]]

    monkeypatch.setattr("amc_zoo.benchmarks.experiment.ExperimentRunner.__call__", write_result)
    path = save_frames(tmp_path / "frames.npz", simulate_frames(5, frame_length=32))
    compare_method("source-only")
    assert compare_method("coral") == [["source-only", "10.0"], ["coral", "10.0"]]
    assert compare_method("coral", loss_weight=3)[2] == ["coral (loss_weight=3)", "30.0"]
    assert "reusing" not in capsys.readouterr().err
    assert len(compare_method("source-only")) == len(read_rows(tmp_path / "out")) == 3
    assert "reusing 1 of 1 models" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"seeds": 0}, "seeds must"),
        ({"methods": ["x"]}, "unknown method"),
        ({"options": {"x": 1}}, "has the option x"),
        ({"split": "test"}, "scored on all its frames"),
        ({}, "no labels"),
    ],
)
def test_compare_rejects_invalid_input_before_training(arguments, message, simulate_frames, save_frames, tmp_path):
    frames = simulate_frames(5, frame_length=32)
    np.save(tmp_path / "target.npy", frames.signal)
    with pytest.raises(InputError, match=message):
        compare(save_frames(tmp_path / "source.npz", frames), tmp_path / "target.npy", tmp_path / "out", **arguments)
