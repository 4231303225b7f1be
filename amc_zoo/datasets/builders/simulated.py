"""TFDS data sets that the simulator generates: the package's and users' own."""

import re
import types
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow_datasets as tfds

from amc_zoo.datasets.builders.base import SPLITS, Examples, FrameBuilder, create_dataset_info, create_examples
from amc_zoo.dsp.arrays import Array
from amc_zoo.errors import InputError
from amc_zoo.simulation.domain import Domain

PAPER_SIZES = (1200, 400, 400)
_BATCH_FRAME_COUNT = 2048


@dataclass(kw_only=True, eq=False)
class SimulatedConfig(tfds.core.BuilderConfig):
    """Configs with one `seed` share their frames, class by class and SNR by SNR."""

    domain: Domain
    seed: str
    sizes: tuple[int, int, int] = PAPER_SIZES
    class_shares: Sequence[float] | None = None

    def generate_cells(self, split: str) -> Iterator[tuple[Array, int, float]]:
        """Yield (complex frames, label, SNR) for each class and SNR of a split."""
        for label, name in enumerate(self.domain.classes):
            count = round(self.sizes[SPLITS.index(split)] * (self.class_shares[label] if self.class_shares else 1))
            for snr in self.domain.snrs:
                rng = np.random.default_rng(list(f"{self.seed}/{split}/{name}/{snr:g}".encode()))
                for start in range(0, count, _BATCH_FRAME_COUNT):
                    yield self.domain.simulate(name, snr, min(_BATCH_FRAME_COUNT, count - start), rng), label, snr


class SimulatedBuilder(FrameBuilder, skip_registration=True):  # type: ignore[call-arg]
    """The base of the builders whose configs are `SimulatedConfig`s."""

    def _info(self) -> tfds.core.DatasetInfo:
        domain = self.builder_config.domain
        return create_dataset_info(self, domain.classes, domain.frame_length)

    def _split_generators(self, dl_manager: Any) -> dict[str, Examples]:
        sizes = zip(SPLITS, self.builder_config.sizes, strict=True)
        return {split: self._generate_examples(split) for split, size in sizes if size}

    def _generate_examples(self, split: str) -> Examples:
        return create_examples(self.builder_config.generate_cells(split))


_registered: dict[str, str] = {}


def register(
    name: str,
    domain: Domain,
    sizes: tuple[int, int, int] = PAPER_SIZES,
    seed: int = 0,
    class_shares: Sequence[float] | None = None,
) -> str:
    """Make `tfds.load(name)` return frames of `domain`; `sizes` counts them for each split, class and SNR.

    `class_shares` has a factor on those sizes for each class.
    Returns the full name. Its config is a checksum of the settings, so changed settings never load stale frames.
    """
    if not re.fullmatch(r"[a-z][a-z0-9]*(_[a-z][a-z0-9]*)*", name):
        raise InputError(f"a data set's name is lower-case words joined by underscores; got {name!r}")
    if class_shares is not None and len(class_shares) != len(domain.classes):
        raise InputError(f"class_shares needs a value for each of {len(domain.classes)} classes; got {class_shares}")
    checksum = f"c{zlib.crc32(repr((domain, sizes, seed, class_shares)).encode()):08x}"
    if _registered.get(name) != checksum:
        config = SimulatedConfig(
            name=checksum, domain=domain, seed=f"{name}/{seed}", sizes=sizes, class_shares=class_shares
        )
        members = {"name": name, "BUILDER_CONFIGS": [config], "__doc__": repr(domain), "__module__": __name__}
        try:
            types.new_class(name, (SimulatedBuilder,), exec_body=lambda body: body.update(members))
        except ValueError as error:
            raise InputError(f"another data set is already called {name!r}") from error
        _registered[name] = checksum
    return f"{name}/{checksum}"
