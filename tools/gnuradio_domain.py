"""Makes a Rician domain of Dataset A with GNU Radio, as an independent check of the simulator.

    /usr/bin/python3 tools/gnuradio_domain.py D4 gnuradio_d4.npz [frames per class and SNR]

It needs Debian's `gnuradio` and uses nothing of amc_zoo. It prints the frames/s that it reached.
"""

import sys
import time
from typing import Any

import numpy as np
from gnuradio import analog, blocks, channels, digital, gr
from gnuradio import filter as filters

LENGTH, STRIDE, SETTLING, FRAMES_A_RUN = 128, 160, 1000, 200
DOMAINS = {
    f"D{first + n}": (sps, snrs)
    for first, snrs in ((4, range(20, 31, 2)), (10, range(-4, 7, 2)))
    for n, sps in enumerate((8, 4, 16))
}
POINTS = {
    "8PSK": np.exp(2j * np.pi * np.arange(8) / 8),
    "BPSK": np.array([-1, 1]),
    "2ASK": np.array([0, 1]),
    "PAM4": np.array([-3, -1, 1, 3]),
    "QAM16": np.array([i + 1j * q for i in (-3, -1, 1, 3) for q in (-3, -1, 1, 3)]),
    "QPSK": np.array([1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j]),
}
CLASSES = (*POINTS, "2FSK", "4FSK", "GFSK")


def create_transmitter(name: str, sps: int, symbols: int, rng: np.random.Generator) -> list[Any]:
    if name in POINTS:
        taps = filters.firdes.root_raised_cosine(sps, sps, 1, 0.35, 16 * sps + 1)
        source = blocks.vector_source_c(rng.choice(POINTS[name], symbols).astype(complex).tolist())
        return [source, filters.interp_fir_filter_ccf(sps, taps)]
    if name == "GFSK":
        bits = blocks.vector_source_b(rng.integers(256, size=symbols // 8 + 1).tolist())
        return [bits, digital.gfsk_mod(sps, sensitivity=0.5 * np.pi / sps, bt=0.35)]
    levels = rng.choice([-1.0, 1.0] if name == "2FSK" else [-3.0, -1.0, 1.0, 3.0], symbols)
    source = blocks.vector_source_f(levels.tolist())
    return [source, blocks.repeat(gr.sizeof_float, sps), analog.frequency_modulator_fc(np.pi / sps)]


def receive_frames(name: str, sps: int, rng: np.random.Generator) -> np.ndarray:
    """Noise-free frames of one run through the paper's channel."""
    samples = 2 * SETTLING + FRAMES_A_RUN * STRIDE
    seed = int(rng.integers(1, 2**30))
    channel = channels.dynamic_channel_model(
        200e3, 0.01, 50, 0.01, 500, 8, 70, True, 4, [0, 0.9, 1.7], [1, 0.8, 0.3], 8, 0, seed
    )
    graph, sink = gr.top_block(), blocks.vector_sink_c()
    graph.connect(*create_transmitter(name, sps, samples // sps, rng), channel, sink)
    graph.run()
    starts = SETTLING + STRIDE * np.arange(FRAMES_A_RUN) + rng.integers(STRIDE - LENGTH, size=FRAMES_A_RUN)
    return np.array(sink.data(), np.complex64)[starts[:, None] + np.arange(LENGTH)]


def main(domain: str, path: str, count: str = "400") -> None:
    (sps, snrs), rng, start = DOMAINS[domain], np.random.default_rng(0), time.perf_counter()
    iq, labels, levels = [], [], []
    for name in CLASSES:
        runs = len(snrs) * int(count) // FRAMES_A_RUN
        frames = rng.permutation(np.concatenate([receive_frames(name, sps, rng) for _ in range(runs)]))
        snr = np.resize(snrs, len(frames))
        noise = rng.normal(size=(*frames.shape, 2)) @ [1, 1j]
        iq.append(frames + noise * np.sqrt(np.mean(np.abs(frames) ** 2) / 2 / 10 ** (snr[:, None] / 10)))
        labels += [name] * len(frames)
        levels += snr.tolist()
    print(len(labels) / (time.perf_counter() - start))
    np.savez(path, iq=np.concatenate(iq).astype(np.complex64), label=labels, snr=levels)


if __name__ == "__main__":
    main(*sys.argv[1:])
