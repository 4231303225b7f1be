"""Cuts sequences (batch, length, channel_count) into blocks, for layers whose matrices have a fixed size."""

from typing import Any

from keras import ops


def count_blocks(sequences: Any, block_length: int) -> int:
    """Return the number of complete blocks in each sequence, or 1 if it is shorter than a block."""
    return max(sequences.shape[1] // block_length, 1)


def split_blocks(sequences: Any, block_length: int) -> Any:
    """Return (batch · block_count, block_length, channel_count). Short sequences are padded with zeros."""
    length = count_blocks(sequences, block_length) * block_length
    padded = ops.pad(sequences[:, :length], ((0, 0), (0, max(length - sequences.shape[1], 0)), (0, 0)))
    return ops.reshape(padded, (-1, block_length, sequences.shape[2]))
