"""Every option of every command either changes the result or is rejected.

A case is a command line with one option in brackets, and runs with and without it. Training, conversion and data set
generation are replaced by functions that record their arguments.
"""

import json
import re
import shutil
import zlib
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from typer.main import get_command

from amc_zoo import InputError
from amc_zoo.cli import COMMANDS, app

TRAIN, PRESET = "train frames.npz -o out", "tiny_sim_rml2016"
ADAPT, TUNE, COMPARE = (f"{name} frames.npz frames.npz -o out" for name in ("adapt", "tune", "compare"))
BENCHMARK, CLASSIFY = "benchmark dataset-b -o out", "classify burst.cf32 --model embedded"
EVALUATE, PREDICT = (f"{name} {PRESET} frames.npz" for name in ("evaluate", "predict"))
ENROL = "enrol devices -o out.json"
READERS = TRAIN, ADAPT, TUNE, COMPARE, EVALUATE


def create_cases(commands, *options, data="frames.npz"):
    return [f"{command.replace('frames.npz', data)} [{option}]" for command in commands for option in options]


EFFECTIVE = [
    *create_cases([TRAIN, ADAPT, TUNE, COMPARE, BENCHMARK], "--method dann", "--model tiny", "--epochs 2"),
    *create_cases([TRAIN, ADAPT, TUNE, COMPARE, BENCHMARK], "--steps-per-epoch 2"),
    *create_cases([TRAIN, ADAPT, COMPARE, BENCHMARK], "--batch-size 2", "--set width=2"),
    *create_cases([TRAIN, ADAPT, TUNE, BENCHMARK], "--seed 1"),
    *create_cases([TRAIN, ADAPT, TUNE, COMPARE], "--frame-length 64", data="recordings"),
    *create_cases([*READERS, PREDICT], "--format cs16", data="recordings"),
    *create_cases(READERS, "--find-signals", data="recordings"),
    *create_cases(READERS, "--classes QPSK,BPSK", data="integers.npz"),
    *create_cases([*READERS, PREDICT, BENCHMARK], "--data-dir other", data="a/b"),
    *create_cases([COMPARE, EVALUATE, PREDICT, BENCHMARK], "--split validation", data="a/b"),
    *create_cases([TRAIN, EVALUATE, PREDICT], "--snr 20"),
    *create_cases([ADAPT, TUNE], "--source-snr 20", "--target-snr 20"),
    *create_cases([command.replace("out", "existing") for command in (TRAIN, ADAPT, TUNE)], "--overwrite"),
    *create_cases([COMPARE, BENCHMARK], "--overwrite", "--jobs 99", "--shard 1/2"),
    *create_cases([EVALUATE, PREDICT], "--no-match-rate", data="oversampled.npz"),
    *create_cases([TRAIN], f"--from {PRESET}", "--open-set"),
    *create_cases([ADAPT], "--labelled-target frames.npz", "--open-set", "--paper-recipe"),
    *create_cases([TUNE], "--trials 2", "--tuner random", "--score confidence"),
    *create_cases([TUNE], "--max-parameters 9", "--max-latency 9"),
    *create_cases([COMPARE], "--seeds 1"),
    *create_cases([BENCHMARK], "--quick", "--frame-length 64"),
    *create_cases(["benchmark table-12 -o out"], "--paper-recipe"),
    *create_cases([EVALUATE, CLASSIFY], "--json"),
    *create_cases([CLASSIFY], "--format cs16", "--rate 1M", "--band 0.1:0.3", "--time 0:12000", "--symbol-rate 0.1"),
    *create_cases([CLASSIFY], "--min-snr 99", "--min-confidence 1", "--annotate", "--extract out", "--plot out.png"),
    *create_cases([f"{CLASSIFY} --json"], "--frequency 433.92M"),
    *create_cases([f"{CLASSIFY} --rate 1M"], "--devices devices.json"),
    *create_cases([f"{ENROL} --rate 1M"], "--format cs16"),
    *create_cases([ENROL], "--rate 1M"),
    *create_cases(["enrol devices --rate 1M -o existing.png"], "--overwrite"),
    *create_cases([f"{CLASSIFY} --plot existing.png"], "--overwrite"),
    *create_cases(["classify burst.cf32"], "--model embedded"),
    *create_cases([f"export {PRESET} -o out"], "--format tflite-int8", "--overwrite", "--no-class-shares"),
    *create_cases([f"export {PRESET} -o out"], "--front-end"),
    *create_cases([f"export {PRESET} -o out --format firmware"], "--rate 1M"),
    *create_cases(["prepare rml2016_10a/all"], "--snr 10", "--manual-dir other", "--data-dir other"),
]
REJECTED = [
    *create_cases([*READERS, PREDICT], "--format cs16", "--rate 1M"),
    *create_cases(READERS, "--find-signals", "--classes A,B"),
    *create_cases([TRAIN, ADAPT, TUNE, COMPARE], "--frame-length 64"),
    *create_cases([f"train recordings -o out --from {PRESET}"], "--frame-length 64"),
    *create_cases([COMPARE, EVALUATE, PREDICT], "--split test"),
    *create_cases([f"adapt {PRESET} frames.npz -o out --method tent"], "--set source_steps=5", "--model tiny"),
    *create_cases([f"{ADAPT} --method adabn"], "--set learning_rate=0.1"),
    *create_cases([ADAPT], "--set learning_rate=0", "--set randomise=0.5", "--set width=true", "--set width=1e999"),
    *create_cases([f"{ADAPT} --method dann"], "--set head_units=2.5"),
    *create_cases(["benchmark architectures -o out"], "--method dann", "--set self_training=0.1"),
    *create_cases(["benchmark table-8 -o out"], "--set views=iq"),
    *create_cases([f"export {PRESET} -o out --format c"], "--rate 1M", "--front-end"),
    *create_cases(["prepare sim_rml2016/snr_10"], "--snr 10", "--manual-dir other"),
    *create_cases(
        [
            "evaluate model.tflite frames.npz",
            "predict model.tflite frames.npz",
            "classify burst.cf32 --model model.tflite",
        ],
        "--no-class-shares",
    ),
]


