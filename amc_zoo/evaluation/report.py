"""A run's self-contained HTML report."""

import base64
import io
from collections.abc import Iterator, Mapping
from typing import Any

import jinja2
import numpy as np
from matplotlib.figure import Figure
from scipy import fft

from amc_zoo.datasets import Frames
from amc_zoo.dsp.arrays import Array, to_decibels
from amc_zoo.dsp.estimation.psd import compute_periodograms, estimate_noise_to_signal_ratios
from amc_zoo.evaluation import plots

_MAX_MEASURABLE_SNR = 35  # dB; above it, the estimate is the leakage of its window, or a filter's stop band


def render_report(
    metadata: Mapping[str, Any], signals: Mapping[str, Frames], features: Mapping[str, tuple[Array, ...]]
) -> str:
    """Render the page, with its plots embedded.

    Args:
        metadata: what goes into `run.json`.
        signals: some frames of each domain, by name.
        features: (source, target) features, by the stage of training.
    """
    environment = jinja2.Environment(loader=jinja2.PackageLoader("amc_zoo", "evaluation"), autoescape=True)
    figures = [(title, _encode_png(figure)) for title, figure in _create_figures(metadata, signals, features)]
    return environment.get_template("report.html").render(metadata=metadata, figures=figures)


def _create_figures(
    metadata: Mapping[str, Any], signals: Mapping[str, Frames], features: Mapping[str, tuple[Array, ...]]
) -> Iterator[tuple[str, Figure]]:
    yield "The signals", _plot_signals(signals)
    if priors := metadata.get("class_shares"):
        figure, (axes,) = plots.create_panels(width=9.2, height=2.6)
        plots.plot_bars(
            axes, list(priors), {"": 100 * np.array(list(priors.values()))}, ylabel="fraction of frames (%)"
        )
        yield "Estimated class priors of the target", figure
    yield "Training", _plot_history(metadata["history"])
    if features:
        figure, panels = plots.create_panels(len(features))
        for axes, (stage, (source, target)) in zip(panels, features.items(), strict=True):
            plots.plot_features(axes, source, target, stage)
        yield "Source and target features", figure
    if scores := metadata.get("scores"):
        figure, panels = plots.create_panels(1 + bool(scores["by_snr"]), height=4.2)
        plots.plot_confusion(panels[0], scores["confusion"], scores["classes"], "% of each true class")
        if by_snr := scores["by_snr"]:
            curve = (np.array(list(by_snr), float), 100 * np.array(list(by_snr.values())))
            plots.plot_lines(panels[1], {"": curve}, xlabel="SNR (dB)", ylabel="accuracy (%)")
        yield f"Scores on {metadata['scored_on']}", figure


def _plot_signals(signals: Mapping[str, Frames]) -> Figure:
    figure, (left, right) = plots.create_panels(2)
    spectra, levels = {}, {}
    for name, frames in signals.items():
        spectrum = compute_periodograms(frames.signal).mean(0)
        spectra[name] = (
            fft.fftshift(fft.fftfreq(len(spectrum))),
            fft.fftshift(to_decibels(spectrum / spectrum.mean() + 1e-9)),
        )
        if (snrs := find_snrs(frames)) is not None:
            origin = "estimated" if frames.snr is None else "as read"
            levels[f"{name}, {origin}"] = np.sort(snrs), np.linspace(0, 100, len(snrs))
    plots.plot_lines(left, spectra, "", xlabel="cycles per sample", ylabel="mean spectrum (dB)")
    plots.plot_lines(right, levels, "", xlabel="SNR (dB)", ylabel="frames below it (%)")
    if levels:
        right.legend(frameon=False, fontsize="small")
    else:
        right.text(0.5, 0.5, "no noise floor to measure", ha="center", transform=right.transAxes)
    return figure


def find_snrs(frames: Frames) -> Array | None:
    """Return the frames' own SNRs in dB, or else estimates; None if a filter has removed the noise around them."""
    if frames.snr is not None:
        return frames.snr
    snrs = -to_decibels(estimate_noise_to_signal_ratios(frames.signal))
    return snrs if np.quantile(snrs, 0.9) < _MAX_MEASURABLE_SNR else None


def _plot_history(history: list[dict[str, float]]) -> Figure:
    figure, panels = plots.create_panels(2)
    for axes, kind in zip(panels, ("loss", "accuracy"), strict=True):
        names = [name for name in history[-1] if name.endswith(kind)]
        curves = {name: (np.arange(len(history)) + 1, np.array([epoch[name] for epoch in history])) for name in names}
        plots.plot_lines(axes, curves, xlabel="epoch", ylabel=kind if kind == "loss" else "accuracy on labelled frames")
    return figure


def _encode_png(figure: Figure) -> str:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=100, metadata={"Software": None})
    return base64.b64encode(image.getvalue()).decode()
