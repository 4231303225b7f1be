import csv
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from amc_zoo import InputError
from amc_zoo.adaptation import METHODS
from amc_zoo.atomic_io import read_json
from amc_zoo.benchmarks import SUITES
from amc_zoo.benchmarks.experiment import get_reset_method
from amc_zoo.benchmarks.runner import run_suite
from amc_zoo.benchmarks.shifted_domain import SHIFTS, ShiftedDomain
from amc_zoo.benchmarks.suites.dataset_a import get_task_kind
from amc_zoo.datasets import register
from amc_zoo.datasets.class_lists import CLASSES_2018
from amc_zoo.dsp import Domain
from amc_zoo.training.config import TrainingConfig
from amc_zoo.training.job import build_method, fit_method


def test_dataset_a_has_the_papers_tasks_and_quick_has_one_of_each_kind():
    full, quick = (
        Counter(get_task_kind(*task) for task in SUITES["dataset-a"](TrainingConfig(), q).list_tasks())
        for q in (False, True)
    )
    assert full == {"DT110": 12, "DT101": 12, "DT100": 12, "DT011": 24, "DT010": 24, "DT001": 24, "DT000": 24}
    assert quick == dict.fromkeys(full, 1)


@pytest.mark.parametrize("name", SUITES)
def test_render_results_reports_each_roles_own_accuracy(name, tmp_path):
    suite = SUITES[name](TrainingConfig(SUITES[name].default_method, SUITES[name].default_models[0]))
    experiments = suite.create_experiments()
    assert len({experiment.name for experiment in experiments}) == len(experiments)
    shared = {"by_snr": {"10": 0.5}, "by_class": dict.fromkeys(CLASSES_2018, 0.5), "classes": ["a"], "confusion": [[1]]}
    shared |= {"options": {"learning_rate": 0.5}, "learning_curve": [0.5] * 10}
    roles = dict.fromkeys(experiment.role for experiment in experiments)
    accuracies = {role: 0.117 + 0.01 * index for index, role in enumerate(roles)}
    rows = [
        {
            "role": experiment.role,
            "model": experiment.config.model,
            "source": experiment.source,
            "target": target,
            "seed": experiment.config.seed,
            **shared,
        }
        | {"accuracy": accuracies[experiment.role], "parameters": 1, "frames_per_second": 1}
        for experiment in experiments
        for target in experiment.targets
    ]
    text = suite.render_results(rows)[0]
    assert "11.7" in suite.render_results(rows[:1])[0]
    for role, accuracy in accuracies.items():
        assert f"{100 * accuracy:.1f}" in text
        for line in text.splitlines():
            if line.startswith(f"| {role}  "):
                assert f"{100 * accuracy:.1f}" in line


def test_reset_method_trains_like_a_new_one(simulate_frames):
    config = TrainingConfig("wmmda", "snr_cnn", batch_size=8, epochs=1, steps_per_epoch=10)
    source, other = (simulate_frames(10, frame_length=32, seed=seed) for seed in (0, 1))
    new, used = build_method(config, source.classes, 32), get_reset_method(replace(config, seed=5), other)
    fit_method(config, used, other, source)
    assert get_reset_method(config, source) is used
    for method in (new, used):
        fit_method(config, method, source, other)
    assert all(np.array_equal(a, b) for a, b in zip(new.get_weights(), used.get_weights(), strict=True))


def test_run_suite_combines_shards_and_keeps_finished_experiments(tmp_path):
    names = [register(f"bench{sps}", Domain(["BPSK", "2FSK"], [20], sps, 32), (50, 0, 50)) for sps in (8, 4)]

    class Pair(SUITES["ablation"]):
        create_model_experiments = SUITES["dataset-a"].create_model_experiments

        def list_tasks(self):
            return [tuple(names)]

    def create_suite(seed=0):
        return Pair(TrainingConfig("dann", seed=seed, epochs=1, steps_per_epoch=60, batch_size=16), model="snr_cnn")

    assert run_suite(create_suite(), tmp_path, shard=(2, 2)).startswith("1 of 3")
    (first,) = tmp_path.glob("trainings/*.json")
    finished = first.stat().st_mtime_ns
    assert run_suite(create_suite(), tmp_path, jobs=2).startswith("3 of 3")
    assert first.stat().st_mtime_ns == finished
    rows = {row["role"]: float(row["accuracy"]) for row in csv.DictReader((tmp_path / "results.csv").open())}
    assert list(rows) == ["target labels", "source-only", "dann"] and rows["target labels"] > 0.9
    with pytest.raises(InputError, match="different seed"):
        run_suite(create_suite(1), tmp_path)


def test_architectures_suite_selects_the_rate_on_validation_and_records_the_model(tmp_path, monkeypatch):
    name = register("sweep", Domain(["BPSK", "2FSK"], [20], 8, 32), (50, 20, 30))
    monkeypatch.setattr(SUITES["architectures"], "list_tasks", lambda _: [(name, name)])
    monkeypatch.setattr("amc_zoo.benchmarks.suites.architectures._LEARNING_RATES", (1e-9, 0.01))
    config = TrainingConfig(epochs=2, steps_per_epoch=40, batch_size=16)
    run_suite(SUITES["architectures"](config, model="snr_cnn"), tmp_path)
    assert [read_json(path)[0]["frames"] for path in tmp_path.glob("trainings/trial*")] == [40, 40]
    (model_path,) = tmp_path.glob("trainings/*.keras")
    (row,) = read_json(model_path.with_suffix(".json"))
    assert (row["options"], row["frames"], len(row["learning_curve"])) == ({"learning_rate": 0.01}, 60, 2)
    assert row["learning_curve"][-1] > 0.9


def test_methods_suite_gives_each_method_three_seeds_and_tunes_on_other_tasks():
    suite = SUITES["methods"](TrainingConfig("source-only", "tiny"))
    experiments = suite.create_experiments()
    counts = Counter(item.role for item in experiments for _ in item.targets)
    assert counts == dict.fromkeys(METHODS.keys() - {"supervised"}, 3 * (4 + 13))
    for experiment in experiments:
        tuning_tasks = [(trial.source, *trial.targets) for trial in experiment.trials]
        assert len(tuning_tasks) == (0 if experiment.role == "adabn" else 6)
        assert not set(tuning_tasks) & set(suite.list_tasks())


@pytest.mark.parametrize("name", SHIFTS)
def test_each_shift_changes_the_frames(name):
    plain, shifted = (
        ShiftedDomain(["QPSK"], [60], shift_names=names).simulate("QPSK", 60, 50, np.random.default_rng(0))
        for names in ((), (name,))
    )
    assert shifted.shape == (50, 128) and 0.05 < np.abs(np.vecdot(plain, shifted)).mean() / 128 < 0.998
