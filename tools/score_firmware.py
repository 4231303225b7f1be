"""How many cu8 recordings a host build of the firmware classifies as `classify` does, by its longest burst.

    python tools/score_firmware.py DIRECTORY/receiver RECORDING... [--index index.csv]

With `--index`, the expected class is that file's `modulation`, as in `score_recordings.py`. The binary FSKs count as
one class, except in `same_name`.
"""

import csv
import json
import subprocess
from collections import Counter
from pathlib import Path

import typer
from recording_trials import BINARY_FSK

from amc_zoo.inference import classify_recording, group_emitters, open_classifier
from amc_zoo.recordings import open_recording


def main(program: Path, recordings: list[Path], index: Path | None = None) -> None:
    classifier, counts = open_classifier("general"), Counter[str]()
    rows = csv.DictReader(index.read_text().splitlines() if index else [])
    labels = {row["file"]: row["modulation"] for row in rows}
    for path in recordings:
        if index:
            expected = labels[path.name]
        else:
            emitters = group_emitters(list(classify_recording(open_recording(path), classifier)))
            expected = emitters[0].modulation if emitters else None
        output = subprocess.check_output([program.resolve()], input=path.read_bytes())
        bursts = [json.loads(line) for line in output.splitlines()]
        actual = max(bursts, key=lambda burst: burst["length"])["modulation"] if bursts else None
        is_correct = actual == expected or {actual, expected} <= BINARY_FSK
        counts.update(recordings=1, correct=int(is_correct), same_name=int(actual == expected))
        print(f"{path}: {expected}; {actual}, of {[burst['modulation'] for burst in bursts]}")
    print(dict(counts))


if __name__ == "__main__":
    typer.run(main)
