"""The `evaluate` command."""

import json
from dataclasses import asdict
from typing import Annotated

from tabulate import tabulate
from typer import Option

from amc_zoo.cli import options
from amc_zoo.datasets.loading import select_scored_split
from amc_zoo.evaluation import score
from amc_zoo.inference import open_classifier
from amc_zoo.training.inputs import require_class_names


def evaluate_classifier(
    run: options.RunOrFile,
    data: options.Data,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object, with the confusion matrix.")] = False,
    split: options.Split = None,
    snr: options.Snr = None,
    find_signals: options.FindSignals = None,
    sample_format: options.SampleFormat = None,
    rate: options.Rate = None,
    classes: options.Classes = None,
    match_rate: options.MatchRate = True,
    class_shares: options.ClassShares = True,
    data_dir: options.DataDir = None,
) -> None:
    """Measure the accuracy on labelled frames: overall, by class and by SNR."""
    classifier = open_classifier(run, class_shares)
    inputs = options.create_input_config(data_dir, find_signals, sample_format, rate, classes).match_model(
        classifier.frame_length, classifier.samples_per_symbol
    )
    chunks = inputs.stream_frames(data, select_scored_split(data, split), snr)
    scores = score(classifier, map(require_class_names, chunks), match_rate)
    inputs.validate_usage(classifier.frame_length)
    if as_json:
        print(json.dumps(asdict(scores)))
        return
    print(f"accuracy {scores.accuracy:.1%} on {scores.frames:,} frames")
    for heading, table in (("class", scores.by_class), ("SNR (dB)", scores.by_snr)):
        if table:
            print(f"\n{tabulate(table.items(), (heading, 'accuracy'), floatfmt=('g', '.1%'))}")
