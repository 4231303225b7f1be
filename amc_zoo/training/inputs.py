"""Loading the frames that a command names."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from amc_zoo.datasets import Cutting, Frames, stream_frames
from amc_zoo.datasets.frames import concatenate_chunks
from amc_zoo.datasets.loading import is_dataset_name
from amc_zoo.dsp.arrays import Array
from amc_zoo.dsp.modulations import UNKNOWN, find_class_index
from amc_zoo.errors import InputError
from amc_zoo.recordings.framing_config import select_samples_per_symbol

_RECORDING_OPTIONS = ("--format", "--rate", "--find-signals")
_VALIDATION_FRACTION = 0.1
_MIN_FRAMES_PER_CLASS = 50  # with fewer, all frames are needed for training


@dataclass(frozen=True)
class InputConfig:
    """How a command reads its data arguments.

    Attributes:
        frame_length: the value of `--frame-length`, if it was given.
        applicable_options: those that some input read so far could use. Copies of the config share the set.
    """

    cutting: Cutting = Cutting()
    data_dir: str | None = None
    frame_length: int | None = None
    applicable_options: set[str] = field(default_factory=set, compare=False)

    def validate_usage(self, frame_length: int) -> None:
        """Once all inputs are read, raise `InputError` for an option that had no effect on any.

        Args:
            frame_length: that of the model.
        """
        cutting = self.cutting
        values = cutting.sample_format, cutting.rate, cutting.find
        for option, value in zip(_RECORDING_OPTIONS, values, strict=True):
            if value and option not in self.applicable_options:
                raise InputError(f"{option} applies to recordings, but every input is already in frames; omit it")
        if cutting.classes and "--classes" not in self.applicable_options:
            raise InputError("--classes names integer or one-hot labels, but no input has such labels; omit it")
        if self.frame_length not in (None, frame_length):
            raise InputError(
                f"--frame-length is {self.frame_length}, but the source's frames or the starting model determine "
                f"a length of {frame_length}; omit it"
            )

    def match_model(self, frame_length: int, samples_per_symbol: list[float] | None = None) -> Self:
        """Return a config that cuts recordings into frames for a model."""
        cutting = replace(
            self.cutting, length=frame_length, samples_per_symbol=select_samples_per_symbol(samples_per_symbol)
        )
        return replace(self, cutting=cutting)

    def stream_frames(
        self, data: str | Sequence[str], split: str = "train", snr: str | None = None
    ) -> Iterator[Frames]:
        """Read `data` in chunks."""
        for chunk in stream_frames(data, split, self.cutting, self.data_dir, snr):
            if chunk.recording is not None:
                self.applicable_options.update(_RECORDING_OPTIONS)
            if chunk.classes == tuple(self.cutting.classes):
                self.applicable_options.add("--classes")
            yield chunk

    def load_frames(self, data: str | Sequence[str], split: str = "train", snr: str | None = None) -> Frames:
        """Read `data` as one set."""
        return concatenate_chunks(self.stream_frames(data, split, snr))


class TrainingData(NamedTuple):
    """The frames of one run.

    Attributes:
        target: without labels.
        validation: labelled source frames, for the training curves.
        scored: labelled frames that the finished model is scored on. Training never sees their labels.
        unscored_reason: why `scored` is None.
        target_snr: the SNR of each frame of `target` in dB, where its reader gave one, for the report alone.
    """

    source: Frames
    target: Frames | None = None
    labelled_target: Frames | None = None
    validation: Frames | None = None
    scored: Frames | None = None
    unscored_reason: str = "the target has no labels"
    target_snr: Array | None = None


def require_class_names(frames: Frames) -> Frames:
    """Return `frames`, or raise `InputError` if they have no labels or only integer ones."""
    if frames.labels is None:
        raise InputError(
            f"{frames.name} has no labels; save class names as `label` or in y.npy, or use a subdirectory per class"
        )
    if not frames.classes:
        raise InputError(f"{frames.name} has numbers as labels; pass their names with --classes")
    return frames


def load_labelled_data(data: str, config: InputConfig, snr: str | None, seed: int) -> TrainingData:
    """Load labelled frames, with a validation split if there are enough of them."""
    source, validation = require_class_names(config.load_frames(data, "train", snr)), None
    reason = f"holding frames out needs {_MIN_FRAMES_PER_CLASS} per class"
    if is_dataset_name(data):
        validation = config.load_frames(data, "validation", snr)
    elif len(source) >= _MIN_FRAMES_PER_CLASS * len(source.classes):
        source, validation = source.split(_VALIDATION_FRACTION, seed)
        reason = (
            "a recording or a set of duplicate frames is held out only as a whole, and each is too large a part of "
            "its class"
        )
    validation = replace(validation, name=f"the validation split of {source.name}") if validation else None
    reason += "; run `amc-zoo evaluate` on other labelled data"
    return TrainingData(source, validation=validation, scored=validation, unscored_reason=reason)


def load_labelled_target(name: str, config: InputConfig, source: Frames) -> Frames:
    """Load a few labelled target frames, all of whose labels must be classes of `source`."""
    frames = require_class_names(config.load_frames(name)).cut(source.length)
    present = np.take(frames.classes, np.unique(frames.known_labels))
    if foreign := [label for label in present if find_class_index(label, source.classes) < 0]:
        advice = f", or label noise and foreign signals `{UNKNOWN}`" if UNKNOWN in source.classes else ""
        raise InputError(
            f"--labelled-target {name} has the label {', '.join(foreign)}, which the model lacks; "
            f"use one of {', '.join(source.classes)}{advice}"
        )
    return frames.match_model(source.classes, source.length)


def load_adaptation_data(
    source_name: str,
    target_names: Sequence[str],
    config: InputConfig,
    source_snr: str | None = None,
    target_snr: str | None = None,
    is_open_set: bool = False,
) -> TrainingData:
    """Load a labelled source and a target. With `is_open_set`, the source's classes end in `unknown`."""
    source = require_class_names(config.load_frames(source_name, "train", source_snr))
    if is_open_set and find_class_index(UNKNOWN, source.classes) < 0:
        source = replace(source, classes=(*source.classes, UNKNOWN))
    return _add_target(source, target_names, config.match_model(source.length), target_snr)


