"""Classifiers: plain functional Keras models from raw frames to class probabilities."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import keras

from amc_zoo.datasets.array_conversion import validate_frame_length
from amc_zoo.errors import InputError, find_entry
from amc_zoo.models.amc_net import amc_net
from amc_zoo.models.classifier import Tensor, assemble_classifier, class_names, mark_features
from amc_zoo.models.cldnn import cldnn
from amc_zoo.models.compact import compact
from amc_zoo.models.iqformer import iqformer
from amc_zoo.models.lstm2 import lstm2
from amc_zoo.models.mcformer import mcformer
from amc_zoo.models.mcldnn import mcldnn
from amc_zoo.models.mcnet import mcnet
from amc_zoo.models.multimodal_cnn import multimodal_cnn
from amc_zoo.models.pet_cgdnn import pet_cgdnn
from amc_zoo.models.prediction import Predictor
from amc_zoo.models.pretrained import from_preset
from amc_zoo.models.resnet import resnet
from amc_zoo.models.snr_cldnn import snr_cldnn
from amc_zoo.models.snr_cnn import snr_cnn
from amc_zoo.models.symbol_net import symbol_net
from amc_zoo.models.tiny import tiny
from amc_zoo.models.ulcnn import ulcnn
from amc_zoo.models.user_model import from_keras
from amc_zoo.models.vt_cnn2 import vt_cnn2

__all__ = ["ARCHITECTURES", "Predictor", "build", "class_names", "from_keras", "from_preset", "mark_features"]

# Each maps unit-RMS frames to the input of the last dense layer, and marks its features on the way.
ARCHITECTURES: dict[str, Callable[..., Tensor]] = {
    "compact": compact,
    "tiny": tiny,
    "symbol_net": symbol_net,
    "multimodal_cnn": multimodal_cnn,
    "snr_cnn": snr_cnn,
    "snr_cldnn": snr_cldnn,
    "vt_cnn2": vt_cnn2,
    "cldnn": cldnn,
    "resnet": resnet,
    "mcldnn": mcldnn,
    "pet_cgdnn": pet_cgdnn,
    "ulcnn": ulcnn,
    "iqformer": iqformer,
    "mcformer": mcformer,
    "amc_net": amc_net,
    "mcnet": mcnet,
    "lstm2": lstm2,
}


def find_architecture(name: str) -> Callable[..., Tensor]:
    """Look up an architecture by name."""
    return find_entry(ARCHITECTURES, name, "architecture")


def list_architecture_options(name: str) -> dict[str, Any]:
    """Return an architecture's options and their defaults."""
    parameters = list(inspect.signature(find_architecture(name)).parameters.values())[1:]
    return {parameter.name: parameter.default for parameter in parameters}


def build(
    architecture: str = "compact", *, classes: Sequence[str], frame_length: int = 128, **options: Any
) -> keras.Model:
    """Build a classifier with random weights, from (batch, frame_length, 2) at any scale to (batch, class_count).

    Args:
        options: of the architecture. All take `width`, which scales their channel counts.
    """
    validate_frame_length(frame_length, "frame_length")
    if invalid := options.keys() - list_architecture_options(architecture).keys():
        raise InputError(f"{architecture} has no option {', '.join(sorted(invalid))}")
    body = find_architecture(architecture)
    return assemble_classifier(architecture, lambda iq: body(iq, **options), classes, frame_length)
