"""Classification of a stream that arrives in chunks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from math import inf
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from amc_zoo.dsp.arrays import to_decibels
from amc_zoo.errors import InputError
from amc_zoo.inference.arrays import ClassifierOrName, convert_samples, resolve_classifier, validate_positive
from amc_zoo.inference.classification import ClassifiedSignal, classify_signal, create_framing, is_reported
from amc_zoo.inference.devices import find_device
from amc_zoo.inference.identification import require_sample_rate
from amc_zoo.inference.protocols import find_protocols
from amc_zoo.inference.selection import Selection
from amc_zoo.inference.signatures import Signature, collect_measurements
from amc_zoo.inference.stream_emitters import EmitterRegistry, StreamEmitter
from amc_zoo.recordings import DetectedSignal
from amc_zoo.recordings.detection.live import ASSUMED_SAMPLE_RATE, LiveDetector
from amc_zoo.recordings.recording import view_as_pairs, wrap_array

_LONG_SIGNAL_SECONDS = 1.0  # a signal that lasts this long is also reported while it is on the air

type Event = Literal["start", "end"]


@dataclass(frozen=True, kw_only=True)
class StreamSignal(ClassifiedSignal):
    """A classified signal of a stream.

    Attributes:
        event: "end", or "start" for the provisional report of a long signal that is still on the air.
        time: of its start, in UTC. Where the sample rate is unknown, it is the time of this report.
        frequency: the radio frequency in Hz, where known.
        power_dbfs: its mean power, relative to a complex tone with the full-scale amplitude (1 for floats).
        emitter: the `id` of its `StreamEmitter`.
        device, protocols: as those of an `Emitter`, from this signal alone.
    """

    event: Event
    time: datetime
    frequency: float | None
    power_dbfs: float
    emitter: int
    device: str | None
    protocols: tuple[str, ...]


class _StartedSignal(NamedTuple):
    signal: DetectedSignal  # as it was last seen
    emitter: StreamEmitter


class StreamClassifier:
    """Takes a receiver's samples in chunks of any length, and returns each signal once it has ended.

    Args:
        sample_rate, classifier, selection: as for `classify_samples`.
        frequency: the centre frequency in Hz.
        devices: the result of `read_devices`.
        report_starts: whether a signal is also returned once it has lasted a second, with the event "start".

    Attributes:
        start_time: of the first sample. Unless it is set earlier, the first chunk is taken to have just ended.
        sample_count: of all chunks so far.
    """

    def __init__(
        self,
        sample_rate: float | None,
        classifier: ClassifierOrName = None,
        selection: Selection | None = None,
        frequency: float | None = None,
        devices: Sequence[Signature] = (),
        report_starts: bool = False,
    ) -> None:
        validate_positive("sample_rate", sample_rate)
        validate_positive("frequency", frequency)
        if frequency and not sample_rate:
            raise InputError("a stream's radio frequencies need its sample rate as well as --frequency; pass --rate")
        self.start_time: datetime | None = None
        self.sample_count = 0
        self._recording = replace(
            wrap_array(np.empty((0, 2)), "the stream"),
            length=None,
            rate=sample_rate and float(sample_rate),
            frequency=frequency and float(frequency),
        )
        self._selection = selection or Selection()
        self._selection.validate_for(self._recording)
        if devices:
            require_sample_rate(self._recording)
        self._classifier, self._devices = resolve_classifier(classifier), devices
        symbol_rate = self._selection.symbol_rate and self._selection.symbol_rate / (sample_rate or 1)
        framing = create_framing(self._classifier, symbol_rate)
        self._detector = LiveDetector(framing, sample_rate, self._selection.get_band(self._recording))
        self._first_index, self._stop_index = np.rint(self._selection.get_interval(self._recording)).tolist()
        self._long_length = _LONG_SIGNAL_SECONDS * (sample_rate or ASSUMED_SAMPLE_RATE) if report_starts else inf
        self._registry = EmitterRegistry()
        self._started: list[_StartedSignal] = []
        self._dtype: np.dtype | None = None
        self._is_flushed = False

    @property
    def emitters(self) -> list[StreamEmitter]:
        """The emitters so far, by their id."""
        return self._registry.emitters

    @property
    def selected_count(self) -> int:
        """The samples so far that are within the selection's time."""
        return self._detector.sample_count

    @property
    def is_past_selection(self) -> bool:
        """Whether the selection's time has ended, so that further samples are not searched."""
        return self.sample_count >= self._stop_index

    def add_samples(self, samples: ArrayLike) -> list[StreamSignal]:
        """Add the next chunk, and return the signals that have ended. The caller may then reuse the array.

        Args:
            samples: complex (sample_count,) or real (sample_count, 2), with the same dtype in every chunk.
        """
        if self._is_flushed:
            raise InputError("flush_signals has ended this stream; create a new StreamClassifier")
        values = view_as_pairs(convert_samples(samples))
        self._dtype = self._dtype or values.dtype
        if values.dtype != self._dtype and not values.dtype.kind == self._dtype.kind == "f":
            raise InputError(f"samples has the dtype {values.dtype}, but the first chunk had {self._dtype}")
        offset = self.sample_count
        self.sample_count += len(values)
        if self.start_time is None and self._recording.rate and len(values):
            self.start_time = datetime.now(UTC) - timedelta(seconds=self.sample_count / self._recording.rate)
        chunk = replace(self._recording, read=lambda start, stop: values[start - offset : stop - offset])
        start, stop = int(max(offset, self._first_index)), int(min(self.sample_count, self._stop_index))
        results = []
        for block in chunk.read_blocks(start, stop):
            searched_count = self._detector.searched_count
            ended = self._detector.add_samples(block.copy())
            if self._detector.searched_count > searched_count:
                results += self._report_signals(ended)
        return results

    def flush_signals(self) -> list[StreamSignal]:
        """End the stream, and return the remaining signals, including those that are still on the air."""
        if self._is_flushed:
            return []
        self._is_flushed = True
        return self._report_signals(self._detector.flush_signals())

    def _report_signals(self, ended: list[DetectedSignal]) -> list[StreamSignal]:
        unmatched, self._started = self._started, []

        def pop_emitter(signal: DetectedSignal) -> StreamEmitter | None:
            index = next((i for i, item in enumerate(unmatched) if signal.overlaps_with(item.signal)), None)
            return None if index is None else unmatched.pop(index).emitter

        # The longest signals come first, so that a fragment does not take the emitter of a long signal.
        events: list[tuple[DetectedSignal, Event]] = [(signal, "end") for signal in ended]
        events += [(signal, "start") for signal in self._detector.open_signals]
        emitters = {id(s): pop_emitter(s) for s, _ in sorted(events, key=lambda item: item[0].start - item[0].stop)}
        # A later window may not confirm a signal whose start was reported. It then ends where it was last seen.
        results = [self._create_result(signal, "end", emitter) for signal, emitter in unmatched]
        for signal, event in events:
            emitter = emitters[id(signal)]
            if event == "start" and emitter:
                self._started.append(_StartedSignal(signal, emitter))
            elif event == "end" or signal.stop - signal.start >= self._long_length:
                results.append(self._create_result(signal, event, emitter))
        return [result for result in results if result]

    def _create_result(
        self, signal: DetectedSignal, event: Event, emitter: StreamEmitter | None
    ) -> StreamSignal | None:
        """Classify a signal. `emitter` is that of its start, if that was reported; its end is then never omitted."""
        sample_rate, centre_frequency = self._recording.rate, self._recording.frequency
        shifted = signal.shift_time(int(self._first_index))
        result = classify_signal(shifted, self._classifier, sample_rate or 1.0, bool(self._selection.symbol_rate))
        if not emitter and not is_reported(result, signal, self._selection):
            return None
        stop = self._first_index + self.selected_count if self._is_flushed else inf
        stop = shifted.stop if event == "start" else stop  # its length is then only a lower bound
        measurements = collect_measurements(result, [result], self._recording, (self._first_index, stop))
        device = find_device(measurements, self._devices)
        emitter = emitter or self._registry.assign_emitter(result, device)
        if event == "start":
            self._started.append(_StartedSignal(signal, emitter))
        else:
            emitter.add_signal(result, device)
        return StreamSignal(
            **vars(result),
            event=event,
            time=self._get_time(result.start),
            frequency=centre_frequency and round(centre_frequency + result.frequency_offset, 1),
            power_dbfs=round(float(to_decibels(signal.power / self._get_full_scale() ** 2)), 1),
            emitter=emitter.id,
            device=device,
            protocols=find_protocols(measurements),
        )

    def _get_time(self, sample_index: int) -> datetime:
        if not (self._recording.rate and self.start_time):
            return datetime.now(UTC)
        return self.start_time.astimezone(UTC) + timedelta(seconds=sample_index / self._recording.rate)

    def _get_full_scale(self) -> float:
        assert self._dtype is not None
        return 1.0 if self._dtype.kind == "f" else 2.0 ** (8 * self._dtype.itemsize - 1)
