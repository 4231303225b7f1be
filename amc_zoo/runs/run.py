"""A finished run directory, or a preset."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from amc_zoo.atomic_io import read_json
from amc_zoo.dsp.arrays import Array, to_iq
from amc_zoo.errors import InputError
from amc_zoo.simulation.broad_conditions import BroadMixture
from amc_zoo.simulation.conditions import Mixture
from amc_zoo.simulation.radioml_conditions import RadiomlMixture

type SimulatorConfig = Mixture | RadiomlMixture | BroadMixture

FORMAT_VERSION = 1
METADATA_FILE, MODEL_FILE, CALIBRATION_FILE, REPORT_FILE = "run.json", "model.keras", "calibration.npy", "report.html"
TFLITE_FILE = "model.tflite"  # only presets have one
INFERENCE_FILE = "inference.tflite"  # a name that users' own exports into a run are unlikely to have
BASE_PRESET = "base"
UNFINISHED_DIRECTORY = "unfinished"
PRESETS = {
    path.parent.name: path.parent for path in sorted(Path(__file__).parents[1].glob(f"presets/*/{METADATA_FILE}"))
}
_CALIBRATION_FRAME_COUNT = 512
DISTILLATION_SAMPLE_COUNT = 2**20


def is_run(name: str | os.PathLike[str]) -> bool:
    """Return whether `name` is a run directory, or a preset's name that no file or directory shadows."""
    return (Path(name) / METADATA_FILE).is_file() or (str(name) in PRESETS and not Path(name).exists())


@dataclass(frozen=True)
class Run:
    """A finished run. `metadata` is the content of its `run.json`."""

    directory: Path
    metadata: dict[str, Any]

    @classmethod
    def open(cls, name: str | os.PathLike[str]) -> Self:
        """Open a run directory, or else the preset of that name."""
        directory = Path(name)
        if not (directory / METADATA_FILE).is_file():
            directory = PRESETS.get(str(directory), directory)
        if not (directory / METADATA_FILE).is_file():
            if (directory / UNFINISHED_DIRECTORY).is_dir():
                raise InputError(f"{directory} is unfinished; repeat its command to resume it")
            raise InputError(
                f"{directory} is not a run directory: it has no {METADATA_FILE} (presets: {', '.join(PRESETS)})"
            )
        metadata = read_json(directory / METADATA_FILE)
        version = metadata.get("format_version") if isinstance(metadata, dict) else None
        if version != FORMAT_VERSION:
            raise InputError(f"{directory} has format version {version}, but this amc_zoo reads {FORMAT_VERSION}")
        return cls(directory, metadata)

    @property
    def summary(self) -> str:
        """The lines that a command prints when the run has finished."""
        return "\n".join([*self.metadata["summary"], f"report: {self.directory / REPORT_FILE}"])

    @property
    def is_preset(self) -> bool:
        return self.directory in PRESETS.values()

    @property
    def samples_per_symbol(self) -> list[float] | None:
        """The values that the model was trained for; None if they could not be measured."""
        return self.metadata.get("samples_per_symbol")

    @property
    def mixture(self) -> SimulatorConfig | None:
        """The simulator config of a preset, or of a run that was adapted from one."""
        if not (config := self.metadata.get("simulator")):
            return None
        if "max_carrier_offset" in config:
            return BroadMixture(**config)
        return RadiomlMixture(**config) if "generator_fraction" in config else Mixture(**config)

    @property
    def model_path(self) -> Path:
        return self.directory / MODEL_FILE

    @property
    def calibration_frames(self) -> Array:
        """Unlabelled frames for an int8 export: float32 (frame_count, frame_length, 2). A preset simulates them."""
        if self.is_preset and self.mixture:
            is_distilled = self.directory.name == BASE_PRESET
            count = DISTILLATION_SAMPLE_COUNT // self.mixture.frame_length if is_distilled else _CALIBRATION_FRAME_COUNT
            return to_iq(self.mixture.draw(count, np.random.default_rng(0))[0])
        return np.load(self.directory / CALIBRATION_FILE)
