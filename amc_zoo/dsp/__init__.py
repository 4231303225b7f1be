"""Signal processing in NumPy and SciPy: modulations, impairments, estimators and resampling.

Signals are complex64 arrays of shape (frame_count, frame_length). Frequencies are in cycles per sample.
"""

from amc_zoo.dsp.channel import Fading
from amc_zoo.dsp.domain import Domain

__all__ = ["Domain", "Fading"]
