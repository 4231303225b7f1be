"""A receiver's front end: from a window of raw samples to frames that are centred and at the model's symbol rate.

The firmware runs `Tuner` itself. Its `front_end.cc` is the streaming form of the other two layers.
"""

import math
from typing import Any

import keras
import numpy as np
from keras import ops

from amc_zoo.layers.registration import register_serializable
from amc_zoo.layers.synchronisation import rotate_phase

BLOCK_LENGTH = 256  # samples in a block, and bins in its spectrum
SUBBAND_COUNT = 8  # the weakest subband measures the noise
SUBBAND_MARGIN = 1.4  # the minimum over the subbands is lower than their mean by about this factor
BIN_THRESHOLD = 8.0  # a bin's power over the noise; the excesses of all bins add up to the block's score
BLOCK_THRESHOLD = 12.0  # the score of an active block
NOISE_DEVIATION_COUNT = 4.0  # standard deviations of the noise that are subtracted from a window's spectrum
FRAME_QUANTILES = (1 / 2, 1 / 6, 5 / 6)  # of the window's energy, at which frames are centred
KERNEL_RADIUS, KERNEL_RESOLUTION = 3, 64  # in samples at the lower rate; table entries per sample
_KERNEL_OFFSETS = np.arange(KERNEL_RADIUS * KERNEL_RESOLUTION + 1) / KERNEL_RESOLUTION
RESAMPLING_KERNEL = (np.sinc(0.9 * _KERNEL_OFFSETS) * np.cos(np.pi / 2 * _KERNEL_OFFSETS / KERNEL_RADIUS)).astype("f4")

_MIN_WINDOW_LENGTH = 4096
_MIN_SAMPLES_PER_SYMBOL, _MAX_SAMPLES_PER_SYMBOL = 2, 256  # of the input
_SPECTRUM_FLOOR = 0.002  # of the peak; weaker bins are ignored
_TAIL_FRACTION = 0.11  # of the power on each side of the extent; a harmonic of a clipped carrier has at most 0.1
_TONE_BANDWIDTH = 2.3  # the entropy bandwidth of a tone under the Hann window, in bins
_ENTROPY_BANDWIDTH, _MAX_EXTENT = 1.1, 2.0  # in a frame, in symbol rates of the model
_MAX_EXTENT_FRACTION = 0.7  # of a frame's sampled band
_EDGE_CONCENTRATION = 0.6  # the mean of −cos(2πf) above which a signal is taken to lie across the band's edge
_EPSILON = 1e-9


def compute_window_length(frame_length: int, samples_per_symbol: float) -> int:
    """Compute the samples, in whole blocks, that one frame spans at the lowest symbol rate."""
    length = max(frame_length * _MAX_SAMPLES_PER_SYMBOL / samples_per_symbol, frame_length, _MIN_WINDOW_LENGTH)
    return math.ceil(length / BLOCK_LENGTH) * BLOCK_LENGTH


