"""The `predict` command."""

import csv
import shutil
import sys
import tempfile

from amc_zoo.cli import options
from amc_zoo.datasets import Cutting
from amc_zoo.datasets.loading import select_scored_split
from amc_zoo.inference import open_classifier
from amc_zoo.inference.frame_prediction import predict_chunks
from amc_zoo.training.inputs import InputConfig


def predict_frames(
    run: options.RunOrFile,
    data: options.Data,
    split: options.Split = None,
    snr: options.Snr = None,
    sample_format: options.SampleFormat = None,
    rate: options.Rate = None,
    match_rate: options.MatchRate = True,
    class_shares: options.ClassShares = True,
    data_dir: options.DataDir = None,
) -> None:
    """Print a CSV row for each frame: its class, the confidence, and every class's probability.

    A recording is cut into consecutive frames; use `classify` to detect its signals.
    """
    classifier = open_classifier(run, class_shares)
    names = [_escape_formula(name) for name in classifier.classes]
    cutting = Cutting(
        classifier.frame_length,
        find=False,
        sample_format=sample_format,
        rate=options.parse_rate(rate),
        uses_annotations=False,
    )
    inputs = InputConfig(cutting, data_dir)
    chunks = inputs.stream_frames(data, select_scored_split(data, split), snr)
    # Rows are buffered in a file, so that an invalid frame late in the data does not leave a partial table.
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="backslashreplace", newline="") as table:
        writer = csv.writer(table, lineterminator="\n")
        writer.writerow(["file", "frame", "modulation", "confidence", *names])
        for chunk, probabilities in predict_chunks(classifier, chunks, match_rate):
            assert chunk.position is not None
            positions = chunk.position.tolist()
            rows = zip(positions, probabilities.argmax(1), probabilities.astype(float).round(4).tolist(), strict=True)
            writer.writerows(
                [_escape_formula(chunk.name), position, names[best], row[best], *row] for position, best, row in rows
            )
        inputs.validate_usage(classifier.frame_length)
        table.seek(0)
        shutil.copyfileobj(table, sys.stdout)


def _escape_formula(name: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{name}" if name.startswith(tuple("=+-@\t\r")) else name
