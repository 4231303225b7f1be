"""Listing the input files in a directory."""

import logging
from collections.abc import Callable
from pathlib import Path

from amc_zoo.errors import InputError
from amc_zoo.recordings.readers.registry import UNTYPED_SUFFIXES, is_recording, remove_companion_files

_RUN_MARKERS = ("run.json", "unfinished/settings.json")
_MAX_LISTED_COUNT = 8


def list_files(
    directory: Path, has_format: bool = False, is_input: Callable[[Path], bool] = is_recording
) -> list[Path]:
    """List the inputs in a directory tree, and log the other files. Runs and hidden files are omitted.

    Args:
        has_format: whether the user has stated a sample format, which makes `UNTYPED_SUFFIXES` readable.
    """
    paths = []
    for parent, directory_names, file_names in directory.walk():
        is_run = {name: any((parent / name / marker).is_file() for marker in _RUN_MARKERS) for name in directory_names}
        directory_names[:] = [name for name in directory_names if not name.startswith(".") and not is_run[name]]
        paths += [parent / name for name in file_names if not name.startswith(".")]
    files = remove_companion_files(sorted(path for path in paths if path.is_file()))
    inputs = [path for path in files if is_input(path) or (has_format and path.suffix.lower() in UNTYPED_SUFFIXES)]
    skipped = sorted({*files, *(path for path in paths if not path.is_file())} - set(inputs))
    names = ", ".join(str(path.relative_to(directory)) for path in skipped[:_MAX_LISTED_COUNT])
    names += f" and {len(skipped) - _MAX_LISTED_COUNT} more" * (len(skipped) > _MAX_LISTED_COUNT)
    if not inputs:
        raise InputError(
            f"{directory} holds no file of a known format" + f"; pass --format to read {names}" * bool(skipped)
        )
    if skipped:
        logging.getLogger(__name__).warning("%s: skipped what is not a file of a known format: %s", directory, names)
    return inputs
