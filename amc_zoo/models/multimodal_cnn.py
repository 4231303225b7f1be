"""The multimodal paper's network: Tables 3 and 4."""

from collections.abc import Sequence

from keras import layers

from amc_zoo.errors import InputError
from amc_zoo.layers import AmplitudePhase, PairMaxPooling1D, ShortConv1D, Spectra
from amc_zoo.models.classifier import Tensor, mark_features, scale_channel_count

VIEWS = {"iq": layers.Identity, "spectrum": Spectra, "amplitude_phase": AmplitudePhase}


def _apply_batch_norm(tensor: Tensor) -> Tensor:
    return layers.BatchNormalization(momentum=0.9, epsilon=1e-5)(tensor)


def _extract_features(view: Tensor, width: float, dropout: float) -> Tensor:
    hidden = layers.Conv1D(scale_channel_count(32, width), 7, 2)(layers.ZeroPadding1D(3)(view))
    hidden = layers.ReLU()(_apply_batch_norm(hidden))
    for channels in (64, 128, 256, 512):
        hidden = _apply_batch_norm(ShortConv1D(scale_channel_count(channels, width))(hidden))
        hidden = layers.ReLU()(PairMaxPooling1D()(hidden))  # the two commute, and this order halves ReLU's work
    hidden = layers.Dense(scale_channel_count(128, width))(layers.GlobalAveragePooling1D()(hidden))
    return layers.Dropout(dropout)(layers.ReLU()(_apply_batch_norm(hidden)))


def multimodal_cnn(iq: Tensor, width: float = 1.0, views: Sequence[str] = tuple(VIEWS), dropout: float = 0.5) -> Tensor:
    """A CNN on each of the IQ, spectrum and amplitude-phase views, joined by a dense head."""
    if not views or set(views) - set(VIEWS):
        raise InputError(f"views must be a list of one or more of {', '.join(VIEWS)}; got {views!r}")
    features = [mark_features(_extract_features(VIEWS[v]()(iq), width, dropout), v) for v in VIEWS if v in views]
    hidden = layers.Concatenate()(features) if len(features) > 1 else features[0]
    for _ in range(2):
        hidden = layers.Dropout(dropout)(layers.Dense(scale_channel_count(192, width), "relu")(hidden))
    return hidden
