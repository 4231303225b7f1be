"""A recording, whatever its format."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from amc_zoo.dsp.arrays import Array, remove_unsigned_offset, to_complex
from amc_zoo.errors import InputError, report_read_errors

BLOCK_LENGTH = 2**21  # samples that are read, and searched, at once
_MAX_NON_FINITE_FRACTION = 0.01  # of a block, with a run of one fill value counted once; more indicates a wrong format


class Label(NamedTuple):
    """A labelled interval, in samples. `band` is in Hz, relative to the centre frequency."""

    name: str
    start: int
    stop: int
    band: tuple[float, float] | None = None


@dataclass(frozen=True)
class Recording:
    """Samples and their metadata.

    Attributes:
        read: maps (start, stop) to samples of any numeric type: (count, 2), or (count,) if `is_real`. At the end it
            returns none; a stream may return fewer than requested before that.
        length: in samples; None for a stream.
        rate, frequency: the sample rate and the centre frequency in Hz, where known and constant.
        scale: the factor from the values of `read` to samples.
        retunes: the samples at which the centre frequency changes. No signal continues across one.
        data_path: the file of the samples, if SigMF metadata can describe it.
        layout: that metadata, as the samples are read.
        header: what the file's own header states, if it has one and SigMF metadata can describe it.
        end_stream: makes a stream end after the samples that have arrived. A signal handler may call it.
    """

    name: str
    read: Callable[[int, int], Array]
    length: int | None
    rate: float | None = None
    frequency: float | None = None
    is_real: bool = False
    scale: float = 1.0
    labels: list[Label] = field(default_factory=list)
    retunes: tuple[int, ...] = ()
    data_path: Path | None = None
    layout: dict[str, Any] | None = None
    header: dict[str, Any] | None = None
    end_stream: Callable[[], None] = lambda: None
    notices: set[str] = field(default_factory=set, repr=False)

    def read_blocks(self, start: int = 0, stop: int | None = None, size: int = BLOCK_LENGTH) -> Iterator[Array]:
        """Yield complex64 samples, or float32 if `is_real`. Unsigned integers are offset binary."""
        while stop is None or start < stop:
            with report_read_errors(self.name), np.errstate(over="ignore", invalid="ignore"):
                values = self.read(start, start + size if stop is None else min(start + size, stop))
                samples = remove_unsigned_offset(values).astype(np.float32, copy=False)
            if not len(samples):
                return
            if values.dtype.kind == "f" and not np.isfinite(samples).all():
                samples = self._replace_non_finite(samples, start)
            samples = samples if self.scale == 1 else samples * np.float32(self.scale)
            yield samples if self.is_real else to_complex(samples)
            start += len(samples)

    def split_at_retunes(self, start: int = 0, stop: int | None = None) -> list[tuple[int, int | None]]:
        """Split an interval, by default the complete recording, into intervals with one centre frequency."""
        stop = self.length if stop is None or self.length is None else min(stop, self.length)
        edges = [edge for edge in self.retunes if start < edge < (stop or 0)]
        return list(zip([start, *edges], [*edges, stop], strict=True))

    def _replace_non_finite(self, samples: Array, start: int) -> Array:
        is_invalid = ~np.isfinite(samples).reshape(len(samples), -1).all(1)
        first = start + is_invalid.argmax()
        bits = samples.view(np.uint32).reshape(len(samples), -1)
        is_changed = np.append(True, (bits[1:] != bits[:-1]).any(1))
        run_count = (is_invalid & is_changed).sum()
        if run_count > max(_MAX_NON_FINITE_FRACTION * len(samples), 4) or is_invalid.sum() == self.length:
            raise InputError(
                f"{self.name}: {is_invalid.sum()} samples from {first} on are NaN or infinity; check its format"
            )
        if "non-finite" not in self.notices:
            self.notices.add("non-finite")
            logging.getLogger(__name__).warning(
                "%s: samples that are NaN or infinity, first %d, are read as 0", self.name, first
            )
        samples = samples.copy()
        samples[is_invalid] = 0
        return samples


def is_sample_sequence(array: Any) -> bool:
    """Return whether an array is one recording, complex (sample_count,) or real (sample_count, 2), and not frames."""
    return len(array.shape) == 1 if array.dtype.kind == "c" else array.dtype.kind in "iuf" and array.shape[1:] == (2,)


def wrap_array(samples: Any, name: str) -> Recording:
    """Wrap anything that slices like an array for which `is_sample_sequence` holds."""
    return Recording(name, lambda start, stop: view_as_pairs(samples[start:stop]), samples.shape[0])


def view_as_pairs(samples: Any) -> Array:
    """View complex (sample_count,) or real (sample_count, 2) as the latter, with the same precision."""
    values = np.ascontiguousarray(samples)
    return values[:, None].view(values.real.dtype) if values.dtype.kind == "c" else values
