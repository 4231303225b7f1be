"""The options of the readers."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Cutting:
    """How files become frames.

    Attributes:
        length, samples_per_symbol: of the frames that a recording gives.
        find: True detects a recording's signals, centres them and resamples them. False cuts it into consecutive
            frames. None does that only if the recording is one centred, continuous channel.
        sample_format, rate: as in `open_recording`.
        classes: the names of integer or one-hot labels, in place of a file's own.
        uses_annotations: if False, a labelled recording is read completely and without its labels.
        first_label: the integer label of the first class. None is 0, but labels that could start at 1 are rejected.
        keeps_predicted: whether a labelled recording also gives, without labels, the signals that `classify` annotated.
    """

    length: int = 128
    samples_per_symbol: float = 8
    find: bool | None = None
    sample_format: str | None = None
    rate: float | None = None
    classes: Sequence[str] = ()
    uses_annotations: bool = True
    first_label: int | None = None
    keeps_predicted: bool = False
