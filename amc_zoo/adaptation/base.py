"""`Method`: the base class of all adaptation methods, built on Keras's own training loop."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import keras
import numpy as np
from keras import ops
from threadpoolctl import threadpool_limits

from amc_zoo.adaptation.fitting.allocator import retain_freed_memory
from amc_zoo.adaptation.fitting.backend import GraphError, compile_function, compute_gradients
from amc_zoo.adaptation.fitting.batching import BatchDataset, Batches, BatchSource, Chunk, select_thread_count
from amc_zoo.adaptation.fitting.callbacks import StepScheduler, clear_restored_epoch
from amc_zoo.adaptation.fitting.classifier_model import ClassifierModel
from amc_zoo.adaptation.fitting.context import FitContext, RecordedBatch, create_chunk
from amc_zoo.adaptation.fitting.distribution import average_weights, shape_logs, validate_worker_inputs
from amc_zoo.adaptation.fitting.frame_reader import FrameReader
from amc_zoo.adaptation.fitting.inputs import InputConverter, split_validation
from amc_zoo.adaptation.fitting.metrics import LabelAccuracy
from amc_zoo.adaptation.fitting.schedules import DEFAULT_OPTIMIZER_NAME, PAPER_OPTIMIZER, OptimizerConfig, RateSchedule
from amc_zoo.adaptation.harm_check import HarmCheck
from amc_zoo.adaptation.losses import compute_label_losses
from amc_zoo.alignment.class_priors import describe_class_priors
from amc_zoo.datasets import Frames
from amc_zoo.dsp.arrays import Array
from amc_zoo.errors import InputError
from amc_zoo.models.backbone import is_backbone
from amc_zoo.models.classifier import Tensor, create_feature_model
from amc_zoo.models.prediction import is_xla_faster_in_training

if TYPE_CHECKING:
    import keras_tuner

DESCRIBED_FRAME_COUNT = 2048
_CHUNK_SAMPLE_COUNT = 2**18


class Method(ClassifierModel):
    """A classifier with a training procedure. A subclass defines `objective`, and overrides the hooks that it needs.

    Args:
        classifier: from `amc_zoo.models.build` or `amc_zoo.models.from_keras`. It is trained in place.
        learning_rate: the peak rate of the method's default optimizer.
        seed: of the batches only. `keras.utils.set_random_seed` determines the initial weights and dropout.
        rollback: if the classifier was already trained, restore its weights after a `fit` that fails `HarmCheck`.

    Attributes:
        inner: a model that maps frames to [logits, the features of each view...].
        rollback_reason: why the last `fit` restored the starting weights, or None.
    """

    uses_target: ClassVar[bool] = True
    uses_source: ClassVar[bool] = True  # if not, it can also start from a trained classifier alone
    uses_labelled_target: ClassVar[bool] = False
    trains_on_outliers = False  # if so, it can train a class `unknown` that the source lacks
    trained_rate_ratios: ClassVar[Sequence[float]] = (1,)  # the samples per symbol that it trains for, over the data's
    default_steps: ClassVar[int] = 800
    default_epochs: ClassVar[int] = 10
    unused_options: ClassVar[Sequence[str]] = ()  # inherited ones that have no effect, which commands reject
    refreshes: ClassVar[int] = 20
    optimizer_config: ClassVar[OptimizerConfig] = PAPER_OPTIMIZER
    # The multimodal paper's full budget. Without `steps_per_epoch`, an epoch is one pass over the source.
    paper_budget: ClassVar[Mapping[str, int]] = {"batch_size": 5000, "epochs": 50}
    paper_options: ClassVar[Mapping[str, float]] = {}  # those that differ from the defaults

    def __init__(
        self, classifier: keras.Model, learning_rate: float = 1e-3, seed: int = 0, rollback: bool = True, **kwargs: Any
    ) -> None:
        super().__init__(classifier, **kwargs)
        self.learning_rate, self.seed = float(learning_rate), seed
        self.rollback = rollback
        self.rollback_reason: str | None = None
        self._is_pretrained = not self.uses_source
        self.inner = create_feature_model(classifier)
        self.step = self.add_weight((), "zeros", "float32", trainable=False, autocast=False, name="step")
        self.total_steps = self.add_weight((), "ones", "float32", trainable=False, autocast=False, name="total_steps")
        self._replica_gradient_function = self._compute_gradients
        self.schedule = RateSchedule(self)
        self._plain_batches: BatchSource | None = None
        self.built = True

    # Extension points

    def objective(self, batch: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        """Return the loss to minimise, and the logits of the frames that `batch["label"]` labels.

        `batch["iq"]` is float32 (frame_count, frame_length, 2). If the data has sample weights or soft labels, the
        batch has `weight` or `soft_label` too, which `losses.compute_label_losses` applies.
        """
        raise NotImplementedError

    def batches(self, source: Frames, target: Frames | None, size: int, total_steps: int) -> Batches:
        """Return a function that draws batches: by default `size` source frames, then as many target frames."""
        self._plain_batches = self.create_plain_batches(source, target, size)
        return self._plain_batches

    def refresh(self, progress: float) -> None:
        """Do work outside the graph. It is called `refreshes` times per run, first before any step."""

    def finalise(self) -> None:
        """Do work outside the graph after the last step."""

    def release_data(self) -> None:
        """Drop all references to the data of `fit`. It is called last, also after an exception."""
        self.fit_context = self._plain_batches = None

    def findings(self, target: Frames) -> dict[str, Any]:
        """Describe `target` without its labels: `class_shares` by name, and a `summary` as lines of text."""
        frames = self.convert_frames(target, "the target", labelled=False).sample(DESCRIBED_FRAME_COUNT)
        priors = dict(zip(self.classes, self.predictor.probabilities(frames.iq).mean(0).tolist(), strict=True))
        return {"class_shares": priors, "summary": [describe_class_priors(priors), *self.describe_rollback()]}

    def describe_rollback(self) -> list[str]:
        """Return a line for the summary if the last `fit` restored the starting weights."""
        if not self.rollback_reason:
            return []
        return [f"kept the starting model, because {self.rollback_reason}; rollback=false keeps the adapted one"]

    def draw_aligned_source(self, count: int) -> Array | None:
        """Return up to `count` source frames as they were trained on, if the method transforms them."""
        return None

    @classmethod
    def define_search_space(cls, hp: keras_tuner.HyperParameters) -> dict[str, Any]:
        """Declare the method's hyperparameters, and return their values as constructor arguments."""
        return {"learning_rate": hp.Float("learning_rate", 5e-4, 3e-2, sampling="log", default=1e-2)}

    @classmethod
    def get_preset_options(cls, target: Frames) -> dict[str, Any]:
        """Return the constructor arguments for adapting a preset to `target`."""
        return {"learning_rate": 2e-4}

    def train_step(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        """Update the weights on one batch, and return the logs."""
        self.schedule.apply()
        loss, logits, gradients = self._replica_gradient_function(batch)
        self.optimizer.apply(gradients, self.trainable_weights)
        self.step.assign_add(1)
        average_weights(self.get_step_statistics())
        count = ops.shape(batch["label"])[0]
        loss_tracker = next(metric for metric in self.metrics if metric.name == "loss")
        loss_tracker.update_state(loss, sample_weight=count)
        labels = batch["soft_label" if "soft_label" in batch else "label"][:count]
        weights = batch["weight"][:count] if "weight" in batch else None
        return shape_logs(self.compute_metrics(None, labels, ops.softmax(logits), weights))

    def compute_loss(
        self,
        x: Tensor = None,
        y: Tensor = None,
        y_pred: Tensor = None,
        sample_weight: Tensor = None,
        training: bool = True,
    ) -> Tensor:
        """Add the layers' losses to `objective` of the batch `x` in training, or else to the cross-entropy."""
        if training:
            batch = x if isinstance(x, RecordedBatch) else RecordedBatch(x)
            loss, batch.logits = self.objective(batch)
            batch.validate_usage(type(self).__name__, self.fit_context is None or self.fit_context.has_soft_labels)
            return self._add_layer_losses(loss)
        labels = {"soft_label" if len(y.shape) > 1 else "label": y}
        labels |= {} if sample_weight is None else {"weight": sample_weight}
        loss = ops.mean(compute_label_losses(labels, ops.log(ops.maximum(y_pred, keras.config.epsilon()))))
        return self._add_layer_losses(loss) / self.distribute_strategy.num_replicas_in_sync

    # Keras's interface

    def compile(self, optimizer: Any = None, **kwargs: Any) -> None:
        """As Keras's `compile`, but with no `loss`. The default `optimizer` is the method's, with its schedule."""
        for name in ("loss", "loss_weights"):
            if kwargs.get(name) is not None:
                raise InputError(f"{type(self).__name__} has its own objective, so compile takes no {name}")
        metrics = list(kwargs.get("metrics") or ())
        if "accuracy" not in [
            getattr(item, "name", item) for item in (*metrics, *(kwargs.get("weighted_metrics") or ()))
        ]:
            kwargs["metrics"] = [LabelAccuracy("accuracy", "float32"), *metrics]
        kwargs.setdefault("jit_compile", is_xla_faster_in_training(self.classifier) and not kwargs.get("run_eagerly"))
        self._replica_gradient_function = self._compute_gradients
        if self.distribute_strategy.num_replicas_in_sync > 1 and kwargs["jit_compile"]:
            # Replicas synchronise outside XLA, so it compiles only the gradient function.
            kwargs["jit_compile"] = False
            self._replica_gradient_function = compile_function(self._compute_gradients, uses_xla=True)
        with self.distribute_strategy.scope():
            if optimizer is None:
                optimizer = self.optimizer_config.create_optimizer(self.learning_rate, name=DEFAULT_OPTIMIZER_NAME)
            super().compile(optimizer, **kwargs)
            self.optimizer.build(self.trainable_weights)

    def compile_from_config(self, config: dict[str, Any]) -> None:
        self.compile(**keras.saving.deserialize_keras_object(config))

    def fit(
        self,
        x: Any,
        y: Any = None,
        *,
        target: Any = None,
        batch_size: int | None = None,
        epochs: int | None = None,
        steps_per_epoch: int | None = None,
        callbacks: Sequence[keras.callbacks.Callback] | None = None,
        validation_data: Any = None,
        validation_split: float = 0.0,
        validation_batch_size: int | None = None,
        shuffle: bool = True,
        class_weight: Mapping[int | str, float] | None = None,
        sample_weight: Any = None,
        labelled_target: Any = None,
        classes: Sequence[str] = (),
        initial_epoch: int = 0,
        **kwargs: Any,
    ) -> keras.callbacks.History:
        """As Keras's `fit`, on the labelled source `x` and the unlabelled `target`.

        Each is `Frames`, arrays, a `tf.data.Dataset`, a `PyDataset` or an iterable, batched or not. With neither
        `epochs` nor `steps_per_epoch`, the method's default budget applies. With one, the other has Keras's default:
        one epoch, or one pass over the source.

        Args:
            labelled_target: a few labelled frames of the target, for the methods that can use them.
            classes: the names of integer labels, if they are not the classifier's classes in its order.
        """
        if self.uses_target and target is None:
            raise InputError(f"{type(self).__name__}.fit needs unlabelled frames: pass target=...")
        if labelled_target is not None and not self.uses_labelled_target:
            raise InputError(f"{type(self).__name__} cannot use labelled_target; signal-match can")
        self.resolve_step_counts(batch_size, epochs, steps_per_epoch)
        converter, may_be_endless = InputConverter(self.predictor, classes), bool(steps_per_epoch or not epochs)
        source = InputConverter(self.predictor, classes, class_weight).create_reader(
            x if y is None else (x, y), "the source", True, sample_weight, may_be_endless
        )
        if validation_split and validation_data is None:
            source, validation_data = split_validation(source, validation_split, self.seed)
        elif validation_data is not None:
            validation_data = converter.create_reader(validation_data, "the validation data").frames
        if validation_data is not None:
            kwargs["validation_data"] = self._create_evaluation_dataset(validation_data, validation_batch_size)
        context = FitContext(
            source,
            converter.create_reader(target, "the target", labelled=False) if self.uses_target else None,
            None if labelled_target is None else converter.read_frames(labelled_target, "labelled_target"),
            shuffle,
            uses_source_batches=source.batch_size is not None and batch_size in (None, source.batch_size),
            validation_dataset=kwargs.get("validation_data"),
        )
        step_counts = self.resolve_step_counts(
            batch_size or source.batch_size,
            None,
            None,
            source.frames.length,
            is_backbone(self.classifier),
            len(source.frames),
        )
        batch_size = step_counts[0]
        if epochs is None and steps_per_epoch is None:
            _, epochs, steps_per_epoch = step_counts
        pass_step_count = source.batch_count if context.uses_source_batches else -(-len(source.frames) // batch_size)
        epochs, steps_per_epoch = epochs or 1, steps_per_epoch or pass_step_count or 1
        if not self.compiled:
            self.compile()
        # Only the check reads the target of a method that does not train on it.
        checked = context.target or (None if target is None else converter.create_reader(target, "the target", False))
        self.fit_context = context
        try:
            dataset = self._create_batch_dataset(context, batch_size, epochs, steps_per_epoch)
            dataset.epoch = min(initial_epoch, epochs - 1)
            callbacks = [StepScheduler(dataset, steps_per_epoch, epochs, callbacks or ()), *(callbacks or ())]
            with self._roll_back_harm(checked.frames if checked else None, context.labelled_target or source.frames):
                return self._run_epochs(dataset, callbacks, epochs=epochs, initial_epoch=initial_epoch, **kwargs)
        finally:
            self.release_data()

    def train_on_batch(
        self,
        x: Any,
        y: Any = None,
        sample_weight: Any = None,
        class_weight: Mapping[int | str, float] | None = None,
        return_dict: bool = False,
        *,
        target: Any = None,
    ) -> Any:
        """As Keras's `train_on_batch`, at a constant learning rate. `target` has as many frames as `x`."""
        converter = InputConverter(self.predictor, class_weight=class_weight)
        source = converter.read_frames(x if y is None else (x, y), "the batch", True, sample_weight)
        unlabelled = None if target is None else converter.read_frames(target, "target", labelled=False)
        batch = {key: ops.array(values[0]) for key, values in self.create_single_batch(source, unlabelled).items()}
        if not self.compiled:
            self.compile()
        self.make_train_function()
        self.reset_metrics()
        logs = {name: float(value) for name, value in self.train_function(iter([batch])).items()}
        return logs if return_dict else [logs.pop("loss"), *logs.values()]

    def create_single_batch(self, source: Frames, target: Frames | None) -> Chunk:
        """Arrange the arguments of `train_on_batch` as a chunk of one step."""
        if self.uses_target and (target is None or len(target) != len(source)):
            raise InputError(f"{type(self).__name__}.train_on_batch needs target=, with as many frames as the batch")
        return create_chunk(source, target if self.uses_target else None, 1)

    def get_config(self) -> dict[str, Any]:
        classifier = keras.saving.serialize_keras_object(self.classifier)
        options = {"learning_rate": self.learning_rate, "seed": self.seed, "rollback": self.rollback}
        return {"name": self.name, "classifier": classifier, **options}

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Self:
        return cls(**{**config, "classifier": keras.saving.deserialize_keras_object(config["classifier"])})

    # State and schedule

    @property
    def progress(self) -> Tensor:
        """The completed fraction of the run, from 0 to 1."""
        return ops.minimum(self.step / self.total_steps, 1)

    @classmethod
    def resolve_step_counts(
        cls,
        batch_size: int | None,
        epochs: int | None,
        steps_per_epoch: int | None,
        frame_length: int = 128,
        is_from_base: bool = False,
        frame_count: int | None = None,
    ) -> tuple[int, int, int]:
        """Return the first three arguments, with the method's defaults for None. Long frames get smaller batches."""
        for name, value in {"batch_size": batch_size, "epochs": epochs, "steps_per_epoch": steps_per_epoch}.items():
            if value is not None and value < 1:
                raise InputError(f"{name} must be at least 1; got {value}")
        batch_size = batch_size or int(np.clip(2**14 // frame_length, 32, 128))
        step_count = cls.count_backbone_steps(frame_count) if is_from_base else cls.default_steps
        return batch_size, epochs or cls.default_epochs, steps_per_epoch or step_count // cls.default_epochs

    @classmethod
    def count_backbone_steps(cls, frame_count: int | None) -> int:
        """Return the default number of steps for a classifier from `base`, and a source of `frame_count` frames."""
        return cls.default_steps

    def get_state(self) -> list[Array]:
        """Return all that training changes: weights, statistics, dropout seeds and the optimizer's moments."""
        return [variable.numpy() for variable in (*self.variables, *self.optimizer.variables)]

    def set_state(self, state: Iterable[Array]) -> None:
        """Restore the result of `get_state`."""
        for variable, value in zip((*self.variables, *self.optimizer.variables), state, strict=True):
            variable.assign(value)

    def get_step_statistics(self) -> list[keras.Variable]:
        """Return the non-trainable weights that a step updates, which replicas must average."""
        return self.non_trainable_weights

    def compute_rate_factor(self, progress: Tensor) -> Tensor:
        """Compute the schedule's factor on `learning_rate`."""
        return self.optimizer_config.compute_rate_factor(progress)

    def create_plain_batches(self, source: Frames, target: Frames | None, size: int) -> BatchSource:
        """Create batches of `size` unchanged source frames, then as many target frames."""
        context = self.fit_context
        if context is None or source is not context.source.frames:
            context = FitContext(FrameReader.from_frames(source))
        is_fit_target = context.target is not None and target is context.target.frames
        target_reader = context.target if is_fit_target else target and FrameReader.from_frames(target)
        target_seed = (self.seed, 1) if context.shuffle else None

        def draw_batches(_: np.random.Generator, step: int, step_count: int) -> Chunk:
            frames = context.read_source(step, step_count, size, self.seed)
            unlabelled = target_reader.read_range(step * size, len(frames), target_seed) if target_reader else None
            return create_chunk(frames, unlabelled, step_count)

        return BatchSource(draw_batches, context is self.fit_context, context.has_variable_batches, is_thread_safe=True)

    def _create_batch_dataset(
        self, context: FitContext, batch_size: int, epochs: int, steps_per_epoch: int
    ) -> BatchDataset:
        source, target = context.source.frames, context.target.frames if context.target else None
        validate_worker_inputs(self.distribute_strategy, batch_size, self.seed, source, target)
        retain_freed_memory()
        with threadpool_limits(1, "blas"):
            batches = self.batches(source, target, batch_size, epochs * steps_per_epoch)
        if not isinstance(batches, BatchSource):
            # A user's function that wraps `super().batches` has the order and the sizes of those batches.
            batches = replace(self._plain_batches or BatchSource(batches), draw=batches, is_thread_safe=False)
        is_variable = batches.has_variable_size
        chunk_step_count = 1 if is_variable else max(1, _CHUNK_SAMPLE_COUNT // (batch_size * source.length))
        if not context.source.is_static:  # a long chunk would read passes that are never trained on
            chunk_step_count = min(chunk_step_count, steps_per_epoch)
        is_static = context.source.is_static and (context.target is None or context.target.is_static)
        thread_count = select_thread_count(batches, is_static)
        draw_batches = context.validate_batches(batches, type(self).__name__)
        return BatchDataset(
            draw_batches, self.seed, steps_per_epoch, epochs, chunk_step_count, not is_variable, thread_count
        )

    @contextmanager
    def _roll_back_harm(self, target: Frames | None, labelled: Frames) -> Iterator[None]:
        """Restore the classifier's weights if the block harms it. A run from random weights has nothing to restore."""
        self.rollback_reason = None
        if not self.step.numpy():
            self._is_pretrained = self.predictor.is_trained
        if not (self.rollback and self._is_pretrained and target):
            yield
            return
        initial_weights = self.classifier.get_weights()
        check = HarmCheck(self.predictor.logits, target, labelled)
        yield
        self.rollback_reason = check.find_harm()
        if self.rollback_reason:
            self.classifier.set_weights(initial_weights)
            logging.getLogger(__name__).warning(self.describe_rollback()[0])

    def _run_epochs(
        self, dataset: BatchDataset, callbacks: list[keras.callbacks.Callback], **kwargs: Any
    ) -> keras.callbacks.History:
        try:
            # After each small product in batch generation, BLAS's idle threads would spin on the cores that train.
            with threadpool_limits(1, "blas"):
                batches = dataset.create_dataset(self.distribute_strategy)
                return super().fit(batches, callbacks=callbacks, shuffle=False, **kwargs)
        except GraphError as error:
            raise dataset.error or error from None
        finally:
            dataset.close()
            self.schedule.stop()
            if any(isinstance(callback, keras.callbacks.BackupAndRestore) for callback in callbacks):
                clear_restored_epoch(self)

    def _compute_gradients(self, batch: dict[str, Tensor]) -> tuple[Tensor, Tensor, list[Tensor]]:
        batch = RecordedBatch(batch)
        loss, gradients = compute_gradients(
            lambda: self.compute_loss(batch, training=True), self, self.trainable_weights
        )
        return loss, batch.logits, gradients
