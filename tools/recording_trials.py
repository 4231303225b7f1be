"""`classify` on random recordings and on noise, made by code that shares nothing with the presets' simulator.

python tools/recording_trials.py [--model embedded] [--snr 5 5]
"""

from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import typer
from scipy import ndimage, signal
from tabulate import tabulate

from amc_zoo.dsp.arrays import Array
from amc_zoo.inference import classify_recording, open_classifier
from amc_zoo.recordings.recording import wrap_array

type Random = np.random.Generator
BINARY_FSK = {"2FSK", "GFSK", "GMSK"}
_MAX_LENGTH = 300_000


def draw_log_uniform(low: float, high: float, rng: Random) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def generate_shaped(points: Array, count: int, rate: float, rng: Random, rotation: float = 0) -> tuple[Array, float]:
    symbols = rng.choice(points, count) * np.exp(2j * np.pi * rotation * np.arange(count))
    rolloff, length = rng.choice((0.2, 0.35, 0.5)), int(count * rate)
    position = np.fft.fftfreq(length, 1 / rate)
    gain = np.sqrt((1 + np.cos(np.pi * np.clip((abs(position) - (1 - rolloff) / 2) / rolloff, 0, 1))) / 2)
    return np.fft.ifft(np.fft.fft(symbols)[np.rint(position * count).astype(int) % count] * gain), 1.2


def hold_symbols(symbols: Array, rate: float) -> Array:
    return symbols[(np.arange(int(len(symbols) * rate)) / rate).astype(int)].astype(float)


