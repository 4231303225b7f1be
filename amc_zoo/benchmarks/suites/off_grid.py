"""Pairs of domains away from the paper's grid. No default was selected on them."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from matplotlib.figure import Figure

from amc_zoo.benchmarks.suite import (
    WITH_LABELS,
    Experiment,
    Row,
    Suite,
    render_task_results,
)
from amc_zoo.datasets import register
from amc_zoo.datasets.builders.mmda import CLASSES_A
from amc_zoo.simulation.domain import Domain
from amc_zoo.simulation.impairments.channel import Fading
from amc_zoo.training.config import TrainingConfig

_SIZES = (800, 100, 200)
_RAYLEIGH = Fading((0, 1.1, 2.6), (1, 0.6, 0.3), k_factor=0, doppler=2e-4)
_STRONG_PATH = Fading((0, 1.8), (1, 0.5), k_factor=7, doppler=5e-4)
_CLEAN = Domain(CLASSES_A, (14, 18, 22, 26), 9, rolloff=0.3, random_phase=True)
_FSK = replace(_CLEAN, classes=("2FSK", "4FSK", "GFSK", "CPFSK"), samples_per_symbol=12)
_LONG = Domain(
    ("8ASK", "BPSK", "OQPSK", "8PSK", "32APSK", "QAM16", "GMSK", "FM"), (17, 25), 11, 1024, random_phase=True
)
_MEDIUM_SNRS = (2, 6, 10, 14)


class Pair(NamedTuple):
    """A source and a target, with the target's size and class proportions."""

    source: Domain
    target: Domain
    target_frames: int = _SIZES[0]  # for training, of each class and SNR
    class_shares: tuple[float, ...] | None = None


PAIRS = {
    "rate and rolloff": Pair(
        _CLEAN, replace(_CLEAN, samples_per_symbol=4.3, rolloff=0.7, snrs=_MEDIUM_SNRS, fading=_RAYLEIGH)
    ),
    "receiver faults": Pair(
        _CLEAN,
        replace(
            _CLEAN,
            samples_per_symbol=11.4,
            snrs=_MEDIUM_SNRS,
            carrier_offset=0.021,
            carrier_spread=0.0015,
            iq_imbalance=(2.5, -7),
            dc_offset=-0.3 + 0.25j,
        ),
    ),
    "mixed rates and snrs": Pair(
        _CLEAN, replace(_CLEAN, samples_per_symbol=(5, 8.5, 13), snrs=(-1, 7, 15, 23), fading=_STRONG_PATH)
    ),
    "fsk only": Pair(_FSK, replace(_FSK, samples_per_symbol=7.5, snrs=(-2, 1, 4, 7), fading=_RAYLEIGH)),
    "long frames": Pair(
        _LONG, replace(_LONG, samples_per_symbol=4.6, snrs=(5, 11), rolloff=0.15, carrier_offset=-0.006)
    ),
    "noisy source": Pair(
        replace(_CLEAN, samples_per_symbol=6.2, snrs=(-3, 0, 3, 6), fading=_RAYLEIGH, frame_length=256),
        replace(_CLEAN, samples_per_symbol=17, fading=_STRONG_PATH, frame_length=256),
    ),
    "small target": Pair(_CLEAN, replace(_CLEAN, samples_per_symbol=13.5, snrs=_MEDIUM_SNRS, fading=_STRONG_PATH), 8),
    "skewed classes": Pair(
        _CLEAN,
        replace(_CLEAN, samples_per_symbol=6.6, snrs=(0, 4, 8, 12), fading=_STRONG_PATH),
        class_shares=(2, 0, 0.8, 0, 0.2, 0, 0.4, 1, 0),
    ),
}


class OffGrid(Suite):
    """The tasks of `PAIRS`."""

    @cached_property
    def names(self) -> dict[str, tuple[str, str, str]]:
        """For each pair: the source, the target, and the full-size target for training with labels."""
        names, sources = {}, [pair.source for pair in PAIRS.values()]
        for title, pair in list(PAIRS.items())[: 2 if self.quick else None]:
            stem, sizes = f"off_grid_{title.replace(' ', '_')}", (pair.target_frames, *_SIZES[1:])
            source = register(f"off_grid_source{sources.index(pair.source)}", pair.source, _SIZES)
            target = register(stem, pair.target, sizes, class_shares=pair.class_shares)
            names[title] = source, target, target if sizes == _SIZES else register(f"{stem}_full", pair.target, _SIZES)
        return names

    def list_tasks(self) -> list[tuple[str, str]]:
        return [(source, target) for source, target, _ in self.names.values()]

    def create_labelled_experiments(self, config: TrainingConfig) -> list[Experiment]:
        labelled = config.replace_method("supervised")
        return [Experiment(WITH_LABELS, labelled, full, (target,)) for _, target, full in self.names.values()]

    def render_results(self, rows: list[Row]) -> tuple[str, Figure]:
        return render_task_results(
            "Off the paper's grid", dict(zip(self.names, self.list_tasks(), strict=True)), self.methods, rows
        )
