"""A recording's spectrogram, with a box around each signal, and the evidence for its emitters."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from PIL import Image, PngImagePlugin
from scipy.signal import spectrogram

from amc_zoo.atomic_io import compute_checksum, validate_replaceable, write_atomically
from amc_zoo.dsp.arrays import Array, to_decibels
from amc_zoo.evaluation.evidence_plot import plot_evidence
from amc_zoo.inference import ClassifiedSignal, Emitter
from amc_zoo.inference.extraction import read_baseband, select_decimation_factor
from amc_zoo.recordings import Recording

_MAX_COLUMN_COUNT, _MAX_AVERAGE_COUNT, _MAX_LABEL_COUNT = 1200, 16, 40
_MAX_EVIDENCE_COUNT = 8  # emitters
_CHECKSUM_KEY = "amc_zoo-sha256"


def plot_signals(
    recording: Recording,
    signals: Sequence[ClassifiedSignal],
    emitters: Sequence[Emitter],
    path: Path,
    overwrite: bool = False,
) -> None:
    """Write the annotated spectrogram as a PNG file."""
    validate_replaceable(path, _is_unchanged, overwrite)
    length, rate = recording.length or 0, recording.rate or 1.0
    bins = int(np.clip(2 ** round(np.log2(length) / 2), 32, 512))
    levels = to_decibels(np.array(list(_compute_columns(recording, bins))).T + 1e-300)
    levels = levels[: bins // 2] if recording.is_real else np.fft.fftshift(levels, 0)
    seconds, hertz = (1 / rate, rate / 1e3) if recording.rate else (1, 1)

    shown = emitters[:_MAX_EVIDENCE_COUNT]
    figure = Figure(figsize=(11, 4.5 + 2.3 * len(shown)), dpi=110, layout="constrained")
    grid = figure.add_gridspec(1 + len(shown), 2, height_ratios=[2.2] + [1] * len(shown))
    axes = figure.add_subplot(grid[0, :])
    for number, emitter in enumerate(shown, 1):
        burst = max((signals[index] for index in emitter.signal_indices), key=lambda signal: signal.energy)
        panels = [figure.add_subplot(grid[number, column]) for column in (0, 1)]
        samples = next(read_baseband(recording, burst, emitter))
        plot_evidence(
            panels, samples, rate / select_decimation_factor(recording, emitter), emitter, bool(recording.rate)
        )
        panels[0].set_title(f"emitter {number} of {len(emitters)}: {emitter.modulation}", parse_math=False)
    lowest = 0 if recording.is_real else -hertz / 2
    top = levels.max()
    image_style = {"vmin": max(np.quantile(levels, 0.2), top - 70), "vmax": top, "aspect": "auto", "origin": "lower"}
    axes.imshow(levels, extent=(0, length * seconds, lowest, hertz / 2), **image_style)
    numbers = {index: number for number, emitter in enumerate(emitters, 1) for index in emitter.signal_indices}
    for index, signal in enumerate(signals):
        emitter = emitters[numbers[index] - 1]
        height = max(signal.bandwidth / rate, 0.012) * hertz
        corner = signal.start * seconds, signal.frequency_offset / rate * hertz - height / 2
        axes.add_patch(Rectangle(corner, signal.length * seconds, height, fill=False, color="red", linewidth=1))
        if index == emitter.signal_indices[0] and numbers[index] <= _MAX_LABEL_COUNT:
            label, box = (
                f"{numbers[index]}: {emitter.modulation} {emitter.confidence:.0%}",
                {"facecolor": "white", "pad": 1, "linewidth": 0},
            )
            label_style: dict[str, Any] = {"xytext": (0, 3), "textcoords": "offset points", "fontsize": 8, "bbox": box}
            axes.annotate(label, (corner[0], min(corner[1] + height, 0.46 * hertz)), parse_math=False, **label_style)
    axes.set_title(os.fsencode(Path(recording.name).name).decode(errors="replace"), parse_math=False)
    axes.set_xlabel("time (s)" if recording.rate else "sample")
    axes.set_ylabel("offset (kHz)" if recording.rate else "cycles per sample")
    (canvas := FigureCanvasAgg(figure)).draw()
    image, text = Image.fromarray(np.asarray(canvas.buffer_rgba())), PngImagePlugin.PngInfo()
    text.add_text(_CHECKSUM_KEY, compute_checksum(image.tobytes()))
    with write_atomically(path) as staging_path:
        image.save(staging_path, "png", pnginfo=text)


def _is_unchanged(path: Path) -> bool:
    with Image.open(path) as image:
        return bool(image.info[_CHECKSUM_KEY] == compute_checksum(image.tobytes()))


def _compute_columns(recording: Recording, bins: int) -> Iterator[Array]:
    """Of a long recording, each column shows the start of its segment."""
    length = recording.length or 0
    for start in np.linspace(0, length - bins, min(_MAX_COLUMN_COUNT, 2 * length // bins)).astype(int).tolist():
        samples = next(
            recording.read_blocks(
                start, start + bins * int(np.clip(length // bins // _MAX_COLUMN_COUNT, 1, _MAX_AVERAGE_COUNT))
            )
        )
        yield spectrogram(samples.astype(complex), 1, "hann", bins, 0, detrend=False, return_onesided=False)[2].mean(1)
