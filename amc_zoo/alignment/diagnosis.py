"""A description of a `DomainShift` that states only what the two-sample test confirms."""

from collections.abc import Iterator
from dataclasses import replace

from amc_zoo.alignment.domain_shift import SAME_RATE, DomainMeasurements, DomainShift
from amc_zoo.alignment.shift_evaluation import Evaluation, HypothesisTest
from amc_zoo.dsp.arrays import to_decibels

_MIN_DISTANCE_FACTOR = 1.2  # by which the distance must rise when a confirmed component is removed


def describe_shift(best: Evaluation, no_shift: DomainShift, test: HypothesisTest) -> tuple[str, ...]:
    """Return a phrase for each component of the shift whose removal makes the fit significantly worse."""
    threshold = _MIN_DISTANCE_FACTOR * best.distance + test.tolerance / 2
    return tuple(
        phrase
        for phrase, reduced in _generate_components(best.shift, no_shift, test.measurements)
        if reduced != best.shift and test.evaluate(reduced, best.class_weights).distance > threshold
    )


def compute_samples_per_symbol(shift: DomainShift, measurements: DomainMeasurements) -> list[float] | None:
    """Compute the target's samples per symbol under `shift`; None if the source's symbol rate is unknown."""
    symbol_rate = measurements.source_symbol_rate
    return [round(part.ratio / symbol_rate, 2) for part in shift.ratios] if symbol_rate else None


def _generate_components(
    shift: DomainShift, no_shift: DomainShift, measurements: DomainMeasurements
) -> Iterator[tuple[str, DomainShift]]:
    """Yield each component's phrase, and the shift without that component."""
    yield _describe_rate(shift, measurements), replace(shift, ratios=SAME_RATE)
    source_noise, target_noise = (side.interpolate_noise(0.5) for side in (measurements.source, measurements.target))
    difference = float(to_decibels(target_noise / source_noise))
    if shift.snr_range or (shift.has_measured_noise and difference > 0):
        phrase = f"about {difference:.0f} dB lower SNR" if shift.has_measured_noise and difference > 1 else "more noise"
        yield phrase, replace(shift, has_measured_noise=False, snr_range=None)
    receiver = shift.receiver
    receiver_phrases = {
        "carrier": f"carrier offset {receiver.carrier:+.2g} cycles per sample",
        "carrier_spread": f"carrier spread {receiver.carrier_spread:.2g} cycles per sample",
        "dc": f"DC at {abs(receiver.dc):.0%} of the RMS",
        "image": f"IQ imbalance with an image at {abs(receiver.image):.0%}",
    }
    for name, phrase in receiver_phrases.items():
        yield phrase, replace(shift, receiver=replace(receiver, **{name: getattr(no_shift.receiver, name)}))
    if receiver.phase is None and measurements.source.receiver.phase is not None:
        yield "random carrier phase", replace(shift, receiver=replace(receiver, phase=0.0))
    if shift.tone:
        yield f"a spur at {shift.tone.frequency:+.2g} cycles per sample", replace(shift, tone=None)
    if shift.spectrum_model:
        yield str(shift.spectrum_model), replace(shift, spectrum_model=None)
    for name, _ in shift.impairments:
        yield name, shift.set_impairment(name, 0)


def _describe_rate(shift: DomainShift, measurements: DomainMeasurements) -> str:
    values = compute_samples_per_symbol(shift, measurements)
    if not (values and measurements.source_symbol_rate):
        return f"roughly {shift.ratios[0].ratio:.2g} times the source's samples per symbol"
    prefix = "" if shift.ratios[0].is_confirmed else "roughly "
    listed = " and ".join(f"{round(value, 1):.3g}" for value in sorted(values))
    return f"{prefix}{listed} samples per symbol against {round(1 / measurements.source_symbol_rate, 1):.3g}"
