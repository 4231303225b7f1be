"""The `amc-zoo` command. Each command imports TensorFlow only once its arguments have been checked."""

import gc
import inspect
import io
import logging
import os
import sys
import warnings
from collections.abc import Callable

import typer

from amc_zoo.cli import (
    adapt,
    benchmark,
    classify,
    compare,
    enrol,
    evaluate,
    export,
    listing,
    predict,
    prepare,
    train,
    tune,
)
from amc_zoo.cli.settings_help import SettingsCommand
from amc_zoo.errors import InputError, format_error, is_storage_error

_TRAINING_MODULES = ("tensorflow", "keras", "keras_tuner", "tensorflow_datasets")
app = typer.Typer(
    help="Automatic modulation classification that keeps working when the radio conditions change.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
COMMANDS: dict[str, Callable[..., None]] = {
    "classify": classify.classify_recordings,
    "enrol": enrol.enrol_devices,
    "adapt": adapt.adapt_classifier,
    "train": train.train_classifier,
    "evaluate": evaluate.evaluate_classifier,
    "predict": predict.predict_frames,
    "export": export.export_classifier,
    "tune": tune.tune_settings,
    "compare": compare.compare_methods,
    "benchmark": benchmark.run_benchmark,
    "prepare": prepare.prepare_data_sets,
    "list": listing.list_registries,
}
for name, command in COMMANDS.items():
    command_class = SettingsCommand if "settings" in inspect.signature(command).parameters else None
    # Without `short_help`, the list of commands truncates each sentence to one line.
    app.command(name, cls=command_class, short_help=(command.__doc__ or "").partition("\n")[0])(command)


def silence_libraries() -> None:
    """Discard libraries' logs. TensorFlow's C++ always writes to descriptor 2, so `sys.stderr` gets another one."""
    sys.stderr = os.fdopen(os.dup(2), "w", buffering=1, errors="backslashreplace")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    warnings.simplefilter("ignore")
    logging.basicConfig(format="%(message)s", stream=sys.stderr, force=True)
    for name in ("absl", "tensorflow", "matplotlib"):
        logging.getLogger(name).disabled = True
    if (tfds := sys.modules.get("tensorflow_datasets")) and not sys.stderr.isatty():
        tfds.disable_progress_bar()


def main() -> None:
    """Run the command line, and print invalid input as one line."""
    gc.set_threshold(100_000)  # at the default, collections take a fifth of TensorFlow's import time
    if not os.environ.get("AMC_ZOO_VERBOSE"):
        silence_libraries()
    if isinstance(sys.stdout, io.TextIOWrapper):  # a file's name need not be valid UTF-8
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except InputError as error:
        sys.exit(format_error(error))
    except ModuleNotFoundError as error:
        if error.name not in _TRAINING_MODULES:
            raise
        sys.exit(
            f"amc-zoo: this needs {error.name}, which the lite install omits; run `pip install .` in the repository"
        )
    except Exception as error:
        if is_storage_error(error):
            sys.exit(
                "amc-zoo: a file could not be written: the disk is full, or a quota or file size limit is reached; "
                f"free space for the output and in TMPDIR, and repeat the command ({str(error).splitlines()[0]})"
            )
        if not isinstance(error, OSError):
            raise
        sys.exit(format_error(error))
