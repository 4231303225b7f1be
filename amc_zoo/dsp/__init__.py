"""Signal processing in NumPy and SciPy: modulations, estimators and resampling.

Signals are complex64 arrays of shape (frame_count, frame_length). Frequencies are in cycles per sample.
`Domain`, `Fading` and `mixture.Mixture` are the public names of the simulator.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from amc_zoo.simulation.domain import Domain, Fading

__all__ = ["Domain", "Fading"]


def __getattr__(name: str) -> Any:
    if name in __all__:  # imported on first use, because the simulator imports this package
        return getattr(importlib.import_module("amc_zoo.simulation.domain"), name)
    raise AttributeError(f"module 'amc_zoo.dsp' has no attribute {name!r}")
