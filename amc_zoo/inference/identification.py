"""The device and the likely protocols of each emitter of a recording."""

from collections.abc import Sequence
from dataclasses import replace

from amc_zoo.errors import InputError
from amc_zoo.inference.classification import ClassifiedSignal
from amc_zoo.inference.devices import find_device
from amc_zoo.inference.emitters import Emitter, group_emitters
from amc_zoo.inference.protocols import find_protocols
from amc_zoo.inference.selection import Selection
from amc_zoo.inference.signatures import Measurements, Signature, collect_measurements
from amc_zoo.recordings import Recording


def identify_emitters(
    signals: Sequence[ClassifiedSignal],
    recording: Recording,
    devices: Sequence[Signature] = (),
    selection: Selection | None = None,
) -> list[Emitter]:
    """Group signals as `group_emitters` does, and set each emitter's `device` and `protocols`.

    Args:
        signals: the results of `classify_recording` for `recording` and `selection`.
        devices: the result of `read_devices`.
    """
    if devices:
        require_sample_rate(recording)
    emitters = []
    for emitter in group_emitters(signals):
        measurements = measure_emitter(emitter, signals, recording, selection)
        device = find_device(measurements, devices)
        emitters.append(replace(emitter, device=device, protocols=find_protocols(measurements)))
    return emitters


def measure_emitter(
    emitter: Emitter, signals: Sequence[ClassifiedSignal], recording: Recording, selection: Selection | None = None
) -> Measurements:
    """Collect the measurements of one of the emitters into which `signals` were grouped."""
    bursts = [signals[index] for index in emitter.signal_indices]
    return collect_measurements(emitter, bursts, recording, (selection or Selection()).get_interval(recording))


def require_sample_rate(recording: Recording) -> None:
    """Raise `InputError` if a recording's measurements cannot be compared with those of a device."""
    if not recording.rate:
        raise InputError(f"{recording.name} has no sample rate, which a device's signature needs; pass --rate")
