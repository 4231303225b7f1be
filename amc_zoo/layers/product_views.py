"""Products of learned filters' outputs, and their spectra."""

from typing import Any

import keras
import numpy as np
from keras import ops

from amc_zoo.dsp.arrays import Array
from amc_zoo.layers.blocks import count_blocks, split_blocks
from amc_zoo.layers.complex import ComplexConv1D
from amc_zoo.layers.registration import register_serializable

_INITIAL_CUTOFFS = (0.105, 0.21, 0.0525, 0.375)  # cycles per sample
_BLOCK_LENGTH, _BIN_COUNT = 64, 32


@register_serializable
class ProductViews(ComplexConv1D):
    """Passes the signal through `pairs` pairs (a, b) of complex FIR filters and gives a, a·conj(b) and a·b.

    a·conj(b) covers the envelope and the instantaneous frequency, and a·b the squared signal. Filtering
    first keeps out-of-band noise out of the products. There is no root, logarithm or angle, so the layer
    runs in int8 on a microcontroller.

    Shapes: (batch, length, 2) to (batch, length / stride, 6 · pairs).
    """

    def __init__(self, pairs: int = 6, taps: int = 15, stride: int = 2, **kwargs: Any) -> None:
        super().__init__(2 * pairs, taps, stride, **kwargs)
        self.pairs = pairs

    def build(self, shape: tuple[int, ...]) -> None:
        super().build(shape)
        self.real.assign(self._create_initial_filters())
        self.imaginary.assign(ops.zeros(self.imaginary.shape))

    def _create_initial_filters(self) -> Array:
        """Create low-pass filters: equal in even pairs (an envelope), a lag apart in odd ones (an FM discriminator)."""
        pair = np.arange(self.pairs)
        cutoff = np.take(_INITIAL_CUTOFFS, pair // 2, mode="wrap") * 0.85 ** (pair // (2 * len(_INITIAL_CUTOFFS)))
        half_lag = pair % 2 * np.minimum(0.1125 / cutoff, 2)
        time = (np.arange(self.taps) - self.taps // 2)[:, None, None] + np.stack([half_lag, -half_lag])
        filters = np.sinc(2 * cutoff * time) * np.hanning(self.taps + 2)[1:-1, None, None]
        return (filters / filters.sum(0)).reshape(self.taps, 1, -1)

    def call(self, iq: Any) -> Any:
        a_i, b_i, a_q, b_q = ops.split(super().call(iq), 4, -1)
        ii, qq, iq, qi = a_i * b_i, a_q * b_q, a_i * b_q, a_q * b_i
        return ops.concatenate([a_i, a_q, ii + qq, qi - iq, ii - qq, iq + qi], -1)

    def get_config(self) -> dict[str, Any]:
        config = super().get_config()
        return {"pairs": config.pop("filters") // 2, **config}


@register_serializable
class ProductSpectra(keras.layers.Layer):
    """The central 32 DFT magnitudes of each complex output of `ProductViews`, averaged over blocks of 64 steps.

    Coherent integration over a block finds carrier and symbol-rate lines below the noise.

    Shapes: (batch, length, 6 · pairs) to (batch, 96 · pairs).
    """

    def call(self, views: Any) -> Any:
        pair_count = views.shape[2] // 6
        blocks = ops.transpose(split_blocks(views, _BLOCK_LENGTH), (0, 2, 1))
        blocks = ops.reshape(blocks, (-1, 3, 2, pair_count, _BLOCK_LENGTH))
        rows = ops.reshape(ops.concatenate([blocks[:, :, 0], blocks[:, :, 1]], -1), (-1, 2 * _BLOCK_LENGTH))
        dft = np.fft.fft(np.eye(_BLOCK_LENGTH), norm="ortho")[:, np.arange(_BIN_COUNT) - _BIN_COUNT // 2]
        real, imaginary = (
            rows @ ops.convert_to_tensor(np.concatenate(parts), self.compute_dtype)
            for parts in ((dft.real, -dft.imag), (dft.imag, dft.real))
        )
        magnitudes = ops.sqrt(real * real + imaginary * imaginary + 1e-4)
        block_count = count_blocks(views, _BLOCK_LENGTH)
        return ops.mean(ops.reshape(magnitudes, (-1, block_count, 3 * pair_count * _BIN_COUNT)), 1)
