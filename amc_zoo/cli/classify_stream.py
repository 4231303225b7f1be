"""What `classify` does with a stream."""

import sys
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from amc_zoo.cli.signal_tables import format_stream_json, format_stream_row, format_stream_summary
from amc_zoo.cli.stream_clock import StreamClock
from amc_zoo.cli.termination import defer_termination
from amc_zoo.inference import StreamClassifier, StreamSignal
from amc_zoo.recordings import Recording
from amc_zoo.recordings.recording import BLOCK_LENGTH

if TYPE_CHECKING:
    from amc_zoo.inference.stream_extraction import StreamExtractor


def print_stream(
    recording: Recording, stream: StreamClassifier, extractor: StreamExtractor | None, as_json: bool
) -> None:
    """Print a line for each event of a stream until it ends or is interrupted, and then a summary of its emitters."""
    with defer_termination(recording.end_stream):
        for index, signal in enumerate(_read_signals(recording, stream, extractor)):
            extract_path: Path | None = extractor.write_signal(signal) if extractor and signal.event == "end" else None
            if as_json:
                print(format_stream_json(signal, extract_path), flush=True)
            else:
                print(format_stream_row(signal, recording, has_heading=not index), flush=True)
        print(format_stream_summary(stream.emitters, stream.selected_count, recording), file=sys.stderr, flush=True)


def _read_signals(
    recording: Recording, stream: StreamClassifier, extractor: StreamExtractor | None
) -> Iterator[StreamSignal]:
    clock = StreamClock(recording.rate) if recording.rate else None
    while not stream.is_past_selection:
        values = recording.read(stream.sample_count, stream.sample_count + BLOCK_LENGTH)
        if not len(values):
            break
        if clock:
            clock.add_read(len(values), datetime.now(UTC))
            stream.start_time = clock.start_time
        if extractor:
            extractor.add_samples(values)
        yield from stream.add_samples(values)
        if clock:
            clock.log_lag(datetime.now(UTC))
    yield from stream.flush_signals()
