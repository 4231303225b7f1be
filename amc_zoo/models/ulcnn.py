"""ULCNN."""

from keras import layers

from amc_zoo.layers import ComplexConv1D
from amc_zoo.models.classifier import Tensor, apply_batch_norm_relu, mark_features, scale_channel_count


def _shuffle_channels(tensor: Tensor) -> Tensor:
    _, length, channels = tensor.shape
    return layers.Reshape((length, channels))(layers.Permute((1, 3, 2))(layers.Reshape((length, 2, -1))(tensor)))


def _apply_channel_attention(tensor: Tensor) -> Tensor:
    squeeze, excite = layers.Dense(2, "relu"), layers.Dense(tensor.shape[-1])
    pools = (layers.GlobalAveragePooling1D, layers.GlobalMaxPooling1D)
    scores = layers.Add()([excite(squeeze(pool(keepdims=True)(tensor))) for pool in pools])
    return layers.Multiply()([tensor, layers.Activation("sigmoid")(scores)])


def ulcnn(iq: Tensor, width: float = 1.0) -> Tensor:
    """A complex convolution, then six separable blocks with channel shuffle and attention."""
    filters = scale_channel_count(16, width)
    hidden, blocks = apply_batch_norm_relu(ComplexConv1D(filters, 5)(iq)), []
    for _ in range(6):
        hidden = _apply_channel_attention(
            _shuffle_channels(apply_batch_norm_relu(layers.SeparableConv1D(2 * filters, 5, 2, "same")(hidden)))
        )
        blocks.append(hidden)
    return mark_features(layers.Add()([layers.GlobalAveragePooling1D()(block) for block in blocks[-3:]]))
