"""SavedModel export."""

import os
from pathlib import Path

import keras

from amc_zoo.atomic_io import compute_checksum, validate_replaceable, write_atomically, write_json, write_text
from amc_zoo.errors import InputError
from amc_zoo.export.portable_rnn import disable_cudnn
from amc_zoo.models.classifier import class_names

_CHECKSUM_FILE = "assets.extra/checksum.txt"
_SAVED_MODEL_ENTRIES = {"saved_model.pb", "fingerprint.pb", "variables", "assets", "assets.extra"}


def to_saved_model(classifier: keras.Model, path: str | os.PathLike[str], overwrite: bool = False) -> Path:
    """Write a directory whose `serving_default` takes any batch size. `assets.extra/classes.json` has the classes.

    Args:
        overwrite: also replace a SavedModel that is not an unchanged export. No other directory is ever replaced.
    """
    path, classes = Path(path), class_names(classifier)
    names = {entry.name for entry in path.iterdir()} if path.is_dir() else set()
    if path.is_file() or (names and not ("saved_model.pb" in names and names <= _SAVED_MODEL_ENTRIES)):
        raise InputError(f"{path} exists and holds something other than a SavedModel; choose another path")
    validate_replaceable(path, _is_unchanged, overwrite or not names)
    with write_atomically(path) as staging_path, disable_cudnn(classifier):
        classifier.export(str(staging_path), format="tf_saved_model", verbose=False)
        write_json(staging_path / "assets.extra" / "classes.json", classes)
        write_text(staging_path / _CHECKSUM_FILE, compute_checksum(staging_path))
    return path


def _is_unchanged(path: Path) -> bool:
    return (path / _CHECKSUM_FILE).read_text() == compute_checksum(path, path / _CHECKSUM_FILE)
