"""Resumable, atomic creation of a run directory."""

import os
import shutil
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from amc_zoo.atomic_io import validate_resume_settings, write_json
from amc_zoo.errors import InputError
from amc_zoo.runs.run import (
    CALIBRATION_FILE,
    FORMAT_VERSION,
    INFERENCE_FILE,
    METADATA_FILE,
    MODEL_FILE,
    REPORT_FILE,
    UNFINISHED_DIRECTORY,
    Run,
)

# The metadata is moved last, because its presence marks a finished run.
_RUN_FILES = (INFERENCE_FILE, MODEL_FILE, CALIBRATION_FILE, REPORT_FILE, METADATA_FILE)
_SETTINGS_FILE = "settings.json"
_STAGED_FILES = {*_RUN_FILES, _SETTINGS_FILE, "history.json", "0.npz", "1.npz"}


def write_metadata(directory: Path, metadata: dict[str, Any]) -> None:
    """Write `run.json`, with the format version and the library versions."""
    versions = {name: version(name) for name in ("amc_zoo", "tensorflow", "keras", "numpy")}
    write_json(directory / METADATA_FILE, {"format_version": FORMAT_VERSION, **metadata, "versions": versions})


class RunWriter:
    """Builds a run in `staging_directory`, so that a run that is replaced stays complete until the new one is.

    Use it as a context manager: it locks the directory from `acquire_lock` or `start` until the block ends.
    """

    def __init__(self, directory: str | os.PathLike[str], overwrite: bool = False) -> None:
        self.directory, self.overwrite = Path(directory), overwrite
        self.staging_directory = self.directory / UNFINISHED_DIRECTORY
        self._lock = FileLock(self.directory / ".lock", blocking=False)
        self._validate_directory()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._lock.is_locked:
            with suppress(OSError):  # Windows cannot remove an open file
                Path(self._lock.lock_file).unlink()
            self._lock.release(force=True)

    def _list_staged_names(self) -> set[str]:
        return {path.name for path in self.staging_directory.glob("[!.]*")}

    def _validate_directory(self) -> None:
        if self.directory.is_file():
            raise InputError(f"{self.directory} is a file, not a directory")
        names = self._list_staged_names()
        if names and (_SETTINGS_FILE not in names or not names <= _STAGED_FILES):
            raise InputError(
                f"cannot resume from {self.staging_directory}: it has files that are not those of an unfinished run; "
                "pass a different --output"
            )
        if not self.overwrite and (existing := [name for name in _RUN_FILES if (self.directory / name).exists()]):
            raise InputError(
                f"{self.directory} already has {existing[-1]}; pass a different --output, or add --overwrite"
            )

    def acquire_lock(self) -> None:
        """Lock the directory until the block ends, or raise `InputError` if another command has locked it."""
        try:
            self._lock.acquire()
        except Timeout:
            raise InputError(f"another command is writing {self.directory}; pass a different --output") from None
        self._validate_directory()  # another command may have finished there since this one started

    def start(self, settings: dict[str, Any]) -> None:
        """Start a run, or resume an unfinished one that has the same `settings`."""
        self.acquire_lock()
        if self._list_staged_names() == {_SETTINGS_FILE}:  # nothing was trained
            (self.staging_directory / _SETTINGS_FILE).unlink()
        try:
            advice = "repeat its command to resume it, or add --overwrite"
            validate_resume_settings(self.staging_directory / _SETTINGS_FILE, settings, advice)
        except InputError:
            if not self.overwrite:
                raise
            shutil.rmtree(self.staging_directory)
            self.start(settings)

    def finish(self, metadata: dict[str, Any]) -> Run:
        """Write `metadata`, and move the run's files out of `staging_directory`."""
        write_metadata(self.staging_directory, metadata)
        for name in _RUN_FILES:
            if name == INFERENCE_FILE and not (self.staging_directory / name).exists():
                (self.directory / name).unlink(missing_ok=True)
            else:
                (self.staging_directory / name).replace(self.directory / name)
        shutil.rmtree(self.staging_directory)
        return Run.open(self.directory)