def draw_packet(count: int, rng: Random) -> Array:
    return np.append(np.arange(count // 6) % 2, rng.integers(2, size=count - count // 6))


def generate_ook(count: int, rate: float, rng: Random) -> tuple[Array, float]:
    codes = ([0], [1]), ([0, 1], [1, 0]), ([1, 0, 0], [1, 1, 0]), ([1, 0, 0, 0], [1, 0, 0, 0, 0, 0, 0, 0])
    code = codes[rng.integers(4)]
    return hold_symbols(np.concatenate([code[bit] for bit in draw_packet(count, rng)])[:count], rate), 2


def generate_fsk(levels: Array, index: float, smoothing: float, rate: float) -> tuple[Array, float]:
    frequency = ndimage.gaussian_filter1d(hold_symbols(levels, rate), 0.1325 * rate / smoothing)
    return np.exp(1j * np.pi * index * frequency.cumsum() / rate), index * levels.max() + 1


def draw_message(count: int, rate: float, rng: Random) -> Array:
    if rng.random() < 0.5:
        return np.sqrt(2) * np.sin(np.arange(int(count * rate)) / rate * 2)
    noise = signal.resample(rng.standard_normal(count), int(count * rate))
    return noise / noise.std()


def generate_ofdm(count: int, rate: float, rng: Random) -> tuple[Array, float]:
    blocks = np.fft.ifft(np.pad(1j ** rng.integers(4, size=(count // 80 + 1, 52)), ((0, 0), (6, 6)))) * (
        -1
    ) ** np.arange(64)
    return signal.resample(np.hstack([blocks[:, -16:], blocks]).ravel()[:count], int(count * rate)), 1


def generate_sweep(count: int, rate: float, rng: Random) -> tuple[Array, float]:
    return np.exp(2j * np.pi * np.cumsum(np.arange(int(count * rate)) / rate / 128 % 1 - 0.5) / rate), 1


def create_ring(count: int) -> Array:
    return np.exp(2j * np.pi * np.arange(count) / count)


_GRID = (np.arange(-3, 4, 2)[:, None] + 1j * np.arange(-3, 4, 2)).ravel()
# Each gives a burst of `n` symbols of `r` samples, and its bandwidth in symbol rates.
BURSTS: dict[str, Callable[[int, float, Random], tuple[Array, float]]] = {
    "OOK": generate_ook,
    "BPSK": lambda n, r, g: (
        generate_shaped(create_ring(2), n, r, g)
        if g.random() < 0.6
        else (hold_symbols(2 * draw_packet(n, g) - 1, r), 2)
    ),
    "QPSK": lambda n, r, g: generate_shaped(create_ring(4), n, r, g),
    "8PSK": lambda n, r, g: generate_shaped(create_ring(8), n, r, g),
    "QAM16": lambda n, r, g: generate_shaped(_GRID, n, r, g),
    "2FSK": lambda n, r, g: generate_fsk(2 * draw_packet(n, g) - 1, draw_log_uniform(0.6, min(8, r / 4), g), 5, r),
    "GMSK": lambda n, r, g: generate_fsk(2 * draw_packet(n, g) - 1, 0.5, 0.3, r),
    "4FSK": lambda n, r, g: generate_fsk(2 * g.integers(4, size=n) - 3, draw_log_uniform(0.3, min(2, r / 12), g), 2, r),
    "AM-DSB-WC": lambda n, r, g: (1 + 0.35 * draw_message(n, r, g), 1),
    "FM": lambda n, r, g: (np.exp(2j * np.pi * np.cumsum(draw_message(n, r, g)) / r * min(1, r / 16)), 4),
    "carrier": lambda n, r, g: (np.ones(int(n * r)), 1),
    "OFDM": lambda n, r, g: generate_ofdm(max(n, 400), min(r, 300), g),
    "chirp": lambda n, r, g: generate_sweep(max(n, 400), min(r, 300), g),
    "MFSK": lambda n, r, g: (generate_fsk(2 * g.integers(8, size=max(n // 8, 40)) - 7, 1, 2, 8 * r)[0], 1),
    "pi/4-DQPSK": lambda n, r, g: generate_shaped(create_ring(4), n, r, g, rotation=1 / 8),
}


class Trial(NamedTuple):
    samples: Array
    bursts: int
    note: str


def draw_white_noise(length: int, rng: Random) -> Array:
    return rng.standard_normal(2 * length, np.float32).view(np.complex64) * np.float32(0.5**0.5)


def generate_recording(name: str, snr_range: tuple[float, float], rng: Random) -> Trial:
    """One to three bursts, or a continuous signal: off-centre, within `snr_range` in its band, with DC."""
    rate, snr, bursts = draw_log_uniform(5, 1500, rng), rng.uniform(*snr_range), int(rng.integers(4))
    burst, width = BURSTS[name](int(min(draw_log_uniform(150, 2000, rng), _MAX_LENGTH / rate)), rate, rng)
    bursts = min(bursts, 1) if name == "carrier" else bursts  # several would be on-off keying
    pause = np.zeros(int(max(len(burst) * rng.uniform(0.5, 1.5), 300 * rate)))
    sent = np.concatenate([pause[::2], *[burst, pause] * bursts]) if bursts else burst
    room = max(0.4 - width / rate, 0.05)
    offset = rng.uniform(0.02, room) * rng.choice((-1, 1))
    gain = np.sqrt(10 ** (snr / 10) * width / rate / np.mean(abs(burst) ** 2))
    samples = (
        gain * sent * np.exp(2j * np.pi * (offset * np.arange(len(sent)) % 1)) + draw_white_noise(len(sent), rng) + 0.3
    )
    note = f"{len(burst) / rate:.0f} symbols of {rate:.1f}, {width:.1f} wide, at {offset:.3f}, {snr:.0f} dB"
    return Trial(samples.astype(np.complex64), max(bursts, 1), note)


def generate_noise(index: int) -> Array:
    """White, filtered, sloped, stepped in gain or coarsely quantised."""
    rng = np.random.default_rng([index, 1])
    samples, kind = draw_white_noise(int(draw_log_uniform(8e3, 5e5, rng)), rng), index % 8
    position = np.fft.fftfreq(len(samples))
    turn = np.exp(2j * np.pi * rng.uniform(-0.3, 0.3) * rng.integers(2) * np.arange(len(samples)))
    if kind in (1, 2):
        samples = signal.sosfilt(
            signal.butter(rng.integers(1, 9), draw_log_uniform(0.02, 0.9, rng), output="sos"), samples
        )
        samples = samples * turn + draw_white_noise(len(samples), rng) * (kind == 2) * draw_log_uniform(0.003, 0.3, rng)
    elif kind == 3:
        samples = np.fft.ifft(np.fft.fft(samples) / (abs(position) + position[1]) ** rng.choice((0.25, 0.5, 1)))
    elif kind == 4:
        samples = signal.lfilter([1], [1, -(1 - draw_log_uniform(0.005, 0.5, rng))], samples) * turn
    elif kind == 5:
        samples = signal.lfilter(draw_white_noise(int(rng.integers(2, 12)), rng), [1], samples) + 1
    elif kind == 6:
        samples = samples * np.where(
            abs(position) < rng.uniform(0.1, 0.4), 1, draw_log_uniform(0.2, 5, rng)
        )  # a step in time
    elif kind == 7:
        samples = np.round(samples * draw_log_uniform(0.5, 5, rng)) + 0.5 + 0.5j
    return samples.astype(np.complex64)


def main(
    model: str = "general",
    each: int = 20,
    noises: int = 100,
    seed: int = 0,
    snr: tuple[float, float] = (12, 35),
    verbose: bool = False,
) -> None:
    classifier, confidences = open_classifier(model), []
    rows: list[list[Any]] = []
    for name in (name for name in BURSTS if name in classifier.classes and each):
        counts: Counter[str] = Counter()
        for index in range(each):
            trial = generate_recording(name, snr, np.random.default_rng([seed, index, *name.encode()]))
            actual = list(classify_recording(wrap_array(trial.samples, name), classifier))
            best = max(actual, key=lambda item: item.energy, default=None)
            prediction = best and best.modulation
            is_near = prediction == name or {prediction, name} <= BINARY_FSK
            counts.update(exact=prediction == name, near=is_near, counted=len(actual) == trial.bursts)
            confidences += [(best.confidence, prediction == name)] if best else []
            if verbose and not (is_near and len(actual) == trial.bursts):
                print(name, index, trial.note, trial.bursts, len(actual), actual and best)
        rows.append([name, *(100 * counts[key] / each for key in ("exact", "near", "counted"))])
    if each:
        rows.append(["mean", *np.mean([row[1:] for row in rows], 0)])
        print(tabulate(rows, ["sent", "named", "any binary FSK counting", "bursts counted"], "pipe", ".0f"))
        confidence, correct = np.transpose(confidences)
        for low, high in ((0, 0.7), (0.7, 0.9), (0.9, 1.01)):
            if (inside := (low <= confidence) & (confidence < high)).any():
                print(f"{inside.sum()} answers of mean confidence {confidence[inside].mean():.0%}:", end=" ")
                print(f"{correct[inside].mean():.0%} right")
    numbers = range(1000 * seed, 1000 * seed + noises)
    alarms = [n for n in numbers if any(classify_recording(wrap_array(generate_noise(n), "noise"), classifier))]
    print(f"{len(alarms)} of {noises} noise files report a signal: {alarms}")


if __name__ == "__main__":
    typer.run(main)
