"""Plots that reports and benchmarks share. They use no global matplotlib state."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from amc_zoo.dsp.arrays import Array


def create_panels(
    count: int = 1, width: float = 4.6, height: float = 3.3, column_count: int | None = None
) -> tuple[Figure, list[Axes]]:
    """Create a figure with `count` axes, each `width` by `height` inches, in rows of at most `column_count`."""
    column_count = min(column_count or count, count)
    row_count = -(-count // column_count)
    figure = Figure(figsize=(width * column_count, height * row_count), layout="constrained")
    axes = [figure.add_subplot(row_count, column_count, index + 1) for index in range(count)]
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes


def plot_lines(
    axes: Axes, curves: Mapping[str, tuple[Sequence[float] | Array, ...]], marker: str = "o", **labels: str
) -> None:
    """Plot one (x, y) curve for each name."""
    for index, (name, (x, y)) in enumerate(curves.items()):
        style = "-" if index < 10 else "--"  # the colours repeat after ten
        axes.plot(x, y, style, marker=marker, markersize=3, label=name)
    axes.set(**labels)
    axes.grid(alpha=0.3)
    if len(curves) > 1:
        axes.legend(frameon=False, fontsize="small")


def plot_bars(axes: Axes, names: Sequence[str], series: Mapping[str, Sequence[float] | Array], **labels: str) -> None:
    """Plot one group of bars for each name, with one bar for each series."""
    width = 0.8 / len(series)
    for index, (name, values) in enumerate(series.items()):
        axes.bar(np.arange(len(names)) + width * (index + 0.5) - 0.4, values, width, label=name)
    axes.set_xticks(range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor", parse_math=False)
    axes.set(**labels)
    if len(series) > 1:
        axes.legend(frameon=False, fontsize="small", ncols=len(series), loc="lower center", bbox_to_anchor=(0.5, 1))


def plot_percentages(axes: Axes, table: Array, rows: Sequence[str], columns: Sequence[str], **labels: str) -> None:
    """Plot a table of fractions as a heat map. NaN cells stay blank."""
    axes.imshow(100 * table, cmap="Blues", vmin=0, vmax=100)
    size = "small" if len(columns) <= 12 else 5
    for (row, column), fraction in np.ndenumerate(table):
        if fraction >= 0.005:
            colour = "white" if fraction > 0.6 else "black"
            axes.text(column, row, f"{100 * fraction:.0f}", ha="center", va="center", color=colour, fontsize=size)
    axes.set_xticks(range(len(columns)), columns, rotation=90, fontsize=size, parse_math=False)
    axes.set_yticks(range(len(rows)), rows, fontsize=size, parse_math=False)
    axes.set(**labels)


def plot_confusion(axes: Axes, counts: Sequence[Sequence[int]], classes: Sequence[str], title: str) -> None:
    """Plot a confusion matrix, normalised by true class."""
    fractions = np.array(counts) / np.maximum(np.sum(counts, 1, keepdims=True), 1)
    plot_percentages(axes, fractions, classes, classes, xlabel="predicted", ylabel="true", title=title)


def plot_features(axes: Axes, source: Array, target: Array, title: str) -> None:
    """Plot both domains' features on the first two principal components of their union."""
    features = np.concatenate([source, target])
    features = features - features.mean(0)
    points = features @ np.linalg.svd(features, full_matrices=False)[2][:2].T
    for name, coordinates in (("source", points[: len(source)]), ("target", points[len(source) :])):
        axes.scatter(coordinates[:, 0], coordinates[:, -1], s=6, alpha=0.5, linewidths=0, label=name)
    axes.set(title=title, xticks=[], yticks=[])
    axes.legend(frameon=False, markerscale=2, fontsize="small")
