"""Scores the presets with RadioML 2016's classes, on other people's frames and under small simulated shifts.

python tools/preset_accuracy.py FRAMES_DIRECTORY

It writes docs/results/presets.csv and preset-shifts.csv. docs/results/README.md lists the files of FRAMES_DIRECTORY.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from outside_tasks import RESULTS_PATH, list_tasks

from amc_zoo.atomic_io import write_text
from amc_zoo.datasets import Frames, SimRml2016
from amc_zoo.evaluation import score
from amc_zoo.inference import open_classifier
from amc_zoo.runs.run import PRESETS

SHIFTS: dict[str, dict[str, Any]] = {
    "no shift": {},
    "7 samples per symbol": {"samples_per_symbol": 7},
    "0.001 cycles per sample": {"carrier_offset": 0.001},
    "0.01 cycles per sample": {"carrier_offset": 0.01},
}
DIGITAL_CLASSES = ("8PSK", "BPSK", "CPFSK", "GFSK", "PAM4", "QAM16", "QAM64", "QPSK")
SNR_DB, FRAMES_PER_CLASS = 18, 250


def load_outside_frames(frames_directory: Path) -> dict[str, Frames]:
    """Return the targets that have the presets' classes, by column heading."""
    tasks = list_tasks()
    selected = {
        "RadioML from 0 dB": tasks["radioml-all"],
        "RadioML at all SNRs": replace(tasks["radioml-all"], min_snr=None),
        "USRP": tasks["usrp"],
        "MATLAB": tasks["matlab"],
    }
    arrays = {heading: task.load_splits(frames_directory)["all"] for heading, task in selected.items()}
    return {heading: Frames.from_arrays(item["iq"], item["label"], name=heading) for heading, item in arrays.items()}


def simulate_shifted_frames() -> dict[str, Frames]:
    """Return frames with the conditions of `sim_rml2016` and each of `SHIFTS`."""
    frame_sets = {}
    for heading, changes in SHIFTS.items():
        domain, rng = replace(SimRml2016.BUILDER_CONFIGS[0].domain, **changes), np.random.default_rng(0)
        signal = np.concatenate([domain.simulate(name, SNR_DB, FRAMES_PER_CLASS, rng) for name in DIGITAL_CLASSES])
        frame_sets[heading] = Frames.from_arrays(signal, np.repeat(DIGITAL_CLASSES, FRAMES_PER_CLASS))
    return frame_sets


def write_accuracies(file_name: str, presets: list[str], frame_sets: dict[str, Frames], match_rate: bool) -> None:
    """Write a row for each preset, in per cent, in descending order of the first column."""
    table = {
        preset: [100 * score(open_classifier(preset), [frames], match_rate).accuracy for frames in frame_sets.values()]
        for preset in presets
    }
    ranked = sorted(table, key=table.__getitem__, reverse=True)
    rows = [["preset", *frame_sets], *([preset, *(f"{value:.1f}" for value in table[preset])] for preset in ranked)]
    write_text(RESULTS_PATH.with_name(file_name), "".join(",".join(row) + "\n" for row in rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("frames_directory", type=Path)
    outside_frames = load_outside_frames(parser.parse_args().frames_directory)
    write_accuracies("presets.csv", [name for name in PRESETS if "rml2016" in name], outside_frames, match_rate=True)
    presets = ["symbol_net_sim_rml2016", "compact_sim_rml2016"]
    write_accuracies("preset-shifts.csv", presets, simulate_shifted_frames(), match_rate=False)


if __name__ == "__main__":
    main()
