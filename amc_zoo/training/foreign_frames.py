"""Examples of the class `unknown` for `train --open-set`, which the user's data lacks."""

from dataclasses import replace

import numpy as np

from amc_zoo.datasets import Frames
from amc_zoo.datasets.frames import concatenate
from amc_zoo.dsp.modulations import UNKNOWN, find_class_index, get_family
from amc_zoo.errors import InputError
from amc_zoo.inference import LiteClassifier
from amc_zoo.runs.run import BASE_PRESET, TFLITE_FILE, Run

_INSPECTED_FRAME_COUNT, _MIN_FOREIGN_FRAME_COUNT, _MAX_FOREIGN_SAMPLE_COUNT = 200, 512, 2**21
_MIN_FAMILY_FRACTION = 0.15  # of one class's frames


def add_foreign_frames(source: Frames, seed: int) -> Frames:
    """Add the class `unknown`: simulated noise, and signals of the families that no class of `source` resembles.

    The added frames have the total weight of an average class.
    """
    if find_class_index(UNKNOWN, source.classes) >= 0:
        raise InputError(f"{source.name} already has the class {UNKNOWN}, so --open-set has no effect; omit it")
    base = Run.open(BASE_PRESET)
    assert base.mixture
    own_families = _find_families(source, base)
    names = [name for name in base.mixture.classes if _get_family_key(name) not in own_families] or [UNKNOWN]
    class_size = len(source) / len(source.classes)
    count = min(max(int(class_size), _MIN_FOREIGN_FRAME_COUNT), _MAX_FOREIGN_SAMPLE_COUNT // source.length)
    mixture = replace(base.mixture, classes=names, frame_length=source.length)
    signal = mixture.draw(count, np.random.default_rng([seed, 3]))[0]
    classes = (*source.classes, UNKNOWN)
    foreign = Frames.from_arrays(signal, np.full(count, len(source.classes)), classes=classes)
    foreign = replace(foreign, weights=np.full(count, class_size / count, np.float32), name=source.name)
    return concatenate([replace(source, classes=classes), foreign])


def _get_family_key(name: str) -> str:
    """QAM and APSK count as PSK, since short frames of one are often taken for another."""
    family = get_family(name) or name
    return "PSK" if family in ("QAM", "APSK") else family


def _find_families(source: Frames, base: Run) -> set[str]:
    """Find the families that the class names state, and those that `base` sees in a class's frames."""
    families = {_get_family_key(name) for name in source.classes}
    classifier = LiteClassifier((base.directory / TFLITE_FILE).read_bytes(), base.metadata["classes"])
    if source.length < classifier.frame_length:
        return families
    keys = np.array([_get_family_key(name) for name in classifier.classes])
    for label in np.unique(source.known_labels):
        iq = source[source.labels == label].sample(_INSPECTED_FRAME_COUNT).iq[:, : classifier.frame_length]
        values, counts = np.unique_counts(keys[classifier.probabilities(iq).argmax(1)])
        families.update(values[counts >= _MIN_FAMILY_FRACTION * len(iq)].tolist())
    return families
