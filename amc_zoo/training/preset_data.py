"""The frames for adapting a preset without any labels: its simulator config generates the source."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from amc_zoo.datasets import Frames
from amc_zoo.datasets.frames import concatenate_chunks
from amc_zoo.dsp.arrays import Array
from amc_zoo.runs.run import Run, SimulatorConfig
from amc_zoo.training.inputs import InputConfig, TrainingData

_SOURCE_SAMPLE_COUNT, _TARGET_SAMPLE_COUNT = 2**23, 2**21


def load_preset_data(
    preset: Run, target_names: Sequence[str], config: InputConfig, snr: str | None, seed: int
) -> TrainingData:
    """Load the target, and simulate source frames, half of them at the SNRs that were measured in it.

    If all target frames come from detected signals, their `recording` is the signal's index. Otherwise it is None.
    """
    mixture = preset.mixture
    assert mixture
    config = replace(
        config, cutting=replace(config.cutting, find=config.cutting.find is not False, keeps_predicted=True)
    )
    config = config.match_model(mixture.frame_length, preset.samples_per_symbol)
    recording_ids: list[int] = []
    measured_snrs: list[float] = []

    def assign_signal_index(chunk: Frames) -> Frames:
        if chunk.snr is None or chunk.recording is None or chunk.position is not None:
            return replace(chunk.unlabelled(), recording=None)
        recording_ids.append(int(chunk.recording[0]))
        measured_snrs.append(float(chunk.snr[0]))
        return replace(chunk.unlabelled(), recording=np.full(len(chunk), len(recording_ids) - 1), snr=chunk.snr)

    target = concatenate_chunks(map(assign_signal_index, config.stream_frames(target_names, "train", snr)))
    target = target.cut(mixture.frame_length).match_model(mixture.classes, mixture.frame_length)
    if target.recording is None or (target.recording < 0).any():
        target = replace(target, recording=None)
    else:
        target = _balance_recordings(target, np.take(recording_ids, target.recording), np.random.default_rng(seed))
    source = _simulate_source(mixture, measured_snrs, preset.directory.name, seed)
    reason = "adapting a preset reads no labels; run `amc-zoo evaluate` on labelled data"
    return TrainingData(source, target.unlabelled(), unscored_reason=reason, target_snr=target.snr)


def _balance_recordings(frames: Frames, recording_ids: Array, rng: np.random.Generator) -> Frames:
    """Draw equally many frames of each recording, so that a long one does not dominate."""
    distinct_ids = np.unique(recording_ids)
    count = max(_TARGET_SAMPLE_COUNT // frames.length // len(distinct_ids), 8)
    rows = [np.resize(rng.permutation(np.flatnonzero(recording_ids == value)), count) for value in distinct_ids]
    return frames[np.concatenate(rows)]


def _simulate_source(mixture: SimulatorConfig, snrs: list[float], name: str, seed: int) -> Frames:
    if snrs:
        quantiles = np.quantile(snrs, np.linspace(0, 1, len(mixture.snrs))).clip(min(mixture.snrs), max(mixture.snrs))
        mixture = replace(mixture, snrs=[*mixture.snrs, *quantiles])
    signal, labels = mixture.draw(_SOURCE_SAMPLE_COUNT // mixture.frame_length, np.random.default_rng([seed, 2, 2]))
    return Frames.from_arrays(signal, labels, classes=mixture.classes, name=f"the simulator of {name}")
