"""A method, an architecture and a step budget, by name: what the commands and benchmarks train."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from amc_zoo.adaptation import find_method, list_method_options, list_method_parameters
from amc_zoo.errors import InputError
from amc_zoo.models import find_architecture, list_architecture_options
from amc_zoo.runs.run import BASE_PRESET
from amc_zoo.training.option_values import validate_option_value

_STEP_COUNT_NAMES = ("batch_size", "epochs", "steps_per_epoch")


@dataclass(frozen=True)
class TrainingConfig:
    """A step count of None is the method's default. Each of `options` belongs to the method or the architecture.

    `model` is an architecture, which starts from random weights, or the preset `base`.
    """

    method: str = "signal-match"
    model: str = "compact"
    seed: int = 0
    batch_size: int | None = None
    epochs: int | None = None
    steps_per_epoch: int | None = None
    options: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.resolve_step_counts()
        valid_names = self._model_parameters.keys() | list_method_options(self.method).keys()
        if invalid_names := self.options.keys() - valid_names:
            raise InputError(
                f"{self.method} with {self.model} has no option {', '.join(sorted(invalid_names))}; "
                f"it has {', '.join(sorted(valid_names))}"
            )
        parameters = self._model_parameters | list_method_parameters(self.method)
        for name, value in self.options.items():
            validate_option_value(parameters[name], value)
        if not 0 <= self.seed < 2**32:
            raise InputError(f"seed must be from 0 to {2**32 - 1}; got {self.seed}")

    @property
    def _model_parameters(self) -> dict[str, inspect.Parameter]:
        if self.model == BASE_PRESET:
            return {}
        parameters = inspect.signature(find_architecture(self.model)).parameters
        return {name: parameters[name] for name in list_architecture_options(self.model)}

    @property
    def model_options(self) -> dict[str, Any]:
        """The `options` of the architecture."""
        return {name: value for name, value in self.options.items() if name in self._model_parameters}

    @property
    def method_options(self) -> dict[str, Any]:
        """The `options` of the method."""
        return {name: value for name, value in self.options.items() if name in list_method_options(self.method)}

    def resolve_step_counts(self, frame_length: int = 128, frame_count: int | None = None) -> dict[str, Any]:
        """Return `batch_size`, `epochs` and `steps_per_epoch`, with the method's defaults for None."""
        given = self.batch_size, self.epochs, self.steps_per_epoch
        counts = find_method(self.method).resolve_step_counts(
            *given, frame_length, self.model == BASE_PRESET, frame_count
        )
        return dict(zip(_STEP_COUNT_NAMES, counts, strict=True))

    def replace_method(self, method: str) -> Self:
        """Return the same network and number of steps under another method, with that method's default options."""
        _, epochs, steps_per_epoch = self.resolve_step_counts().values()
        return replace(self, method=method, epochs=epochs, steps_per_epoch=steps_per_epoch, options=self.model_options)

    def apply_paper_budget(self, source_frame_count: int) -> Self:
        """Replace each step count that is None, and each option that is not set, with the multimodal paper's."""
        method = find_method(self.method)
        budget = method.paper_budget
        counts: dict[str, Any] = {name: getattr(self, name) or budget.get(name) for name in _STEP_COUNT_NAMES}
        counts["steps_per_epoch"] = counts["steps_per_epoch"] or -(-source_frame_count // counts["batch_size"])
        return replace(self, options={**method.paper_options, **self.options}, **counts)
