"""Eight-bit recordings of any size, for timing `classify`. They are made a megabyte at a time."""

from pathlib import Path

import numpy as np
from recording_trials import BURSTS, create_ring, draw_log_uniform, draw_white_noise, generate_shaped

from amc_zoo.dsp.arrays import Array

SEGMENT_LENGTH, NAMES = 2**19, ("OOK", "2FSK", "BPSK", "GMSK")


def encode_cu8(samples: Array) -> bytes:
    return np.clip(samples.astype(np.complex64).view(np.float32) + 128, 0, 255).astype(np.uint8).tobytes()


def generate_burst_segment(index: int) -> bytes:
    rng = np.random.default_rng(index)
    samples, (burst, _) = (
        4 * draw_white_noise(SEGMENT_LENGTH, rng),
        BURSTS[NAMES[index % 4]](300, draw_log_uniform(24, 240, rng), rng),
    )
    turning = np.exp(2j * np.pi * rng.uniform(-0.3, 0.3) * np.arange(len(burst)))
    start = rng.integers(SEGMENT_LENGTH - len(burst))
    samples[start : start + len(burst)] += rng.uniform(8, 50) * burst / np.abs(burst).max() * turning
    return encode_cu8(samples)


def write_bursts(path: Path, count: int) -> None:
    with path.open("wb") as file:
        file.writelines(map(generate_burst_segment, range(count)))


def write_continuous(path: Path, segment_count: int) -> None:
    rng = np.random.default_rng(0)
    with path.open("wb") as file:
        file.writelines(
            [
                encode_cu8(
                    120 * generate_shaped(create_ring(4), SEGMENT_LENGTH // 4, 4, rng)[0]
                    + 4 * draw_white_noise(SEGMENT_LENGTH, rng)
                )
            ]
            * segment_count
        )
