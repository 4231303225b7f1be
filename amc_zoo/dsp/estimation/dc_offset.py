"""The DC offset of one long recording, as distinct from the carrier of on-off keying at 0 Hz."""

import numpy as np

from amc_zoo.dsp.arrays import Array, compute_frame_power

_SEGMENT_LENGTH, _MAX_SEGMENT_COUNT = 256, 128
_QUIET_FRACTION = 0.15


def estimate_dc_offset(samples: Array) -> complex:
    """Estimate it as the mean of the lowest-power segments of (sample_count,); 0 if even those are keyed along it."""
    size = min(_SEGMENT_LENGTH, len(samples))
    segments = samples[: len(samples) // size * size].reshape(-1, size)
    segments = segments[:: -(-len(segments) // _MAX_SEGMENT_COUNT)].astype(np.complex128)
    if (is_varying := (segments != segments[:, :1]).any(1)).any():  # padding has no offset
        segments = segments[is_varying]
    offset = 0j
    for _ in range(3):  # the selection is biased towards the previous estimate
        quiet = segments[
            compute_frame_power(segments - offset).argsort()[: max(int(_QUIET_FRACTION * len(segments)), 1)]
        ]
        offset = complex(np.median(quiet.real.mean(1)), np.median(quiet.imag.mean(1)))
    residual = quiet - offset
    collinear_power = (np.mean(residual**2) * np.sign(offset).conjugate() ** 2).real
    is_keyed = np.iscomplexobj(samples) and collinear_power > max(
        0.25 * compute_frame_power(residual).mean(), 0.01 * abs(offset) ** 2
    )
    return 0j if is_keyed else offset
