"""The check that a list of class names applies to integer labels in only one way."""

from collections.abc import Sequence
from pathlib import Path

from amc_zoo.dsp.arrays import Array
from amc_zoo.dsp.modulations import find_class_index, get_family
from amc_zoo.errors import InputError


class AmbiguousLabelsError(InputError):
    """Labels that may be off by one. They are not if another file of their directory has `missing_label`."""

    def __init__(self, message: str, missing_label: int = 0) -> None:
        super().__init__(message)
        self.missing_label = missing_label


def find_first_label(labels: Array, classes: Sequence[str], path: Path, is_zero_based: bool) -> int:
    """Return the label of the first class, or raise `InputError` if it could be 0 or 1.

    Args:
        is_zero_based: whether the file's format says so.
    """
    if is_zero_based or labels.min() <= 0:
        return 0
    is_matlab = path.suffix.lower() == ".mat"
    if is_matlab and labels.max() == len(classes):
        return 1
    names = ",".join(classes)
    message = (
        f"{path}: the labels start at {labels.min():g}, so they could count from 0 or from 1; "
        f"state the first class's label, as in --classes 1={names} or --classes 0={names}"
    )
    raise InputError(message) if is_matlab else AmbiguousLabelsError(message)


def validate_same_order(given_classes: Sequence[str], file_classes: Sequence[str], path: Path) -> None:
    """Raise `InputError` if the lists give one class two labels, since `--classes` may be meant for another file."""
    if any(find_class_index(name, given_classes) not in (-1, label) for label, name in enumerate(file_classes)):
        raise InputError(
            f"{path} lists its classes as {','.join(file_classes)}, and --classes has them in another order; "
            "omit --classes, or correct the file's `classes` array"
        )


def validate_no_heading(labels: Array, classes: Sequence[str], class_file: Path | None) -> None:
    """Raise `AmbiguousLabelsError` if the labels would also fit `classes` without its first line."""
    if labels.max() < len(classes) - 1 and not get_family(classes[0]):
        raise AmbiguousLabelsError(
            f"{class_file}: {classes[0]!r} could be a heading or a class, since no frame has the last class; "
            "start the list with the heading `class`, or pass --classes",
            len(classes) - 1,
        )
