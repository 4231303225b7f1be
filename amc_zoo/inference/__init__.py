"""Classification of recordings and frames on LiteRT, without TensorFlow."""

from amc_zoo.inference.arrays import classify_samples
from amc_zoo.inference.classification import ClassifiedSignal, classify_recording
from amc_zoo.inference.classifiers import Classifier, open_classifier
from amc_zoo.inference.devices import read_devices
from amc_zoo.inference.emitters import Emitter, group_emitters
from amc_zoo.inference.identification import identify_emitters
from amc_zoo.inference.litert import LiteClassifier
from amc_zoo.inference.selection import Selection
from amc_zoo.inference.streaming import StreamClassifier, StreamSignal

__all__ = [
    "Classifier",
    "ClassifiedSignal",
    "Emitter",
    "LiteClassifier",
    "Selection",
    "StreamClassifier",
    "StreamSignal",
    "classify_recording",
    "classify_samples",
    "group_emitters",
    "identify_emitters",
    "open_classifier",
    "read_devices",
]
