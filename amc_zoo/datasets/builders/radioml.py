"""The real RadioML sets from TFDS's `manual_dir`, and simulated sets in their style."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import tensorflow_datasets as tfds

from amc_zoo.datasets.builders.base import SPLITS, Examples, FrameBuilder, create_dataset_info, create_examples
from amc_zoo.datasets.builders.mmda import add_rician_channel
from amc_zoo.datasets.builders.simulated import SimulatedBuilder, SimulatedConfig
from amc_zoo.datasets.class_lists import CLASSES_2016, CLASSES_2018
from amc_zoo.datasets.readers.config import Cutting
from amc_zoo.datasets.readers.registry import read_file
from amc_zoo.datasets.snr_range import SnrRange, generate_snr_configs
from amc_zoo.dsp.arrays import Array
from amc_zoo.errors import InputError
from amc_zoo.simulation.domain import Domain

SNRS_2016, SNRS_2018 = range(-20, 19, 2), range(-20, 31, 2)
_SPLIT_OF_FIVE = (0, 0, 0, 1, 2)  # 60 % train, 20 % validation, 20 % test
_CITATION_2016 = """@inproceedings{oshea2016radioml,
  title={Radio Machine Learning Dataset Generation with {GNU} Radio},
  author={O'Shea, Timothy J. and West, Nathan},
  booktitle={Proceedings of the GNU Radio Conference},
  year={2016}
}"""
_CITATION_2018 = """@article{oshea2018over,
  title={Over-the-Air Deep Learning Based Radio Signal Classification},
  author={O'Shea, Timothy J. and Roy, Tamoghna and Clancy, T. Charles},
  journal={IEEE Journal of Selected Topics in Signal Processing},
  year={2018}
}"""


def _create_simulated_configs(
    domain: Domain, levels: range, seed: str, sizes: tuple[int, int, int]
) -> list[SimulatedConfig]:
    return [
        SimulatedConfig(name=name, domain=replace(domain, snrs=snrs), seed=seed, sizes=sizes)
        for name, snrs in generate_snr_configs(levels)
    ]


class SimRml2016(SimulatedBuilder):
    """Simulated: RadioML 2016's 11 classes and channel, 128 samples, true SNRs."""

    citation = _CITATION_2016
    _domain = add_rician_channel(Domain(CLASSES_2016, SNRS_2016, fsk_index={"GFSK": 0.255}))
    BUILDER_CONFIGS = _create_simulated_configs(_domain, SNRS_2016, "rml2016", (600, 200, 200))


class SimRml2018(SimulatedBuilder):
    """Simulated: RadioML 2018's 24 classes, 1024 samples, true SNRs."""

    citation = _CITATION_2018
    _domain = Domain(
        CLASSES_2018, SNRS_2018, frame_length=1024, random_phase=True, carrier_spread=1e-4, clock_offset=1e-4
    )
    BUILDER_CONFIGS = _create_simulated_configs(_domain, SNRS_2018, "rml2018", (600, 100, 200))


@dataclass(kw_only=True, eq=False)
class RadiomlConfig(tfds.core.BuilderConfig):
    """A range of SNRs of one set."""

    snr: SnrRange


def _create_configs(levels: range) -> list[RadiomlConfig]:
    return [RadiomlConfig(name=name, snr=SnrRange(snrs[0], snrs[-1])) for name, snrs in generate_snr_configs(levels)]


class RadiomlBuilder(FrameBuilder, skip_registration=True):  # type: ignore[call-arg]
    """The base of the builders that read a user's copy of a RadioML file."""

    MANUAL_DOWNLOAD_INSTRUCTIONS = "Get the set from DeepSig (CC BY-NC-SA 4.0) and unpack it into manual_dir."

    citation = _CITATION_2016
    file_names: ClassVar[Sequence[str]]
    classes: ClassVar[Sequence[str]] = CLASSES_2016
    frame_length = 128

    def _info(self) -> tfds.core.DatasetInfo:
        return create_dataset_info(self, self.classes, self.frame_length)

    def _split_generators(self, dl_manager: Any) -> dict[str, Examples]:
        try:
            directory = Path(dl_manager.manual_dir)
        except AssertionError as error:
            raise InputError(f"{self.name} needs {self.file_names[0]}. {error}") from error
        paths = [
            path for name in self.file_names for pattern in (name, f"*/{name}") for path in directory.glob(pattern)
        ]
        if not paths:
            raise InputError(
                f"{self.name} needs {self.file_names[0]} in {directory}. {self.MANUAL_DOWNLOAD_INSTRUCTIONS}"
            )
        return {split: self._generate_examples(paths[0], index) for index, split in enumerate(SPLITS)}

    def _generate_examples(self, path: Path, split: int) -> Examples:
        return create_examples(self._generate_cells(path, split))

    def _generate_cells(self, path: Path, split: int) -> Iterator[tuple[Array, int, float]]:
        """A frame's split depends only on its index within its class and SNR, so all configs agree on it."""
        seen: dict[tuple[int, float], int] = {}
        for chunk in read_file(path, Cutting(), self.builder_config.snr):
            chunk = chunk.match_model(self.classes, self.frame_length)
            assert chunk.snr is not None
            for label, snr in sorted(set(zip(chunk.known_labels.tolist(), chunk.snr.tolist(), strict=True))):
                signal, first = chunk.signal[(chunk.labels == label) & (chunk.snr == snr)], seen.get((label, snr), 0)
                seen[label, snr] = end = first + len(signal)
                keys = np.random.default_rng(list(f"{label}/{snr:g}".encode())).random((end // 5 + 1, 5))
                splits = np.take(_SPLIT_OF_FIVE, keys.argsort(1)).ravel()[first:end]
                yield signal[splits == split], label, snr


class Rml2016A(RadiomlBuilder):
    """DeepSig's RML2016.10a, from your own copy."""

    name = "rml2016_10a"
    file_names = ("RML2016.10a_dict.pkl", "RML2016.10a_dict.dat")
    BUILDER_CONFIGS = _create_configs(SNRS_2016)


class Rml2016B(RadiomlBuilder):
    """DeepSig's RML2016.10b, from your own copy."""

    name = "rml2016_10b"
    file_names = ("RML2016.10b.dat",)
    classes = tuple(name for name in CLASSES_2016 if name != "AM-SSB")
    BUILDER_CONFIGS = _create_configs(SNRS_2016)


class Rml2018(RadiomlBuilder):
    """DeepSig's RML2018.01A, from your own copy."""

    name = "rml2018_01a"
    file_names = ("GOLD_XYZ_OSC.0001_1024.hdf5",)
    citation = _CITATION_2018
    classes = CLASSES_2018
    frame_length = 1024
    BUILDER_CONFIGS = _create_configs(SNRS_2018)
