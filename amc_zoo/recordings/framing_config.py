"""The frames that a model expects of a signal."""

from dataclasses import dataclass

DEFAULT_SAMPLES_PER_SYMBOL = 8


def select_samples_per_symbol(samples_per_symbol: list[float] | None) -> float:
    """Select one value for a model that was trained on these: their median, or the default if they are unknown."""
    return (
        sorted(samples_per_symbol)[len(samples_per_symbol) // 2] if samples_per_symbol else DEFAULT_SAMPLES_PER_SYMBOL
    )


@dataclass(frozen=True)
class FramingConfig:
    """The frame length and samples per symbol of a model, and the most frames to keep of one signal."""

    length: int
    samples_per_symbol: float = DEFAULT_SAMPLES_PER_SYMBOL
    max_frame_count: int = 32
    symbol_rate: float | None = None  # symbols per sample of the recording, in place of the estimate
