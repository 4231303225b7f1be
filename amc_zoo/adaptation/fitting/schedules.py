"""The methods' default optimizers and learning-rate schedules."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import ops
from keras.optimizers.schedules import CosineDecay, CosineDecayRestarts

from amc_zoo.models.backbone import is_backbone
from amc_zoo.models.classifier import Tensor, list_leaf_layers
from amc_zoo.models.size import count_parameters

# Stored models contain this name. It marks an optimizer as one that follows the method's schedule.
DEFAULT_OPTIMIZER_NAME = "method_optimizer"
_MAX_SMALL_PARAMETER_COUNT = 200_000
_BACKBONE_LEARNING_RATE = 1e-2
_DISABLED = -1.0
_WARM_UP_OFFSET = 1e-3  # so that the first step's rate is not zero


@dataclass(frozen=True)
class OptimizerConfig:
    """An optimizer and its schedule.

    Attributes:
        create_optimizer: takes the learning rate and `name`.
        compute_rate_factor: maps the progress of a run, from 0 to 1, to a factor on the peak learning rate.
    """

    create_optimizer: Callable[..., keras.optimizers.Optimizer]
    compute_rate_factor: Callable[[Tensor], Tensor]


def compute_cosine_cycle(progress: Tensor, warm_up_fraction: float = 0.04) -> Tensor:
    """Compute a linear warm-up followed by cosine annealing to zero."""
    return ops.minimum((progress + _WARM_UP_OFFSET) / warm_up_fraction, CosineDecay(1.0, 1)(progress))


def compute_two_cycles(progress: Tensor, boundary: float, second_peak: float) -> Tensor:
    """Compute one cosine cycle up to the progress `boundary`, and a second one, scaled by `second_peak`, after it."""
    first = compute_cosine_cycle(progress / boundary, 0.08)
    second = compute_cosine_cycle(ops.relu(progress - boundary) / (1 - boundary), 0.08)
    return ops.where(progress < boundary, first, second_peak * second)


def _compute_restarted_cosine(progress: Tensor) -> Tensor:
    """Three periods, each twice as long as the previous one."""
    return CosineDecayRestarts(1.0, 1)(7 * ops.minimum(progress, 1 - 1e-6))


PAPER_OPTIMIZER = OptimizerConfig(keras.optimizers.Adam, _compute_restarted_cosine)
ADAMW_OPTIMIZER = OptimizerConfig(partial(keras.optimizers.AdamW, weight_decay=0.02), compute_cosine_cycle)


class RateSchedule:
    """Sets the rate of a method's default optimizer at each step of `fit`, until something else sets that rate.

    A Keras schedule object would not restart at each `fit`, and would make the rate read-only for callbacks.
    """

    def __init__(self, method: Any) -> None:
        self.method = method
        self._last_rate = tf.Variable(_DISABLED, False, aggregation=tf.VariableAggregation.ONLY_FIRST_REPLICA)

    def start(self, is_enabled: bool, is_resumed: bool) -> None:
        """Start following the schedule, unless the optimizer has a rate that the user has set."""
        method = self.method
        if not self._has_default_optimizer:
            return
        rate = float(method.optimizer.learning_rate.numpy())
        previous_progress = ops.clip((method.step - 1) / method.total_steps, 0, 1)
        factors = np.array([1, float(method.compute_rate_factor(previous_progress))])
        is_scheduled = np.isclose(rate / method.learning_rate, factors, 1e-4, 1e-6).any()
        self._last_rate.assign(rate if is_enabled and is_scheduled else _DISABLED)
        if is_scheduled and not is_enabled and not is_resumed:
            method.optimizer.learning_rate = method.learning_rate

    def apply(self) -> None:
        """Set the rate for the current step. It runs inside the graph."""
        method = self.method
        if self._has_default_optimizer:
            current_rate = ops.convert_to_tensor(method.optimizer.learning_rate)
            is_scheduled = tf.equal(current_rate, self._last_rate)
            rate = method.learning_rate * method.compute_rate_factor(method.progress)
            method.optimizer.learning_rate = ops.where(is_scheduled, rate, current_rate)
            self._last_rate.assign(ops.where(is_scheduled, rate, _DISABLED))

    def stop(self) -> None:
        """Restore the peak rate, for `train_on_batch` and the next `fit`."""
        optimizer = self.method.optimizer
        if self._has_default_optimizer and self._last_rate.numpy() == optimizer.learning_rate.numpy():
            optimizer.learning_rate = self.method.learning_rate
        self._last_rate.assign(_DISABLED)

    @property
    def _has_default_optimizer(self) -> bool:
        optimizer = self.method.optimizer
        return getattr(optimizer, "inner_optimizer", optimizer).name == DEFAULT_OPTIMIZER_NAME


def select_learning_rate(classifier: keras.Model) -> float:
    """Return the default peak rate under `ADAMW_OPTIMIZER`."""
    if is_backbone(classifier):
        return _BACKBONE_LEARNING_RATE
    # Batch normalisation lets small networks train at a rate at which other networks diverge.
    is_normalised = any(isinstance(layer, keras.layers.BatchNormalization) for layer in list_leaf_layers(classifier))
    return 1.5e-2 if is_normalised and count_parameters(classifier) < _MAX_SMALL_PARAMETER_COUNT else 2e-3
