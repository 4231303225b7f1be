"""TFDS builders, readers of users' frame files, and `Frames`, to which both convert."""

from importlib.util import find_spec

from amc_zoo.datasets.frames import Frames
from amc_zoo.datasets.keras_inputs import as_frames
from amc_zoo.datasets.loading import load_frames, stream_frames
from amc_zoo.datasets.readers.config import Cutting

__all__ = ["Cutting", "Frames", "as_frames", "load_frames", "stream_frames"]

if find_spec("tensorflow_datasets"):  # the lite install has none
    from amc_zoo.datasets.builders.mmda import MmdaDatasetA, MmdaDatasetB
    from amc_zoo.datasets.builders.radioml import Rml2016A, Rml2016B, Rml2018, SimRml2016, SimRml2018
    from amc_zoo.datasets.builders.simulated import register

    BUILDERS = (MmdaDatasetA, MmdaDatasetB, SimRml2016, SimRml2018, Rml2016A, Rml2016B, Rml2018)
    __all__ += ["BUILDERS", "register"]
