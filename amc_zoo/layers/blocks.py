"""Cuts sequences (batch, length, channel_count) into blocks, for layers whose matrices have a fixed size."""

from typing import Any

import keras
import numpy as np
from keras import ops

from amc_zoo.layers.registration import register_serializable


def count_blocks(sequences: Any, block_length: int) -> int:
    """Return the number of complete blocks in each sequence, or 1 if it is shorter than a block."""
    return max(sequences.shape[1] // block_length, 1)


def split_blocks(sequences: Any, block_length: int) -> Any:
    """Return (batch · block_count, block_length, channel_count). Short sequences are padded with zeros."""
    length = count_blocks(sequences, block_length) * block_length
    padded = ops.pad(sequences[:, :length], ((0, 0), (0, max(length - sequences.shape[1], 0)), (0, 0)))
    return ops.reshape(padded, (-1, block_length, sequences.shape[2]))


@register_serializable
class FrameBlocks(keras.layers.Layer):
    """Covers each frame with evenly spaced blocks, which overlap unless `block_length` divides its length.

    Shapes: (batch, length, channel_count) to (batch · block_count, block_length, channel_count).
    """

    def __init__(self, block_length: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.block_length = block_length

    def call(self, frames: Any) -> Any:
        block_count = -(-frames.shape[1] // self.block_length)
        starts = np.linspace(0, frames.shape[1] - self.block_length, block_count).round().astype(int).tolist()
        blocks = ops.concatenate([frames[:, start : start + self.block_length] for start in starts], 1)
        return ops.reshape(blocks, (-1, self.block_length, frames.shape[2]))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "block_length": self.block_length}


@register_serializable
class BlockMean(keras.layers.Layer):
    """Averages the rows of each frame's blocks: (batch · block_count, channel_count) to (batch, channel_count)."""

    def __init__(self, block_count: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.block_count = block_count

    def call(self, rows: Any) -> Any:
        return ops.mean(ops.reshape(rows, (-1, self.block_count, rows.shape[1])), 1)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "block_count": self.block_count}
