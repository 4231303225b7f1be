"""MCNet (Huynh-The 2020). Tensors are (batch, I or Q, time, channel)."""

from keras import layers

from amc_zoo.models.classifier import Tensor, mark_features, scale_channel_count

_HALVING = (1, 2)


def _convolve(tensor: Tensor, channels: float, size: tuple[int, int], is_strided: bool = False) -> Tensor:
    strides = _HALVING if is_strided else 1
    return layers.Conv2D(scale_channel_count(1, channels), size, strides, "same", activation="relu")(tensor)


def _pool(tensor: Tensor, pooling: type = layers.MaxPooling2D, size: tuple[int, int] = (1, 3)) -> Tensor:
    return pooling(size, _HALVING, "same")(tensor)


def _apply_block(tensor: Tensor, width: float, pooling: type | None = None, expansion: int = 1) -> Tensor:
    """Three parallel convolutions, which halve the length if `pooling` is given."""
    hidden, width, is_strided = _convolve(tensor, 32 * width, (1, 1)), expansion * width, bool(pooling)
    across = _convolve(hidden, 48 * width, (3, 1))
    others = [_convolve(hidden, 48 * width, (1, 3), is_strided), _convolve(hidden, 32 * width, (1, 1), is_strided)]
    return layers.Concatenate()([_pool(across, pooling) if pooling else across, *others])


def mcnet(iq: Tensor, width: float = 1.0) -> Tensor:
    """Six blocks of asymmetric convolutions with shortcuts."""
    hidden = layers.Reshape((2, -1, 1))(layers.Permute((2, 1))(iq))
    hidden = _pool(_convolve(hidden, 64 * width, (3, 7), True))
    across = _pool(_convolve(hidden, 32 * width, (3, 1)), layers.AveragePooling2D)
    hidden = layers.Concatenate()([across, _convolve(hidden, 32 * width, (1, 3), True)])
    first = _apply_block(_pool(hidden), width, layers.AveragePooling2D)
    hidden = first + _pool(_convolve(hidden, first.shape[-1], (1, 1), True))
    for pooling in (layers.AveragePooling2D, layers.MaxPooling2D):
        hidden = hidden + _apply_block(hidden, width)
        hidden = _pool(hidden, size=(2, 2)) + _apply_block(hidden, width, pooling)
    hidden = layers.Concatenate()([hidden, _apply_block(hidden, width, expansion=2)])
    return layers.Dropout(0.5)(mark_features(layers.GlobalAveragePooling2D()(hidden)))
