"""How many recordings `classify` names right, given a CSV with the columns `file` and `modulation` beside them.

    python tools/score_recordings.py DIRECTORY/index.csv [--model RUN]

A label of 2FSK stands for any binary FSK. Rows without a label are skipped. An optional column `symbol_rate`, in baud,
is compared with that of the main emitter.
"""

import csv
from collections import Counter
from pathlib import Path

import typer
from recording_trials import BINARY_FSK

from amc_zoo.inference import classify_recording, group_emitters, open_classifier
from amc_zoo.recordings import open_recording

_RATE_TOLERANCE, _HIGH_CONFIDENCE = 0.08, 0.9


def main(index: Path, model: str = "general") -> None:
    classifier, counts = open_classifier(model), Counter[str]()
    for row in (row for row in csv.DictReader(index.read_text().splitlines()) if row["modulation"]):
        emitters = group_emitters(list(classify_recording(open_recording(index.parent / row["file"]), classifier)))
        label, expected_rate = row["modulation"], float(row.get("symbol_rate") or 0)
        name, confidence, rate = (
            (emitters[0].modulation, emitters[0].confidence, emitters[0].symbol_rate) if emitters else (None, 0, None)
        )
        is_correct = name == label or (label == "2FSK" and name in BINARY_FSK)
        counts.update(
            recordings=1,
            correct=int(is_correct),
            confidently_wrong=int(not is_correct and confidence >= _HIGH_CONFIDENCE),
            symbol_rates=int(bool(expected_rate)),
            correct_symbol_rates=int(abs((rate or 0) - expected_rate) < _RATE_TOLERANCE * expected_rate),
        )
        print(f"{row['file']}: {label} at {expected_rate or None}; {name} ({confidence}) at {rate}")
    print(dict(counts))


if __name__ == "__main__":
    typer.run(main)
