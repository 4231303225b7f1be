"""Datasets A and B of the multimodal paper."""

from dataclasses import replace
from itertools import product

from amc_zoo.datasets.builders.simulated import SimulatedBuilder, SimulatedConfig
from amc_zoo.simulation.domain import Domain
from amc_zoo.simulation.impairments.channel import Fading

CLASSES_A = ("8PSK", "BPSK", "2FSK", "4FSK", "2ASK", "GFSK", "PAM4", "QAM16", "QPSK")
CLASSES_B = ("BPSK", "QPSK", "8PSK", "PAM4", "QAM16", "GFSK", "CPFSK", "QAM64")

# The paper's oscillators walk by 0.01 Hz per sample at 200 kS/s, which leaves them about 3 Hz off.
_OSCILLATOR_ERROR = 3 / 200e3
_CITATION = """@article{mmda,
  title={Cross-Domain Automatic Modulation Classification Using Multimodal Information and Transfer Learning},
  note={The design of the data sets; the frames are simulated by amc_zoo},
}"""


def add_rician_channel(domain: Domain) -> Domain:
    """Add the paper's Rician fading and oscillator errors to a domain."""
    return replace(domain, fading=Fading(), carrier_spread=_OSCILLATOR_ERROR, clock_offset=_OSCILLATOR_ERROR)


def _create_dataset_a_domains() -> dict[str, Domain]:
    conditions = product((range(20, 31, 2), range(-4, 7, 2)), (False, True), (8, 4, 16))
    domains = {}
    for index, (snrs, faded, samples_per_symbol) in enumerate(conditions, 1):
        domain = Domain(CLASSES_A, snrs, samples_per_symbol)
        domains[f"D{index}"] = add_rician_channel(domain) if faded else domain
    return domains


DATASET_A = _create_dataset_a_domains()
DATASET_B = {
    samples_per_symbol: add_rician_channel(
        Domain(CLASSES_B, range(0, 19, 2), samples_per_symbol, fsk_index={"GFSK": 0.255})
    )
    for samples_per_symbol in (8, 4)
}


class MmdaDatasetA(SimulatedBuilder):
    """Nine modulations in twelve domains that differ in SNR, channel and samples per symbol."""

    citation = _CITATION
    BUILDER_CONFIGS = [SimulatedConfig(name=name, domain=domain, seed=name) for name, domain in DATASET_A.items()]


class MmdaDatasetB(SimulatedBuilder):
    """Eight modulations at 8 samples per symbol, and targets at 4 that hold only the first k of them."""

    citation = _CITATION
    BUILDER_CONFIGS = [
        SimulatedConfig(name="Ds8", domain=DATASET_B[8], seed="Ds8"),
        *(
            SimulatedConfig(name=f"Ds4_{k}", domain=DATASET_B[4], seed="Ds4", class_shares=[1] * k + [0] * (8 - k))
            for k in range(1, 9)
        ),
    ]
