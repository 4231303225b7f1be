"""How well each label-free score picks a trial: the same random trials on several tasks, judged by true accuracy.

    python tools/compare_scores.py trials.csv

Target labels come from validation splits, and only after every score has been taken. It resumes.
"""

import csv
from pathlib import Path

import keras
import keras_tuner
import numpy as np
import typer
from tabulate import tabulate

from amc_zoo.datasets import load_frames
from amc_zoo.evaluation import score
from amc_zoo.tuning import AdaptationHyperModel
from amc_zoo.tuning.scores import SCORES, ScoringData

TASKS = [
    *((f"mmda_dataset_a/D{s}", f"mmda_dataset_a/D{t}") for s, t in ((1, 11), (11, 3), (9, 5))),
    *(("mmda_dataset_b/Ds8", f"mmda_dataset_b/Ds4_{k}") for k in (2, 3, 6)),
]
COLUMNS = ("target", "trial", "accuracy", *SCORES)


def run_trial(source_name: str, target_name: str, trial: int, steps: int) -> list[object]:
    keras.backend.clear_session()
    source, target = load_frames(source_name), load_frames(target_name).unlabelled()
    hypermodel, hp = AdaptationHyperModel(source.classes, architectures=["compact"]), keras_tuner.HyperParameters()
    hypermodel.create_config(hp)
    rng = np.random.default_rng([trial, *target_name.encode()])
    hp.values = {each.name: each.prob_to_value(rng.random()) for each in hp.space}
    model = hypermodel.build(hp)
    model.fit(source, target=target, epochs=1, steps_per_epoch=steps, verbose=0)
    scoring_data = ScoringData(load_frames(source_name, "validation"), target)
    scores = [compute_score(model.predictor, scoring_data) for compute_score in SCORES.values()]
    accuracy = score(model.predictor, [load_frames(target_name, "validation")]).accuracy
    return [target_name, trial, *np.round([accuracy, *scores], 4)]


def main(path: Path, trials: int = 5, steps: int = 600) -> None:
    if not path.exists():
        path.write_text(",".join(COLUMNS) + "\n")
    finished = {(row["target"], int(row["trial"])) for row in csv.DictReader(path.read_text().splitlines())}
    for source, target in TASKS:
        for trial in range(trials):
            if (target, trial) not in finished:
                row = run_trial(source, target, trial, steps)
                with path.open("a", newline="") as file:
                    csv.writer(file, lineterminator="\n").writerow(row)

    rows = list(csv.DictReader(path.read_text().splitlines()))
    by_task = [
        np.array([[row[key] for key in COLUMNS[2:]] for row in rows if row["target"] == t], float) for _, t in TASKS
    ]
    lost = {
        name: [task[:, 0].max() - task[task[:, n].argmax(), 0] for task in by_task] for n, name in enumerate(SCORES, 1)
    }
    lost["a trial at random"] = [task[:, 0].max() - task[:, 0].mean() for task in by_task]
    headings = ["score", *("→".join(name.partition("/")[2] for name in task) for task in TASKS), "mean"]
    print(tabulate([[name, *(100 * np.append(v, np.mean(v)))] for name, v in lost.items()], headings, "pipe", ".1f"))


if __name__ == "__main__":
    typer.run(main)
