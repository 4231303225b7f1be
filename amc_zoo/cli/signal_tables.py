"""The text and JSON that `classify` prints."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict

from tabulate import tabulate

from amc_zoo.inference import ClassifiedSignal, Emitter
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
    columns = {heading: cells for heading in rows[0] if any(cells := [row[heading] for row in rows])}
    table = tabulate(columns, "keys", disable_numparse=True, stralign="right")
    device = f", {emitters[0].device}" if emitters[0].device else ""
    return f"{recording.name}: {emitters[0].modulation}{device}{units}\n{table}\n"


def print_stream(signals: Iterable[ClassifiedSignal], recording: Recording, as_json: bool) -> None:
    """Print each signal as it arrives."""
    for index, signal in enumerate(signals):
        cells = _format_cells(signal, recording.rate)
        if not (as_json or index):
            print(*(heading.rjust(10) for heading in cells), sep="  ")
        row = "  ".join(cell.rjust(max(len(heading), 10)) for heading, cell in cells.items())
        print(json.dumps(asdict(signal)) if as_json else row, flush=True)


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