def load_target_data(
    run_metadata: dict[str, Any], target_names: Sequence[str], config: InputConfig, snr: str | None
) -> TrainingData:
    """Load a target for a finished run. The source has the run's classes and frame length, but no frames."""
    length, classes = run_metadata["frame_length"], tuple(run_metadata["classes"])
    source = Frames(np.empty((0, length, 2), np.float32), np.empty(0, int), classes, name="none")
    return _add_target(source, target_names, config.match_model(length, run_metadata.get("samples_per_symbol")), snr)


def _add_target(
    source: Frames, target_names: Sequence[str], config: InputConfig, target_snr: str | None
) -> TrainingData:
    config = replace(config, cutting=replace(config.cutting, keeps_predicted=True))
    target = scored = config.load_frames(target_names, "train", target_snr)
    target = target.cut(source.length)
    unlabelled = target.unlabelled().match_model(source.classes, source.length)
    data = TrainingData(source, unlabelled, target_snr=target.snr)
    if target.labels is None:
        return data
    try:
        if all(map(is_dataset_name, target_names)):
            scored = config.load_frames(target_names, "test", target_snr)
            scored = replace(scored, name=f"the test split of {scored.name}")
        # Subdirectories that name no class at all, such as dates, are not labels of unknown signals.
        has_known_class = any(find_class_index(name, source.classes) >= 0 for name in scored.classes)
        require_class_names(scored).match_model(source.classes, scored.length, has_known_class)
    except InputError as error:
        return data._replace(unscored_reason=str(error))
    return data._replace(scored=scored)
