"""What each preset is trained on: its simulator config, and what the detector outputs for simulated scenes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from amc_zoo.dsp.arrays import Array, to_iq
from amc_zoo.dsp.modulations import CARRIER, CHIRP, MODULATIONS, OFDM, UNKNOWN
from amc_zoo.recordings.detection.detector import detect_signals
from amc_zoo.recordings.framing_config import FramingConfig
from amc_zoo.simulation.broad_conditions import BroadMixture
from amc_zoo.simulation.conditions import CLASS_WEIGHTS, Mixture
from amc_zoo.simulation.scenes import draw_scene

SHARD_SAMPLE_COUNT = 2**21
_DETECTED_FRAME_LENGTH, _DETECTED_FRAME_COUNT = 1024, 12
_BASE_CLASSES = [*MODULATIONS, OFDM, CHIRP, CARRIER, UNKNOWN]
_GENERAL_CLASSES = [name for name in _BASE_CLASSES if name not in ("CPFSK", "WBFM")]
_EMBEDDED_CLASSES = "OOK PAM4 BPSK QPSK 8PSK QAM16 QAM64 2FSK 4FSK GFSK GMSK AM-DSB-WC AM-SSB-SC FM carrier unknown"


@dataclass(frozen=True)
class Recipe:
    """A preset's training data and budget.

    Attributes:
        mixtures: each gives an equal part of the frames that do not come from scenes. The preset stores the first.
        use_count: how often a frame is trained on, on average. Each use has its own phase and mirroring.
    """

    network: str
    mixtures: Sequence[Any]
    scene_fraction: float
    step_count: int
    batch_size: int
    use_count: int

    def draw_shard(self, index: int) -> list[Array]:
        """Draw float16 frames, their labels, and their clocks as in `LabelledFrames`."""
        rng, length = np.random.default_rng([1, index]), self.mixtures[0].frame_length
        frame_count = SHARD_SAMPLE_COUNT // length
        mixture_count = int(frame_count * (1 - self.scene_fraction)) // len(self.mixtures)
        parts: list[Sequence[Array]] = []
        with threadpool_limits(1):
            for mixture in self.mixtures:
                parts.append(getattr(mixture, "draw_with_clocks", mixture.draw)(mixture_count, rng))
            scenes = stream_scenes(self.mixtures[0].classes, length, rng)
            while sum(len(part[0]) for part in parts) < frame_count:
                signal, label = next(scenes)
                parts.append((signal, np.full(len(signal), label)))
        parts = [(*part, np.zeros((len(part[0]), 2), np.float32))[:3] for part in parts]
        signal, labels, clocks = (np.concatenate(column)[:frame_count] for column in zip(*parts, strict=True))
        return [to_iq(signal).astype(np.float16), labels.astype(np.int32), clocks]


RECIPES = {
    "base": Recipe("backbone", [BroadMixture(_BASE_CLASSES)], 0, 10_000, 384, 2),
    "embedded": Recipe(
        "compact",
        [
            Mixture(_EMBEDDED_CLASSES.split(), 128),
            BroadMixture(_EMBEDDED_CLASSES.split(), 128, (4, 16), range(4, 32, 2), 0.06, 0.05),
        ],
        0.4,
        20_000,
        256,
        4,
    ),
    "general": Recipe("general", [Mixture(_GENERAL_CLASSES, 1024)], 0.8, 60_000, 128, 16),
}


def stream_scenes(classes: Sequence[str], length: int, rng: np.random.Generator) -> Iterator[tuple[Array, int]]:
    """Yield the detected frames of one scene after another, with their label."""
    weights = np.array([CLASS_WEIGHTS.get(name, 1) for name in classes])
    unknown_kinds = [UNKNOWN, *(name for name in (OFDM, CHIRP) if name not in classes)]
    while True:
        label = int(rng.choice(len(classes), p=weights / weights.sum()))
        name = str(rng.choice(unknown_kinds)) if classes[label] == UNKNOWN else classes[label]
        if (frames := _detect_scene(name, rng)) is not None:
            yield frames.reshape(-1, length), label


def _detect_scene(name: str, rng: np.random.Generator) -> Array | None:
    """Return the frames of the strongest detection in a scene, unless it is only a part of the signal or beside it."""
    scene = draw_scene(name, rng)
    framing = FramingConfig(_DETECTED_FRAME_LENGTH, 8, _DETECTED_FRAME_COUNT)
    signals = detect_signals([scene.samples], framing, len(scene.samples))
    signal = max(signals, key=lambda signal: signal.energy, default=None)
    if not signal or not len(signal.frames) or abs(signal.centre - scene.centre) > 0.7 * scene.bandwidth:
        return None
    min_fraction = 0 if name == CARRIER else 0.5 if "FSK" in name else 0.2
    return signal.frames if signal.bandwidth > min_fraction * scene.bandwidth else None