class ArgumentsRecorded(Exception):
    """Ends a command, with the arguments that its expensive step would have got."""


@pytest.fixture(scope="module")
def input_directory(tmp_path_factory, simulate_frames, save_frames, signal_factory):
    directory, classes = tmp_path_factory.mktemp("inputs"), ("BPSK", "QPSK")
    frames = simulate_frames(5, classes, (10, 20))
    save_frames(directory / "frames.npz", frames)
    save_frames(directory / "oversampled.npz", simulate_frames(100, classes, samples_per_symbol=4))
    np.savez(directory / "integers.npz", iq=frames.iq, label=frames.labels)
    for name in classes:
        (directory / "recordings" / name).mkdir(parents=True)
        burst = signal_factory.create_burst(name, 300, 8)
        samples = signal_factory.create_recording(len(burst), (burst, 0, 0))
        samples.tofile(directory / "recordings" / name / "a.cf32")
    burst = signal_factory.create_burst("QPSK")
    signal_factory.create_recording(30_000, (burst, 9000, 0.2), noise=0.5).tofile(directory / "burst.cf32")
    (directory / "devices/modem").mkdir(parents=True)
    shutil.copy(directory / "burst.cf32", directory / "devices/modem")
    signature = {"modulations": ["PSK"], "symbol_rate": [50_000, 50_000]}
    (directory / "devices.json").write_text(json.dumps({"format_version": 1, "devices": {"modem": [signature]}}))
    for suffix in ("tflite", "json"):
        shutil.copy(Path(__file__).parents[2] / f"amc_zoo/presets/embedded/model.{suffix}", directory)
    (directory / "existing").mkdir()
    for name in ("existing/report.html", "existing.png"):
        (directory / name).write_text("a user's file")
    return directory


@pytest.fixture
def get_outcome(input_directory, run_command, simulate_frames, tmp_path, monkeypatch):
    """Returns a function from a command line to its output and new files, its recorded arguments, or its error."""

    def record_arguments(*arguments):
        raise ArgumentsRecorded(repr(arguments))

    def describe_frames(*frame_sets):
        return [frames and (frames.checksum, frames.classes, frames.length) for frames in frame_sets]

    def record_suite(suite, directory, jobs, shard, split, data_dir, overwrite):
        settings = suite.describe_data(data_dir), suite.frame_length, suite.paper_recipe
        record_arguments(suite.create_experiments(), settings, jobs, shard, split, data_dir, overwrite)

    def read_split(builder, split):
        yield simulate_frames(5, ("BPSK", "QPSK"), (-10,), seed=zlib.crc32(f"{builder.data_dir} {split}".encode()))

    replacements = {
        "training.job.TrainingJob.run": lambda job, _: record_arguments(job.config, describe_frames(*job.data[:3])),
        "tuning.search.run_search": lambda source, target, *rest: record_arguments(
            describe_frames(source, target), rest
        ),
        "benchmarks.runner.run_suite": record_suite,
        "benchmarks.comparison.run_suite": record_suite,
        "datasets.builders.base.prepare_builder": lambda *arguments: SimpleNamespace(data_dir=repr(arguments)),
        "datasets.builders.base.read_split": read_split,
        "models.classifier.load_classifier": lambda *arguments: arguments,
        "export.to_tflite": record_arguments,
        "export.to_firmware": record_arguments,
        "export.add_front_end": lambda *arguments: arguments,
    }
    for name, replacement in replacements.items():
        monkeypatch.setattr(f"amc_zoo.{name}", replacement)
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda _, path, **__: Path(path).write_text("plot"))
    monkeypatch.chdir(shutil.copytree(input_directory, tmp_path / "inputs"))

    def run(line):
        try:
            return run_command(*line.split()), sorted(map(str, Path().iterdir()))
        except ArgumentsRecorded as recorded:
            return recorded.args
        except InputError as error:
            return error

    return run


def split_case(case):
    return case.removesuffix("]").split(" [")


@pytest.mark.parametrize("case", EFFECTIVE)
def test_option_changes_the_result(case, get_outcome):
    command, option = split_case(case)
    without_option, with_option = get_outcome(command), get_outcome(f"{command} {option}")
    assert not isinstance(with_option, InputError)
    assert with_option != without_option
    if isinstance(without_option, InputError):
        assert option.split()[0] in str(without_option)


@pytest.mark.parametrize("case", REJECTED)
def test_option_without_effect_is_rejected_by_name(case, get_outcome):
    command, option = split_case(case)
    error = get_outcome(f"{command} {option}")
    assert isinstance(error, InputError)
    assert re.match(r"(?:--set )?([\w-]+)", option)[1] in str(error)


@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_has_a_case_and_help(name, run_command):
    covered = {split_case(case)[1].split()[0] for case in EFFECTIVE + REJECTED if case.split()[0] == name}
    text = run_command(name, "--help")
    for parameter in get_command(app).commands[name].params:
        if parameter.param_type_name == "option":
            assert parameter.help and parameter.opts[0] in text
            assert parameter.required or covered & {*parameter.opts, *parameter.secondary_opts}, parameter.opts


def test_compare_help_lists_the_settings_of_each_method(run_command):
    text = run_command("compare", "--method", "mcd", "--method=mcc", "--help")
    assert "backbone_steps" in text and "temperature" in text