@register_serializable
class ExcessPower(keras.layers.Layer):
    """The power above a white noise floor: in each bin from −0.5 cycles per sample upwards, and then in each block.

    Shapes: (batch, window_length, 2) to (batch, BLOCK_LENGTH + block_count).
    """

    def call(self, window: Any) -> Any:
        blocks = ops.reshape(window, (-1, window.shape[1] // BLOCK_LENGTH, 2 * BLOCK_LENGTH))
        dft = np.fft.fftshift(np.fft.fft(np.diag(np.hanning(BLOCK_LENGTH + 1)[:-1])), 1)
        matrix = np.stack([np.hstack([dft.real, dft.imag]), np.hstack([-dft.imag, dft.real])], 1)
        real, imaginary = ops.split(blocks @ matrix.reshape(2 * BLOCK_LENGTH, -1).astype("f4"), 2, 2)
        powers = real * real + imaginary * imaginary
        subbands = ops.reshape(ops.mean(powers, 1), (-1, 1, SUBBAND_COUNT, BLOCK_LENGTH // SUBBAND_COUNT))
        noise = SUBBAND_MARGIN * ops.min(ops.mean(subbands, 3), 2, keepdims=True)
        levels = ops.sum(ops.relu(powers - BIN_THRESHOLD * noise), 2, keepdims=True)
        is_active = ops.cast(levels > BLOCK_THRESHOLD * noise, "float32")
        active_count = ops.sum(is_active, 1)
        threshold = noise[:, 0] * (active_count + NOISE_DEVIATION_COUNT * ops.sqrt(active_count))
        return ops.concatenate([ops.relu(ops.sum(powers * is_active, 1) - threshold), (levels * is_active)[..., 0]], 1)


@register_serializable
class Tuner(keras.layers.Layer):
    """Selects the frequency, the resampling step and the times of a window's frames, from `ExcessPower`'s output.

    The entropy bandwidth, exp(−Σ p log p), is close to the symbol rate for linear modulations, OOK and narrow FSK, and
    sets the step. The step is reduced if the signal's extent would not fit, as with the distant tones of wide FSK.

    The output (batch, 5) has the frequency in cycles per sample, the input samples per frame sample, and the index of
    each frame's centre.
    """

    def __init__(self, frame_length: int, samples_per_symbol: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.frame_length = frame_length
        self.samples_per_symbol = samples_per_symbol

    def call(self, excess: Any) -> Any:
        spectrum, levels = ops.split(excess, [BLOCK_LENGTH], 1)
        window_length = levels.shape[1] * BLOCK_LENGTH
        spectrum = _normalise_sum(ops.relu(_normalise_peak(spectrum) - _SPECTRUM_FLOOR))
        frequency, extent = _measure_extent(spectrum)
        squared_bin_count = ops.exp(-2 * ops.sum(spectrum * ops.log(spectrum), 1, keepdims=True))
        bandwidth = ops.sqrt(ops.maximum(squared_bin_count - _TONE_BANDWIDTH**2, 1.0)) / BLOCK_LENGTH
        max_extent = min(_MAX_EXTENT / self.samples_per_symbol, _MAX_EXTENT_FRACTION)
        step = ops.minimum(_ENTROPY_BANDWIDTH / self.samples_per_symbol / bandwidth, max_extent / extent)
        step = ops.clip(step, _MIN_SAMPLES_PER_SYMBOL / self.samples_per_symbol, window_length / self.frame_length)

        # Limiting the levels spreads the frames evenly over a burst whose power varies.
        levels = _normalise_sum(ops.minimum(_normalise_peak(levels), 0.5))
        centres = ops.concatenate(_locate_quantiles(levels, FRAME_QUANTILES), 1) * BLOCK_LENGTH
        half_span = step * (self.frame_length / 2)
        centres = ops.minimum(ops.maximum(centres, half_span), window_length - half_span)
        return ops.concatenate([frequency, step, centres], 1)

    def get_config(self) -> dict[str, Any]:
        config = {"frame_length": self.frame_length, "samples_per_symbol": self.samples_per_symbol}
        return {**super().get_config(), **config}


@register_serializable
class FrameResampler(keras.layers.Layer):
    """Cuts the frames that `Tuner` selects out of each window, at no particular scale.

    Shapes: (batch, window_length, 2) and (batch, 5) to (batch · 3, frame_length, 2).
    """

    def __init__(self, frame_length: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.frame_length = frame_length

    def call(self, window: Any, tuning: Any) -> Any:
        window_length = window.shape[1]
        frequency, step, centres = ops.split(tuning, [1, 2], 1)
        mixed = rotate_phase(window[..., 0], window[..., 1], -frequency * np.arange(window_length, dtype="f4"))
        offsets = np.arange(self.frame_length, dtype="f4") - (self.frame_length - 1) / 2
        times = ops.expand_dims(centres, 2) + ops.expand_dims(step * offsets, 1)
        times = ops.reshape(times, (-1, len(FRAME_QUANTILES) * self.frame_length, 1))
        radius = math.ceil(KERNEL_RADIUS * window_length / self.frame_length)
        indices = ops.floor(times) + np.arange(-radius, radius + 1, dtype="f4")
        distances = ops.abs(indices - times) / ops.expand_dims(ops.maximum(step, 1.0), 2)
        entries = ops.cast(ops.minimum(distances, KERNEL_RADIUS) * KERNEL_RESOLUTION + 0.5, "int32")
        weights = ops.take(RESAMPLING_KERNEL, entries)
        padded_indices = ops.cast(ops.reshape(indices + radius, (-1, math.prod(indices.shape[1:]))), "int32")
        components = []
        for component in mixed:
            taps = ops.take_along_axis(ops.pad(component, ((0, 0), (radius, radius + 1))), padded_indices, 1)
            components.append(ops.sum(ops.reshape(taps, (-1, *indices.shape[1:])) * weights, 2))
        return ops.reshape(ops.stack(components, -1), (-1, self.frame_length, 2))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "frame_length": self.frame_length}


def _normalise_peak(values: Any) -> Any:
    return values * (1 / (ops.max(values, 1, keepdims=True) + _EPSILON))


def _normalise_sum(values: Any) -> Any:
    """Return positive fractions that add up to one. They are equal if all `values` are zero."""
    values = values + _EPSILON
    return values * (1 / ops.sum(values, 1, keepdims=True))


def _locate_quantiles(fractions: Any, quantiles: tuple[float, ...]) -> list[Any]:
    """Return each quantile's position (batch, 1), where entry k is spread evenly from k to k + 1."""
    preceding = ops.cumsum(fractions, 1) - fractions
    covered = (ops.minimum(ops.relu(quantile - preceding), fractions) / fractions for quantile in quantiles)
    return [ops.sum(parts, 1, keepdims=True) for parts in covered]


def _measure_extent(spectrum: Any) -> tuple[Any, Any]:
    """Return the centre and the width, in cycles per sample, of the band that has all but the spectrum's tails."""
    edge_weights = np.cos(2 * np.pi * np.arange(BLOCK_LENGTH) / BLOCK_LENGTH).astype("f4")
    is_at_edge = ops.cast(ops.sum(spectrum * edge_weights, 1, keepdims=True) > _EDGE_CONCENTRATION, "float32")
    rotated = ops.concatenate(ops.split(spectrum, 2, 1)[::-1], 1)
    spectrum = spectrum * (1 - is_at_edge) + rotated * is_at_edge
    low, high = _locate_quantiles(spectrum, (_TAIL_FRACTION, 1 - _TAIL_FRACTION))
    return (low + high - 1) / (2 * BLOCK_LENGTH) - 0.5 * (1 - is_at_edge), (high - low) / BLOCK_LENGTH
