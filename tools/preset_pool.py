"""The frames on which the presets are trained: what the detector outputs for simulated scenes, and centred frames."""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from amc_zoo.atomic_io import write_atomically
from amc_zoo.dsp.arrays import Array, to_iq
from amc_zoo.recordings import FramingConfig, detect_signals
from amc_zoo.simulation.conditions import CLASS_WEIGHTS, Mixture
from amc_zoo.simulation.scenes import draw_scene

CLASSES = [
    "OOK",
    "4ASK",
    "8ASK",
    "PAM4",
    "BPSK",
    "QPSK",
    "OQPSK",
    "pi/4-DQPSK",
    "8PSK",
    "16PSK",
    "32PSK",
    "16APSK",
    "32APSK",
    "64APSK",
    "128APSK",
    "QAM16",
    "QAM32",
    "QAM64",
    "QAM128",
    "QAM256",
    "2FSK",
    "4FSK",
    "MFSK",
    "GFSK",
    "GMSK",
    "OFDM",
    "chirp",
    "AM-DSB-WC",
    "AM-DSB-SC",
    "AM-SSB-WC",
    "AM-SSB-SC",
    "FM",
    "carrier",
    "unknown",
]
FRAME_LENGTH = 1024
_SHARD_SCENE_COUNT, _SHARD_CENTRED_COUNT = 250, 192
_FRAMES_PER_SCENE = 3


def detect_scene(name: str, rng: np.random.Generator) -> Array | None:
    """Return the frames of the strongest detection in a scene, unless it is only a part of the signal or beside it."""
    scene = draw_scene(name, rng)
    signals = detect_signals([scene.samples], FramingConfig(FRAME_LENGTH, 8, 12), len(scene.samples))
    signal = max(signals, key=lambda signal: signal.energy, default=None)
    if not signal or not len(signal.frames) or abs(signal.centre - scene.centre) > 0.7 * scene.bandwidth:
        return None
    min_fraction = 0 if name == "carrier" else 0.5 if "FSK" in name else 0.2
    return signal.frames if signal.bandwidth > min_fraction * scene.bandwidth else None


def draw_shard(index: int, is_held_out: bool = False) -> dict[str, Array]:
    """Draw float16 `iq` frames, their `label`s, and their `scene` indices, which are -1 for centred frames.

    A held-out shard has all frames of each scene, and no centred ones.
    """
    rng, weights = (
        np.random.default_rng([int(is_held_out), index]),
        np.array([CLASS_WEIGHTS.get(c, 1) for c in CLASSES]),
    )
    frames, labels, scenes = [], list[int](), list[int]()
    with threadpool_limits(1):
        for scene_index, label in enumerate(rng.choice(len(CLASSES), _SHARD_SCENE_COUNT, p=weights / weights.sum())):
            if (rows := detect_scene(CLASSES[label], rng)) is not None:
                frames.append(rows if is_held_out else rng.permutation(rows)[:_FRAMES_PER_SCENE])
                labels += [label] * len(frames[-1])
                scenes += [index * _SHARD_SCENE_COUNT + scene_index] * len(frames[-1])
        for label in rng.choice(
            len(CLASSES), 0 if is_held_out else _SHARD_CENTRED_COUNT // 8, p=weights / weights.sum()
        ):
            frames.append(Mixture(CLASSES, FRAME_LENGTH).simulate(CLASSES[label], 8, rng))
            labels, scenes = labels + [label] * 8, scenes + [-1] * 8
    return {
        "iq": to_iq(np.concatenate(frames)).astype(np.float16),
        "label": np.array(labels),
        "scene": np.array(scenes),
    }


def _write_shard(directory: Path, is_held_out: bool, index: int) -> Path:
    if not (path := directory / f"{'held_out' if is_held_out else 'train'}_{index}.npz").exists():
        with write_atomically(path) as staging_path, staging_path.open("wb") as file:
            np.savez(file, allow_pickle=False, **draw_shard(index, is_held_out))
    return path


def load_pool(directory: Path, shard_count: int, is_held_out: bool = False) -> dict[str, Array]:
    """Load the shards in `directory`, after drawing the missing ones on all cores."""
    with ProcessPoolExecutor() as pool:
        paths = list(pool.map(partial(_write_shard, directory, is_held_out), range(shard_count)))
    shards = [dict(np.load(path)) for path in paths]
    return {key: np.concatenate([shard[key] for shard in shards]) for key in shards[0]}
