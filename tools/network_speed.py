"""Times each architecture's training step beside its PyTorch twin, and each method's batches beside its steps.

python tools/network_speed.py networks VENV/bin/python [--model A]... [--both]
python tools/network_speed.py batches [--method M]...

Use an idle machine.
"""

import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated

import keras
import numpy as np
import tensorflow as tf
import typer
from tabulate import tabulate
from threadpoolctl import threadpool_limits

from amc_zoo import models
from amc_zoo.adaptation import METHODS, Method, SourceOnly
from amc_zoo.adaptation.fitting.batching import Batches, Chunk
from amc_zoo.datasets import load_frames
from amc_zoo.datasets.class_lists import CLASSES_2016
from amc_zoo.models.size import count_parameters

BATCH_SIZE, SECONDS, CHUNK_STEP_COUNT, CHUNK_COUNT = 128, 1, 16, 16
OWN_NETWORKS = ("compact", "tiny", "symbol_net")
app = typer.Typer()


def measure_step_rate(method: Method, chunk: Chunk) -> float:
    """Return the median steps per second on the chunk's first batch."""
    batch = {key: tf.constant(values[0]) for key, values in chunk.items()}
    step = tf.function(method.train_step, jit_compile=method.jit_compile, autograph=False)
    durations: list[float] = []
    while len(durations) < 4 or sum(durations[1:]) < SECONDS:
        start = time.perf_counter()
        step(batch)["loss"].numpy()
        durations.append(time.perf_counter() - start)
    return 1 / float(np.median(durations[1:]))


def measure_batch_rate(draw_batches: Batches, thread_count: int) -> float:
    """Return the batches per second, in the middle of a run."""
    start = time.perf_counter()
    with ThreadPoolExecutor(thread_count) as pool, threadpool_limits(1, "blas"):
        list(
            pool.map(lambda seed: draw_batches(np.random.default_rng(seed), 500, CHUNK_STEP_COUNT), range(CHUNK_COUNT))
        )
    return CHUNK_COUNT * CHUNK_STEP_COUNT / (time.perf_counter() - start)


@app.command("networks")
def time_networks(torch_python: Path, model: list[str] | None = None, both: bool = False) -> None:
    """`--both` also times the setting of XLA that is not the default."""
    iq = np.random.default_rng(0).standard_normal((1, BATCH_SIZE, 128, 2), np.float32)
    chunk, lines = {"iq": iq, "label": np.zeros((1, BATCH_SIZE), np.int32)}, []
    for name in model or models.ARCHITECTURES:
        keras.backend.clear_session()
        method = SourceOnly(models.build(name, classes=CLASSES_2016))
        method.compile()
        rate, other_rate, peer_rate = BATCH_SIZE * measure_step_rate(method, chunk), None, None
        if both:
            method.compile(jit_compile=not method.jit_compile)
            other_rate = BATCH_SIZE * measure_step_rate(method, chunk)
        if name not in OWN_NETWORKS:
            command = torch_python, Path(__file__).with_name("torch_peer.py"), name, BATCH_SIZE, SECONDS
            parameter_count, peer_rate = map(float, subprocess.check_output(list(map(str, command))).split())
            # PyTorch's recurrent layers have two biases.
            assert abs(parameter_count / count_parameters(method.classifier) - 1) < 0.03, name
        lines.append([name, rate, peer_rate, peer_rate and rate / peer_rate, *[other_rate] * both])
    headings = ["architecture", "frames/s", "PyTorch", "ratio", *["other XLA setting"] * both]
    print(tabulate(lines, headings, "pipe", floatfmt=("", ",.0f", ",.0f", ".1f", ",.0f")))


@app.command("batches")
def time_batches(names: Annotated[list[str] | None, typer.Option("--method")] = None) -> None:
    source, target = (load_frames(f"mmda_dataset_a/{name}") for name in ("D1", "D11"))
    lines = []
    for name in names or METHODS:
        method = METHODS[name](models.build(classes=source.classes))
        method.compile()
        draw_batches = method.batches(source, target.unlabelled() if method.uses_target else None, BATCH_SIZE, 1000)
        step_rate = measure_step_rate(method, draw_batches(np.random.default_rng(0), 500, 1))
        lines.append([name, step_rate, *(measure_batch_rate(draw_batches, count) for count in (1, 2))])
    print(tabulate(lines, ["method", "steps/s", "batches/s, one thread", "two threads"], "pipe", floatfmt=",.0f"))


if __name__ == "__main__":
    app()
