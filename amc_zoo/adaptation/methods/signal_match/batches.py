"""The rows of signal-match's batches."""

import threading
from typing import NamedTuple

import numpy as np

from amc_zoo.adaptation.fitting.batching import Chunk
from amc_zoo.adaptation.fitting.context import create_chunk
from amc_zoo.adaptation.fitting.frame_reader import FrameReader
from amc_zoo.adaptation.methods.randomised_batches import RandomisedBatches
from amc_zoo.adaptation.methods.signal_match.config import SignalMatchConfig
from amc_zoo.alignment.samplers import AugmentedTargetSampler
from amc_zoo.alignment.search import Alignment
from amc_zoo.datasets import Frames
from amc_zoo.datasets.frames import concatenate
from amc_zoo.dsp.arrays import Array, to_iq

# The largest fraction of a batch, and the frame count that gets it. A smaller set gets less, against overfitting.
_TARGET_LIMITS, _LABELLED_TARGET_LIMITS = (0.45, 8192), (0.25, 1024)


class StageFrames(NamedTuple):
    """The target frames of one stage: a sampler of them, and their rows in the target."""

    sampler: AugmentedTargetSampler
    rows: Array


class SignalMatchBatches:
    """Draws batches of labelled target frames, aligned source frames, unlabelled target frames and outliers.

    The rows are in that order. Unlabelled frames replace source rows from the config's `first_stage` on. A batch's
    `slot` has each row's index in the pseudo-label table, or 0.

    Args:
        target_reader: of a random target pipeline, which each stage reads again; None for fixed frames.
    """

    def __init__(
        self,
        config: SignalMatchConfig,
        source_batches: RandomisedBatches,
        alignment: Alignment,
        target: Frames,
        target_reader: FrameReader | None,
        labelled_target: Frames | None,
    ) -> None:
        self.config, self.source_batches, self.alignment = config, source_batches, alignment
        self.target, self.labelled_target, self._target_reader = target, labelled_target, target_reader
        size = config.batch_size
        self.labelled_count = _count_rows(size, len(labelled_target or ()), *_LABELLED_TARGET_LIMITS)
        available_count = max(size - self.labelled_count - source_batches.outlier_count - 1, 0)
        target_count = min(_count_rows(size, len(target), *_TARGET_LIMITS), available_count)
        self.target_count = source_batches.round_row_count(target_count)
        self._stages: dict[int, StageFrames] = {}
        self._lock = threading.Lock()

    def draw_batches(self, rng: np.random.Generator, step: int, step_count: int) -> Chunk:
        """Draw a chunk of batches."""
        stages, counts = np.unique_counts(self.source_batches.get_stages(step, step_count))
        chunks = [self._draw_stage(int(stage), int(count), rng) for stage, count in zip(stages, counts, strict=True)]
        return {key: np.concatenate([chunk[key] for chunk in chunks]) for key in chunks[0]}

    def get_first_slot(self, stage: int) -> int:
        """Consecutive stages use different slots, so a batch before its refresh has no labels, not wrong ones."""
        return 1 + stage % 2 * self.config.block_size

    def get_stage_frames(self, stage: int) -> StageFrames:
        """Return the target frames of one stage."""
        config, reader = self.config, self._target_reader
        with self._lock:
            for index in range(config.first_stage, stage + 1):
                if index not in self._stages and (index == stage or reader):
                    target = reader.read_pass(index - config.first_stage) if reader else self.target
                    order = config.create_rng(index, 1).permutation(len(target))
                    rows = order[: config.count_stage_frames(self.target_count)]
                    self._stages[index] = StageFrames(self._create_target_sampler(target[rows]), rows)
            return self._stages[stage]

    def _create_target_sampler(self, frames: Frames) -> AugmentedTargetSampler:
        return AugmentedTargetSampler(frames, self.alignment, self.config.alignment.randomise)

    def _draw_stage(self, stage: int, step_count: int, rng: np.random.Generator) -> Chunk:
        size, is_self_training = self.config.batch_size, stage >= self.config.first_stage
        target_count = self.target_count if is_self_training else 0
        changes = {"broad_probability": 0.5} if is_self_training else {}
        source_count = size - self.labelled_count - target_count
        signal, labels = self.source_batches.draw_frames(stage, step_count, source_count, rng, **changes)
        slots = np.zeros((step_count, size), np.int32)
        label_indices = np.arange(len(labels)).reshape(step_count, -1)
        if self.labelled_target:
            frames = self.labelled_target[
                rng.integers(len(self.labelled_target), size=step_count * self.labelled_count)
            ]
            rows = np.arange(len(frames))
            labelled = self._create_target_sampler(frames).draw(rows, rng)
            signal = np.concatenate([labelled.reshape(step_count, self.labelled_count, -1), signal], 1)
            label_indices = np.hstack([len(labels) + rows.reshape(step_count, -1), label_indices])
            labels = _concatenate_labels(labels, frames)
        if target_count:
            sampler, start = self.get_stage_frames(stage).sampler, label_indices.shape[1]
            rows = rng.integers(len(sampler.signal), size=(step_count, target_count))
            # Most frames get no extra noise; the noisier ones connect the target to a noisier source.
            target = sampler.draw(rows.ravel(), rng, rng.random(rows.size) ** 4).reshape(step_count, target_count, -1)
            signal = np.concatenate([signal[:, :start], target, signal[:, start:]], 1)
            slots[:, start : start + target_count] = self.get_first_slot(stage) + rows
            label_indices = np.pad(label_indices, ((0, 0), (0, target_count)), "edge")
        chunk = create_chunk(labels[label_indices.ravel()], None, step_count)
        # Accuracy is logged for the rows that are labelled at every stage.
        logged_labels = chunk["label"][:, : label_indices.shape[1] - self.target_count]
        return {**chunk, "iq": to_iq(signal), "row_label": chunk["label"], "label": logged_labels, "slot": slots}


def _count_rows(batch_size: int, frame_count: int, max_fraction: float, full_frame_count: int) -> int:
    return int(np.ceil(batch_size * max_fraction * min(1, np.sqrt(frame_count / full_frame_count))))


def _concatenate_labels(source: Frames, labelled_target: Frames) -> Frames:
    """Concatenate label columns. The source's decide whether there are weights and soft labels."""
    one_hot = np.eye(len(source.classes), dtype=np.float32)[labelled_target.known_labels]
    soft_labels = one_hot if labelled_target.soft_labels is None else labelled_target.soft_labels
    columns = {"labels": labelled_target.labels, "weights": labelled_target.weights, "soft_labels": soft_labels}
    return concatenate(
        [source, Frames(np.empty((len(one_hot), 0)), classes=source.classes, name=source.name, **columns)]
    )
