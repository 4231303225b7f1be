"""Arguments and options that several commands take."""

import contextlib
import json
import math
import os
import re
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from amc_zoo.datasets import Cutting
from amc_zoo.errors import InputError
from amc_zoo.training.inputs import InputConfig

_DATA_HELP = "a TFDS name, a file or a directory"

Data = Annotated[str, Argument(metavar="DATA", help=f"The frames: {_DATA_HELP}.")]
Source = Annotated[str, Argument(metavar="SOURCE", help=f"The labelled frames: {_DATA_HELP}.")]
SourceOrPreset = Annotated[str, Argument(metavar="SOURCE", help=f"A preset, or the labelled frames: {_DATA_HELP}.")]
Targets = Annotated[
    list[str],
    Argument(metavar="TARGET...", help="Your receiver's frames. Any labels are used only to score the result."),
]
RunOrFile = Annotated[Path, Argument(metavar="RUN", help="A run directory, a preset or an exported .tflite file.")]
OutputDirectory = Annotated[
    Path, Option("--output", "-o", metavar="DIR", help="Write to this directory, or resume from it.")
]
MethodName = Annotated[str, Option("--method", help="Use this method of `amc-zoo list`.")]
ModelName = Annotated[
    str | None,
    Option(
        "--model",
        help="Train this architecture of `amc-zoo list` from random weights, or start from `base`.  [default: base]",
    ),
]
Seed = Annotated[int, Option(help="Seed the weights and the batches with this number.")]
Epochs = Annotated[int | None, Option(help="Train for this many epochs.  [default: 10]")]
Steps = Annotated[
    int | None, Option("--steps-per-epoch", help="Take this many steps per epoch.  [default: the method's]")
]
BatchSize = Annotated[
    int | None, Option(help="Use this many frames per step; adversarial methods use as many per domain.")
]
Settings = Annotated[
    list[str] | None,
    Option(
        "--set", metavar="NAME=VALUE", help="Set an option of the method or the architecture; they are listed below."
    ),
]
PaperRecipe = Annotated[
    bool, Option("--paper-recipe", help="Default to the multimodal paper's network and budget, which takes hours.")
]
FrameLength = Annotated[int | None, Option(help="Cut recordings into frames of this many samples.  [default: 128]")]
FindSignals = Annotated[
    bool | None,
    Option(help="Detect, centre and resample recordings' signals.  [default: unless they are one continuous channel]"),
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace existing output.")]
DataDir = Annotated[
    str | None, Option(help="Keep TFDS sets in this directory.  [default: $TFDS_DATA_DIR or ~/tensorflow_datasets]")
]
Snr = Annotated[str | None, Option(metavar="DB|LOW:HIGH", help="Use only the frames at these SNRs.")]
SampleFormat = Annotated[
    str | None,
    Option("--format", help="Read recordings as cu8, cs8, cu16, cs16, cf32 or cf64.  [default: by extension]"),
]
Rate = Annotated[
    str | None, Option(help="Set the sample rate of recordings, such as 2.4M.  [default: by header or name]")
]
Classes = Annotated[
    str | None,
    Option(metavar="NAME,...", help="Name integer or one-hot labels, in order from 0, or as 1=NAME,... from 1."),
]
MatchRate = Annotated[bool, Option(help="Resample or reject frames whose samples per symbol differ from the model's.")]
Split = Annotated[str | None, Option(help="Read this split of a TFDS set.  [default: test]")]
ClassShares = Annotated[bool, Option(help="Weight the classes by the priors that were estimated on the target.")]
Jobs = Annotated[int | None, Option(min=1, help="Train this many models at once.  [default: one per core, up to 8]")]
Shard = Annotated[str, Option(metavar="K/N", help="Run only the Kth of N shards. Shards may share DIR.")]
ScoredSplit = Annotated[
    str, Option("--split", help="Score TFDS sets on this split. Use validation during development.")
]


def select_job_count(jobs: int | None) -> int:
    """Return `jobs`, or by default one per core, up to 8."""
    return jobs or min(os.process_cpu_count() or 1, 8)


def parse_shard(text: str) -> tuple[int, int]:
    """Parse K/N."""
    parts = re.fullmatch(r"(\d+)/(\d+)", text.replace(" ", ""))
    if not parts or not 1 <= int(parts[1]) <= int(parts[2]):
        raise InputError(f"--shard takes K/N with K from 1 to N; got {text!r}")
    return int(parts[1]), int(parts[2])


def parse_settings(settings: list[str] | None) -> dict[str, Any]:
    """Parse the values of `--set`.

    >>> parse_settings(["width=0.5", "match-rate=False", "views=iq,spectrum"])
    {'width': 0.5, 'match_rate': False, 'views': ['iq', 'spectrum']}
    """
    options: dict[str, Any] = {}
    for setting in settings or ():
        name, equals, text = (part.strip() for part in setting.partition("="))
        if not (name and equals and text):
            raise InputError(f"--set takes NAME=VALUE; got {setting!r}")
        name = name.replace("-", "_")
        options[name] = [word.strip() for word in text.split(",")]
        with contextlib.suppress(ValueError):
            options[name] = json.loads(text.lower())
        if name != "views" and not isinstance(options[name], int | float):
            raise InputError(f"{name} takes a number, true or false; got {text!r}")
    return options


def parse_rate(text: str | None) -> float | None:
    """Parse a sample rate with an optional SI prefix and unit.

    >>> parse_rate("2.4M"), parse_rate("250 kS/s"), parse_rate("1e6"), parse_rate("2,400,000")
    (2400000.0, 250000.0, 1000000.0, 2400000.0)
    """
    if text is None:
        return None
    return parse_quantity(text, "--rate", "samples per second, such as 250k or 2.4M", "hz|sps|s/s", is_signed=False)


def parse_frequency(text: str | None) -> float | None:
    """Parse a centre frequency with an optional SI prefix and unit.

    >>> parse_frequency("433.92 MHz"), parse_frequency("1.09G")
    (433920000.0, 1090000000.0)
    """
    if text is None:
        return None
    meaning = "a positive frequency in Hz, such as 433.92M"
    if not (frequency := parse_quantity(text, "--frequency", meaning, "hz", is_signed=False)):
        raise InputError(f"--frequency takes {meaning}; got {text!r}")
    return frequency


def parse_quantity(text: str, option: str, meaning: str, units: str, is_signed: bool = True) -> float:
    """Parse a number with an optional SI prefix and one of `units`. For seconds, the prefix m is milli.

    >>> parse_quantity("-12.5 kHz", "", "", "hz"), parse_quantity("250ms", "", "", "s")
    (-12500.0, 0.25)
    """
    factors = {"": 1, "m": 1e-3, "u": 1e-6, "µ": 1e-6} if units == "s" else {"": 1, "k": 1e3, "m": 1e6, "g": 1e9}
    plain = re.sub(r"[\s_]|,(?=\d{3}(?![\dkmg]))", "", text.lower()).replace("−", "-")
    number = r"[-+]?" * is_signed + r"\d*\.?\d+(?:e[-+]?\d{1,2})?"
    if not (parts := re.fullmatch(rf"({number})([{''.join(factors)}]?)(?:{units})?", plain)):
        raise InputError(f"{option} takes {meaning}; got {text!r}")
    return float(f"{float(parts[1]) * factors[parts[2]]:.14g}")


def parse_interval(text: str | None, option: str, meaning: str, units: str) -> tuple[float, float] | None:
    """Parse LOW:HIGH. An omitted time is the start or the end.

    >>> parse_interval("433.9M:434M", "", "", "hz"), parse_interval(":2", "", "", "s")
    ((433900000.0, 434000000.0), (0.0, 2.0))
    """
    if text is None:
        return None
    if len(parts := text.split(":")) != 2:
        raise InputError(f"{option} takes {meaning}; got {text!r}")
    low, high = (
        default if units == "s" and not part.strip() else parse_quantity(part, option, meaning, units)
        for part, default in zip(parts, (0.0, math.inf), strict=True)
    )
    return low, high


def parse_classes(text: str | None) -> tuple[tuple[str, ...], int | None]:
    """Parse the names of `--classes`, and the first one's label if it is given.

    >>> parse_classes("BPSK, QPSK"), parse_classes("1=BPSK,2=QPSK,OOK")
    ((('BPSK', 'QPSK'), None), (('BPSK', 'QPSK', 'OOK'), 1))
    """
    names, first_labels = [], set()
    for index, item in enumerate([] if text is None else text.split(",")):
        if numbered := re.fullmatch(r"\s*(\d+)\s*=(.*)", item):
            first_labels.add(int(numbered[1]) - index)
        names.append((numbered[2] if numbered else item).strip())
    if "" in names or len(first_labels) > 1:
        raise InputError(f"--classes takes names in label order, separated by commas; got {text!r}")
    return tuple(names), next(iter(first_labels), None)


def create_input_config(
    data_dir: str | None,
    find_signals: bool | None,
    sample_format: str | None,
    rate: str | None,
    classes: str | None,
    frame_length: int | None = None,
) -> InputConfig:
    """Combine the options that control how data is read."""
    names, first_label = parse_classes(classes)
    length = Cutting.length if frame_length is None else frame_length
    cutting = Cutting(
        length,
        find=find_signals,
        sample_format=sample_format,
        rate=parse_rate(rate),
        classes=names,
        first_label=first_label,
    )
    return InputConfig(cutting, data_dir, frame_length)
