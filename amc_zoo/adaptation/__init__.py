"""Adaptation methods. Each wraps a classifier and trains it through `fit(source, target=target)`."""

import inspect
from typing import Any

from amc_zoo.adaptation.base import Method
from amc_zoo.adaptation.methods.adabn import AdaBN
from amc_zoo.adaptation.methods.augment_only import AugmentOnly
from amc_zoo.adaptation.methods.cdan import CDAN
from amc_zoo.adaptation.methods.coral import CORAL
from amc_zoo.adaptation.methods.dan import DAN
from amc_zoo.adaptation.methods.dann import DANN
from amc_zoo.adaptation.methods.jan import JAN
from amc_zoo.adaptation.methods.mcc import MCC
from amc_zoo.adaptation.methods.mcd import MCD
from amc_zoo.adaptation.methods.mmda import MMDA
from amc_zoo.adaptation.methods.pada import PADA
from amc_zoo.adaptation.methods.shot import SHOT
from amc_zoo.adaptation.methods.signal_match.method import SignalMatch
from amc_zoo.adaptation.methods.source_only import SourceOnly
from amc_zoo.adaptation.methods.supervised import Supervised
from amc_zoo.adaptation.methods.tent import TENT
from amc_zoo.adaptation.methods.wmmda import WMMDA
from amc_zoo.errors import find_entry

__all__ = [
    "DANN",
    "CORAL",
    "DAN",
    "JAN",
    "CDAN",
    "MCD",
    "MCC",
    "PADA",
    "AdaBN",
    "TENT",
    "SHOT",
    "METHODS",
    "MMDA",
    "WMMDA",
    "AugmentOnly",
    "Method",
    "SignalMatch",
    "SourceOnly",
    "Supervised",
    "find_method",
]

METHODS: dict[str, type[Method]] = {
    "signal-match": SignalMatch,
    "source-only": SourceOnly,
    "augment-only": AugmentOnly,
    "supervised": Supervised,
    "dann": DANN,
    "mmda": MMDA,
    "wmmda": WMMDA,
    "coral": CORAL,
    "dan": DAN,
    "jan": JAN,
    "cdan": CDAN,
    "mcd": MCD,
    "mcc": MCC,
    "pada": PADA,
    "adabn": AdaBN,
    "tent": TENT,
    "shot": SHOT,
}


def find_method(name: str) -> type[Method]:
    """Look up a method by its command-line name."""
    return find_entry(METHODS, name, "method")


def list_method_parameters(name: str) -> dict[str, inspect.Parameter]:
    """Return the constructor parameters that are a method's options, including those of its base classes."""
    method = find_method(name)
    excluded_names = ("seed", *method.unused_options)
    bases = [base for base in reversed(method.__mro__) if issubclass(base, Method)]
    parameters = [item for base in bases for item in inspect.signature(base.__init__).parameters.values()]
    return {
        item.name: item for item in parameters if item.default is not item.empty and item.name not in excluded_names
    }


def list_method_options(name: str) -> dict[str, Any]:
    """Return a method's options and their defaults."""
    return {item.name: item.default for item in list_method_parameters(name).values()}
