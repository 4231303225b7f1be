import keras
import numpy as np
import pytest
import tensorflow as tf

from amc_zoo import layers
from amc_zoo.dsp.arrays import draw_complex_normal, to_complex, to_iq

X = draw_complex_normal((3, 64), np.random.default_rng(0))


def approximate_pairs(first, second):
    return pytest.approx(np.stack([first, second], -1), abs=1e-4)


@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_unit_rms(scale):
    unit = X / np.sqrt(np.mean(abs(X) ** 2, 1, keepdims=True))
    assert layers.UnitRMS()(to_iq(X * scale)).numpy() == approximate_pairs(unit.real, unit.imag)


def test_views_agree_with_numpy():
    assert layers.Spectra()(to_iq(X)).numpy() == approximate_pairs(abs(np.fft.fft(X)) / 8, abs(np.fft.fft(X**2)) / 8)
    assert layers.AmplitudePhase()(to_iq(X)).numpy() == approximate_pairs(abs(X), np.angle(X))
    assert to_complex(layers.TurnBack()(to_iq(X), tf.fill((3, 1), 0.7)).numpy()) == pytest.approx(
        X * np.exp(-0.7j), abs=1e-5
    )


def test_product_views_are_products_of_complex_filters(rng):
    layer, filters = layers.ProductViews(pairs=1, taps=5, stride=1), draw_complex_normal((5, 1, 2), rng)
    layer.build((None, 64, 2))
    layer.set_weights([filters.real, filters.imag])
    a, b = (np.convolve(X[0], filters[::-1, 0, n], "same") for n in (0, 1))
    views = to_complex(layer(to_iq(X)).numpy()[0].reshape(64, 3, 2))
    assert views == pytest.approx(np.stack([a, a * b.conj(), a * b], -1), abs=1e-4)


def test_gradient_reversal():
    x = tf.constant([1.0, -2.0])
    with tf.GradientTape() as tape:
        tape.watch(x)
        squares = layers.GradientReversal()(x, scale=0.25) ** 2
    assert squares.numpy().tolist() == [1, 4]
    assert tape.gradient(squares, x).numpy().tolist() == [-0.5, 1]


@pytest.mark.parametrize(("length", "channel_count"), [(8, 3), (8, 128), (7, 128)])
def test_training_forms_agree_with_the_stock_layers(length, channel_count, rng):
    x = tf.constant(rng.standard_normal((2, length, channel_count), np.float32))
    fast = keras.Sequential([layers.ShortConv1D(5, bias_initializer="ones"), layers.PairMaxPooling1D()])
    stock = keras.Sequential([keras.layers.Conv1D(5, 3, padding="same"), keras.layers.MaxPooling1D()])
    fast.build(x.shape), stock.build(x.shape), stock.set_weights(fast.get_weights())
    results = []
    for model in (fast, stock):
        with tf.GradientTape() as tape:
            tape.watch(x)
            squares = model(x, training=True) ** 2
        results.append([squares, *tape.gradient(squares, [x, *model.trainable_weights])])
    for actual, expected in zip(*results, strict=True):
        assert actual.numpy() == pytest.approx(expected.numpy(), abs=1e-3)


def test_product_spectra_are_mean_dft_magnitudes(rng):
    signal = draw_complex_normal((2, 128, 3), rng)
    spectra = np.fft.fftshift(abs(np.fft.fft(signal.reshape(2, 2, 64, 3), axis=2)), 2)[:, :, 16:48] / 8
    actual = layers.ProductSpectra()(to_iq(signal).reshape(2, 128, 6)).numpy()
    assert actual == pytest.approx(spectra.mean(1).mT.reshape(2, -1), abs=5e-3)


@pytest.mark.parametrize(("samples_per_symbol", "length"), [(8, 128), (4, 128), (5.5, 100)])
def test_constellation_views_find_qpsks_phase_line_and_grid(samples_per_symbol, length, simulate_frames):
    frames = simulate_frames(
        32, ("QPSK", "8PSK"), (40,), samples_per_symbol=samples_per_symbol, frame_length=length, random_phase=True
    )
    qpsk, psk8 = np.median(layers.ConstellationViews(samples_per_symbol)(frames.iq).numpy().reshape(2, 32, 88), 1)
    fourth_power, eighth_power, grid = 82, 84, 40 + 6
    assert qpsk[fourth_power] > 0.9 and psk8[fourth_power] < 0.2 and psk8[eighth_power] > 0.7
    assert qpsk[grid] == pytest.approx(np.cos(7 * 0.6 / np.sqrt(2)), abs=0.06)


def test_constellation_views_are_finite_on_silence():
    assert np.isfinite(layers.ConstellationViews()(np.zeros((1, 40, 2), np.float32))).all()
