"""The text and JSON that `classify` prints."""

import json
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from tabulate import tabulate

from amc_zoo.inference import ClassifiedSignal, Emitter, StreamSignal
from amc_zoo.inference.stream_emitters import StreamEmitter
from amc_zoo.recordings import Recording


def format_json(recording: Recording, signals: Sequence[ClassifiedSignal], emitters: Sequence[Emitter]) -> str:
    """Format a file's results as one line."""
    return json.dumps(
        {
            "file": recording.name,
            "modulation": emitters[0].modulation if emitters else None,
            "device": emitters[0].device if emitters else None,
            "sample_rate": recording.rate,
            "centre_frequency": recording.frequency,
            "signals": list(map(vars, signals)),
            "emitters": list(map(vars, emitters)),
        }
    )


def format_table(recording: Recording, emitters: Sequence[Emitter]) -> str:
    """Format a file's results with one row per emitter."""
    if not emitters:
        return f"{recording.name}: no signal"
    units = "" if recording.rate else " (no sample rate known: in samples, and cycles per sample)"
    rows = [
        {
            "emitter": str(number),
            "bursts": str(emitter.burst_count),
            **_format_cells(emitter, recording.rate),
            "device": emitter.device or "",
            "consistent with": ", ".join(emitter.protocols),
        }
        for number, emitter in enumerate(emitters, 1)
    ]
    device = f", {emitters[0].device}" if emitters[0].device else ""
    return f"{recording.name}: {emitters[0].modulation}{device}{units}\n{_tabulate_rows(rows)}\n"


def format_stream_json(signal: StreamSignal, extract_path: Path | None) -> str:
    """Format a stream's signal as one line."""
    extract = {"extract": str(extract_path)} if extract_path else {}
    return json.dumps({**vars(signal), "time": _format_utc(signal.time), **extract})


def format_stream_row(signal: StreamSignal, recording: Recording, has_heading: bool) -> str:
    """Format a stream's signal as a row whose columns do not depend on other rows."""
    cells = {
        "time (UTC)".rjust(24): _format_utc(signal.time),
        "event": signal.event,
        "emitter": str(signal.emitter),
        **({"frequency (Hz)": format_value(signal.frequency)} if recording.frequency else {}),
        "power (dBFS)": f"{signal.power_dbfs:.1f}",
        **{heading.rjust(10): cell for heading, cell in _format_cells(signal, recording.rate).items()},
        "device".rjust(16): signal.device or "",
        "consistent with": ", ".join(signal.protocols),
    }
    row = "  ".join(cell.rjust(len(heading)) for heading, cell in cells.items()).rstrip()
    return f"{'  '.join(cells)}\n{row}" if has_heading else row


def format_stream_summary(emitters: Sequence[StreamEmitter], sample_count: int, recording: Recording) -> str:
    """Format each emitter's count of signals, and the fraction of `sample_count` for which it transmitted."""
    duration = f"{sample_count / recording.rate:,.1f} s" if recording.rate else f"{sample_count:,} samples"
    if not emitters:
        return f"no signal in {duration}"
    heading = "frequency (Hz)" if recording.frequency else "offset (Hz)" if recording.rate else "offset"
    rows = [
        {
            "emitter": str(emitter.id),
            heading: format_value((recording.frequency or 0) + emitter.strongest.frequency_offset),
            "modulation": emitter.modulation,
            "bursts": str(emitter.burst_count),
            "duty cycle": f"{format_value(100 * emitter.active_length / sample_count)}%",
            "device": emitter.device or "",
        }
        for emitter in emitters
    ]
    return f"emitters in {duration}:\n{_tabulate_rows(rows)}"


def format_value(value: float | None) -> str:
    """Format a measurement with at least three significant digits."""
    return "" if value is None else f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _format_cells(signal: ClassifiedSignal | Emitter, rate: float | None) -> dict[str, str]:
    def format_time(samples: int) -> str:
        return f"{samples / rate:.4f}" if rate else str(samples)

    seconds, hertz, baud, microseconds = (" (s)", " (Hz)", " (Bd)", " (µs)") if rate else [""] * 4
    return {
        f"start{seconds}": format_time(signal.start),
        f"length{seconds}": format_time(signal.length),
        f"offset{hertz}": format_value(signal.frequency_offset),
        f"bandwidth{hertz}": format_value(signal.bandwidth),
        f"symbol rate{baud}": format_value(signal.symbol_rate),
        f"deviation{hertz}": format_value(signal.deviation),
        f"pulse{microseconds}": format_value(signal.shortest_pulse and signal.shortest_pulse * (1e6 if rate else 1)),
        "SNR (dB)": f"{signal.snr_db:.0f}",
        "modulation": signal.modulation,
        "family": signal.family or "",
        "confidence": f"{signal.confidence:.0%}",
        "runner-up": signal.runner_up or "",
    }


def _format_utc(time: datetime) -> str:
    return time.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _tabulate_rows(rows: Sequence[dict[str, str]]) -> str:
    """Omit the columns that are empty in every row."""
    columns = {heading: cells for heading in rows[0] if any(cells := [row[heading] for row in rows])}
    return tabulate(columns, "keys", disable_numparse=True, stralign="right")
