"""Symbol sequences as transmitters send them. Each pattern maps (levels, shape, rng) to integers below `levels`."""

from collections.abc import Callable

import numpy as np

from amc_zoo.dsp.arrays import Array

type Pattern = Callable[[int, tuple[int, ...], np.random.Generator], Array]


def draw_uniform(levels: int, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    """Draw scrambled data."""
    return rng.integers(levels, size=shape)


def draw_with_preamble(levels: int, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    """Draw data with a segment in which two symbols alternate or one symbol repeats."""
    index, frame_shape = np.arange(shape[-1]), (*shape[:-1], 1)
    max_fraction = 0.8 if levels == 2 else 0.4
    inside = (index / shape[-1] + rng.random(frame_shape)) % 1 < rng.uniform(0.05, max_fraction, frame_shape)
    first, step = (
        rng.integers(levels, size=frame_shape),
        rng.integers(1, levels, frame_shape) * (rng.random(frame_shape) < 0.8),
    )
    return np.where(
        inside, (first + index // rng.choice((1, 1, 1, 2)) % 2 * step) % levels, draw_uniform(levels, shape, rng)
    )


def draw_unbalanced(levels: int, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    """Draw data in which one symbol is more frequent than the others."""
    is_common = rng.random(shape) < rng.uniform(0.2, 1.4) / levels
    return np.where(is_common, rng.integers(levels), draw_uniform(levels, shape, rng))


def draw_runs(levels: int, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    """Draw data in which symbols tend to repeat."""
    changes = rng.random(shape) < rng.uniform(0.3 if levels == 2 else 0.6, 0.9)
    return np.take_along_axis(draw_uniform(levels, shape, rng), np.minimum(changes.cumsum(-1), shape[-1] - 1), -1)


def draw_line_coded(levels: int, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    """Draw binary data in Manchester, pulse-width or pulse-position coding."""
    gap = rng.integers(2, 5)
    zero, one = (
        ([0, 1], [1, 0]),
        ([1] + [0] * (gap - 1), [1] * (gap - 1) + [0]) if gap > 2 else ([1, 0], [1, 1, 0]),
        ([1] + [0] * gap, [1] + [0] * 2 * gap),
    )[rng.integers(3)]
    bits = rng.integers(2, size=np.prod(shape) // 2 + 1)
    chips = np.array([zero + [-1] * (len(one) - len(zero)), one])[bits]
    return chips[chips >= 0][: np.prod(shape)].reshape(shape) * (levels - 1)
