"""A search space over networks and adaptation settings, with a label-free objective."""

from collections.abc import Sequence
from typing import Any

import keras
import keras_tuner
import numpy as np

from amc_zoo.adaptation import Method, find_method
from amc_zoo.datasets import Frames, as_frames
from amc_zoo.errors import InputError
from amc_zoo.export.tflite import measure_latency
from amc_zoo.models import build
from amc_zoo.models.size import count_parameters
from amc_zoo.training.config import TrainingConfig
from amc_zoo.training.job import build_method
from amc_zoo.tuning.scores import DEFAULT_SCORE, ScoringData, find_score

WIDTHS = (0.5, 0.75, 1.0, 1.5)
_HELD_OUT_FRACTION = 0.1


def _find_objective(callbacks: Sequence[keras.callbacks.Callback]) -> keras_tuner.Objective | None:
    """Return the tuner's objective. A hypermodel sees it only in the checkpoint callback that the tuner passes."""
    objectives = (getattr(callback, "objective", None) for callback in callbacks)
    return next((item for item in objectives if isinstance(item, keras_tuner.Objective)), None)


class AdaptationHyperModel(keras_tuner.HyperModel):
    """A hypermodel for any keras-tuner tuner, which then needs no `objective` argument.

        tuner = keras_tuner.RandomSearch(AdaptationHyperModel(classes=classes), max_trials=10)
        tuner.search(source, target=target)

    The default objective, which tuners minimise, is minus a label-free score. An `objective` that `fit` logs, such as
    `val_accuracy` with `validation_data`, has its logged value. Any other is the score, negated if it is minimised.

    Args:
        architectures, widths: the networks to choose from.
        method: its `define_search_space` declares the other hyperparameters.
        score: a name from `amc_zoo.tuning.scores.SCORES`.
        max_parameters: larger networks are excluded.
        max_latency: in microseconds per frame, as float TFLite on one thread of this machine; slower ones are excluded.
    """

    def __init__(
        self,
        classes: Sequence[str],
        frame_length: int = 128,
        architectures: Sequence[str] = ("compact", "ulcnn"),
        widths: Sequence[float] = WIDTHS,
        method: str = "signal-match",
        score: str = DEFAULT_SCORE,
        max_parameters: int | None = None,
        max_latency: float | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__()
        self.classes, self.frame_length, self.seed = tuple(classes), frame_length, seed
        self.method, self.score = method, find_score(score)
        self.networks = [
            f"{architecture} x{width:g}"
            for architecture in architectures
            for width in widths
            if self._is_within_limits(architecture, width, max_parameters, max_latency)
        ]
        if not self.networks:
            raise InputError(f"none of {', '.join(architectures)} fits the size and latency budget at any width")
        self._data: tuple[Any, Any, Frames, Frames, ScoringData] | None = None

    def _is_within_limits(
        self, architecture: str, width: float, max_parameters: int | None, max_latency: float | None
    ) -> bool:
        if max_parameters is None and max_latency is None:
            return True
        classifier = build(architecture, classes=self.classes, frame_length=self.frame_length, width=width)
        if max_parameters is not None and count_parameters(classifier) > max_parameters:
            return False
        return max_latency is None or measure_latency(classifier) <= max_latency

    def create_config(self, hp: keras_tuner.HyperParameters) -> TrainingConfig:
        """Convert hyperparameters to a training config."""
        default = next((network for network in self.networks if network.endswith(" x1")), self.networks[0])
        architecture, width = hp.Choice("network", self.networks, default=default).split(" x")
        options = {"width": float(width), **find_method(self.method).define_search_space(hp)}
        return TrainingConfig(self.method, architecture, self.seed, options=options)

    def build(self, hp: keras_tuner.HyperParameters) -> Method:
        """Build and compile the method of one trial."""
        return build_method(self.create_config(hp), self.classes, self.frame_length)

    def fit(  # type: ignore[override]
        self,
        hp: keras_tuner.HyperParameters,
        model: Method,
        x: Any,
        y: Any = None,
        *,
        target: Any,
        callbacks: Sequence[keras.callbacks.Callback] = (),
        **kwargs: Any,
    ) -> float | dict[str, float] | keras.callbacks.History:
        """Train on nine tenths of the source, and return the objective. The score uses the remainder and the target."""
        source, target, scoring_data = self._read_frames(x, y, target)
        # Schedules span a complete run, so the epochs that Hyperband adds to a promoted trial form a new run.
        if completed_epoch_count := kwargs.pop("initial_epoch", 0):
            kwargs["epochs"] -= completed_epoch_count
        history = model.fit(source, target=target, callbacks=callbacks, **kwargs)
        objective = _find_objective(callbacks)
        if objective and objective.has_value(history.history):
            return history  # the tuner selects the best epoch, whose weights it has saved
        score = float(np.nan_to_num(self.score(model.predictor, scoring_data)))
        if not objective:
            return -score
        metrics = {name: float(values[-1]) for name, values in history.history.items()}
        for part in getattr(objective, "objectives", [objective]):
            metrics.setdefault(part.name, score if part.direction == "max" else -score)
        return {**metrics, objective.name: objective.get_value(metrics)}

    def _read_frames(self, x: Any, y: Any, target: Any) -> tuple[Frames, Frames, ScoringData]:
        """Read the data once per search."""
        if self._data is None or self._data[0] is not x or self._data[1] is not target:
            shape = self.classes, self.frame_length
            source = as_frames(x if y is None else (x, y), "the source").match_model(*shape)
            unlabelled = as_frames(target, "the target", labelled=False).match_model(*shape)
            training, held_out = source.split(_HELD_OUT_FRACTION, self.seed)
            self._data = x, target, training, unlabelled, ScoringData(held_out or training, unlabelled, self.seed)
        return self._data[2:]
