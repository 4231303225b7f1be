import csv
import json
from dataclasses import replace

import numpy as np
import pytest

from amc_zoo import InputError
from amc_zoo.benchmarks import compare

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


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"seeds": 0}, "seeds must"),
        ({"methods": ["x"]}, "unknown method"),
        ({"options": {"x": 1}}, "has the option x"),
        ({}, "no labels"),
    ],
)
def test_compare_rejects_invalid_input_before_training(arguments, message, simulate_frames, save_frames, tmp_path):
    frames = simulate_frames(5, frame_length=32)
    np.save(tmp_path / "target.npy", frames.signal)
    with pytest.raises(InputError, match=message):
        compare(save_frames(tmp_path / "source.npz", frames), tmp_path / "target.npy", tmp_path / "out", **arguments)
