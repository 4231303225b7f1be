"""MCformer (Hamidi-Rad 2021)."""

from keras import layers, ops

from amc_zoo.models.classifier import Tensor, mark_features, scale_channel_count

_HEAD_COUNT, _DROPOUT = 4, 0.1


def _add_and_normalise(tensor: Tensor, change: Tensor) -> Tensor:
    return layers.LayerNormalization(epsilon=1e-12)(tensor + layers.Dropout(_DROPOUT)(change))


def mcformer(iq: Tensor, width: float = 1.0) -> Tensor:
    """A long convolution and four transformer encoder layers, of which the first four time steps are classified."""
    head_size, units = scale_channel_count(8, width), scale_channel_count(128, width)
    hidden = layers.Conv1D(_HEAD_COUNT * head_size, 65, padding="same", activation="selu")(iq)
    for _ in range(4):
        attended = layers.MultiHeadAttention(_HEAD_COUNT, head_size, dropout=_DROPOUT)(hidden, hidden)
        hidden = _add_and_normalise(hidden, attended)
        expanded = ops.gelu(layers.Dense(units)(hidden), approximate=True)
        hidden = _add_and_normalise(hidden, layers.Dense(hidden.shape[-1])(expanded))
    return mark_features(layers.Dense(units, "selu")(layers.Flatten()(hidden[:, :4])))
