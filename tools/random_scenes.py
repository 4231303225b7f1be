"""The detector's precision and recall on random scenes of 1 to 100 signals, which the presets' simulator did not make.

python tools/random_scenes.py [--seed 1]
"""

from typing import NamedTuple

import numpy as np
import typer
from recording_trials import BURSTS, Random, draw_log_uniform, draw_white_noise
from tabulate import tabulate

from amc_zoo.dsp.arrays import Array
from amc_zoo.inference import ClassifiedSignal, classify_recording, open_classifier
from amc_zoo.recordings.recording import wrap_array

_LENGTH = 2**19
_NAMES = ("OOK", "2FSK", "GMSK", "4FSK", "BPSK", "QPSK", "8PSK", "QAM16")


class Placement(NamedTuple):
    """In samples and cycles per sample. `width` has 95 % of the power; `spacing` is kept free of other signals."""

    name: str
    start: int
    stop: int
    centre: float
    width: float
    spacing: float
    snr_db: float


def generate_scene(signal_count: int, rng: Random) -> tuple[Array, list[Placement]]:
    """Place bursts and continuous signals at 8 to 30 dB, apart in time or in frequency."""
    samples, placements = draw_white_noise(_LENGTH, rng), list[Placement]()
    while len(placements) < signal_count:
        is_continuous, name = rng.random() < 0.25, str(rng.choice(_NAMES))
        rate = draw_log_uniform(min(16 * signal_count, 500) if is_continuous else 12, 900, rng)
        symbol_count = (
            _LENGTH / rate + 1 if is_continuous else min(draw_log_uniform(150, 1500, rng), 0.6 * _LENGTH / rate)
        )
        burst, nominal_width = BURSTS[name](int(symbol_count), rate, rng)
        burst = burst[:_LENGTH]
        cumulative = np.fft.fftshift(abs(np.fft.fft(burst, 2 ** int(np.log2(len(burst))))) ** 2).cumsum()
        width = float(np.diff(cumulative.searchsorted(cumulative[-1] * np.array([0.025, 0.975])))[0]) / len(cumulative)
        spacing = 1.6 * max(width, nominal_width / rate)
        for _ in range(20 * (spacing < 0.8)):
            start, centre = int(rng.integers(_LENGTH - len(burst) + 1)), rng.uniform(-1, 1) * (0.48 - spacing / 2)
            new = Placement(name, start, start + len(burst), centre, width, spacing, rng.uniform(8, 30))
            if not any(_is_too_near(new, other) for other in placements):
                gain = np.sqrt(10 ** (new.snr_db / 10) * width / np.mean(abs(burst) ** 2))
                samples[start : new.stop] += gain * burst * np.exp(2j * np.pi * centre * np.arange(len(burst)))
                placements.append(new)
                break
    return samples, placements


def _is_too_near(first: Placement, second: Placement) -> bool:
    gap, min_gap = max(first.start - second.stop, second.start - first.stop), 200 / min(first.width, second.width)
    return gap < min_gap and abs(first.centre - second.centre) < (first.spacing + second.spacing) / 2


def is_match(signal: ClassifiedSignal, expected: Placement) -> bool:
    """Its centre is in the middle half of the band, its width within a factor of 5, and 70 % of its time shared."""
    shared = min(signal.start + signal.length, expected.stop) - max(signal.start, expected.start)
    is_in_band = abs(signal.frequency_offset - expected.centre) < expected.width / 4
    return (
        is_in_band
        and 0.2 < signal.bandwidth / expected.width < 5
        and shared > 0.7 * max(signal.length, expected.stop - expected.start)
    )


def main(seed: int = 0, signals_per_row: int = 200, verbose: bool = False) -> None:
    classifier, rows = open_classifier("general"), []
    for signal_count in (1, 3, 10, 30, 100):
        counts = np.zeros(3)
        for index in range(min(signals_per_row // signal_count, signals_per_row // 4)):
            samples, expected = generate_scene(signal_count, np.random.default_rng([seed, signal_count, index]))
            actual = list(classify_recording(wrap_array(samples, "scene"), classifier))
            missed = [item for item in expected if not any(is_match(signal, item) for signal in actual)]
            counts += len(expected) - len(missed), len(actual), len(expected)
            if verbose:
                extra = [signal for signal in actual if not any(is_match(signal, item) for item in expected)]
                print(*(f"{signal_count} {index} {item}\n" for item in (*missed, *extra)), sep="", end="")
        rows.append([signal_count, counts[2], 100 * counts[0] / counts[1], 100 * counts[0] / counts[2]])
    print(tabulate(rows, ["signals per scene", "signals", "precision", "recall"], "pipe", (".0f", ".0f", ".1f", ".1f")))


if __name__ == "__main__":
    typer.run(main)
