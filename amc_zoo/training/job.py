"""One training or adaptation, from frames to a finished run."""

import zlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import keras
import numpy as np

from amc_zoo.adaptation import Method, find_method
from amc_zoo.atomic_io import write_text
from amc_zoo.datasets import Frames
from amc_zoo.dsp.arrays import Array
from amc_zoo.dsp.modulations import UNKNOWN, find_class_index
from amc_zoo.errors import InputError
from amc_zoo.evaluation import score
from amc_zoo.evaluation.report import render_report
from amc_zoo.inference.rate_matching import is_within_range, list_trained_values, merge_close_values
from amc_zoo.models import build, from_preset
from amc_zoo.models.backbone import is_backbone
from amc_zoo.models.classifier import load_classifier
from amc_zoo.models.pretrained import replace_classes
from amc_zoo.runs import Run, RunWriter
from amc_zoo.runs.run import BASE_PRESET, CALIBRATION_FILE, DISTILLATION_SAMPLE_COUNT, MODEL_FILE, REPORT_FILE
from amc_zoo.training import cluster, fine_tuning, summary
from amc_zoo.training.callbacks import Checkpoints, ProgressBar
from amc_zoo.training.config import TrainingConfig
from amc_zoo.training.inference_copy import write_inference_copy
from amc_zoo.training.inputs import TrainingData

_PLOTTED_FRAME_COUNT, _VALIDATION_FRAME_COUNT = 512, 2048


def build_method(
    config: TrainingConfig, classes: Sequence[str], frame_length: int, classifier: keras.Model | None = None
) -> Method:
    """Build and compile the method, around `classifier` or else a new one."""
    keras.utils.set_random_seed(config.seed)
    if not classifier and config.model == BASE_PRESET:
        classifier = from_preset(BASE_PRESET, classes, frame_length)
    classifier = classifier or build(config.model, classes=classes, frame_length=frame_length, **config.model_options)
    method = find_method(config.method)(classifier, seed=config.seed, **config.method_options)
    method.compile()
    return method


def fit_method(
    config: TrainingConfig, method: Method, source: Frames, target: Frames | None = None, **kwargs: Any
) -> keras.callbacks.History:
    """Call `fit` with the config's step counts."""
    step_counts = config.resolve_step_counts(source.length, len(source))
    return method.fit(source or None, target=target and target.unlabelled(), verbose=0, **step_counts, **kwargs)


@dataclass(frozen=True)
class TrainingJob:
    """What to train, and on which frames. `start` is a run or preset whose weights replace random ones."""

    config: TrainingConfig
    data: TrainingData
    start: Run | None = None

    def run(self, writer: RunWriter) -> Run:
        """Train, or resume training, and write the run."""
        method, frozen_layers = self._build_method()
        shape = method.classes, method.predictor.frame_length
        source, target = (frames and frames.match_model(*shape) for frames in self.data[:2])
        assert source is not None
        settings = self._collect_settings(method)
        writer.start(settings)
        cluster.copy_from_chief(writer.staging_directory)

        domains = {"source": source, "target": target and replace(target, snr=self.data.target_snr)}
        plotted = {name: frames.sample(_PLOTTED_FRAME_COUNT) for name, frames in domains.items() if frames}
        features = {}
        if source and target:
            features["before training"] = tuple(method.predictor.features(frames.iq) for frames in plotted.values())
        calibration = plotted["target" if target else "source"].iq
        initial_state, initial_logits = method.get_state(), method.predictor.logits(calibration)
        initial_weights = method.classifier.get_weights()
        history = self._train(method, source, target, writer.staging_directory)
        class_loss_lines = self._limit_class_loss(method, source, initial_weights)
        findings: dict[str, Any] = (
            method.findings(target) if target else {"summary": self._limit_overfitting(method, source, initial_state)}
        )

        metadata = {"classes": method.classes, "frame_length": source.length, "settings": settings, **findings}
        # Adaptation does not match a preset's symbol rate to the target's.
        if self.start and (
            (self.start.mixture and target) or np.allclose(method.predictor.logits(calibration), initial_logits)
        ):
            metadata["samples_per_symbol"] = self.start.samples_per_symbol
        else:
            metadata["samples_per_symbol"] = self._list_samples_per_symbol(method, findings.get("samples_per_symbol"))
        if self.start and self.start.mixture and not self._new_classes:
            metadata["simulator"] = self.start.metadata["simulator"]
        metadata |= {
            "history": history,
            **self._assess_result(method, [*findings["summary"], *class_loss_lines], history),
        }
        if source and target:
            if (aligned := method.draw_aligned_source(_PLOTTED_FRAME_COUNT)) is not None:
                plotted["aligned source"] = Frames(aligned)
            compared = plotted.get("aligned source", plotted["source"]), plotted["target"]
            features["after"] = tuple(method.predictor.features(frames.iq) for frames in compared)

        for layer in frozen_layers:
            layer.trainable = True
        method.classifier.save(writer.staging_directory / MODEL_FILE)
        stored_frames = self._select_distillation_frames(method) if is_backbone(method.classifier) else calibration
        np.save(writer.staging_directory / CALIBRATION_FILE, stored_frames)
        metadata["inference"] = write_inference_copy(writer.staging_directory, method.predictor, calibration)
        report = render_report(metadata, plotted, features)
        write_text(writer.staging_directory / REPORT_FILE, report)
        return writer.finish(metadata)

    def _build_method(self) -> tuple[Method, list[keras.Layer]]:
        source, start = self.data.source, self.start
        if start and self.config.model_options:
            names = ", ".join(self.config.model_options)
            raise InputError(f"--set {names} cannot change the network of {start.directory.name}")
        with cluster.get_strategy().scope():
            classifier = start and load_classifier(start.directory, class_shares=False)
            if classifier and self._new_classes:
                classifier = replace_classes(classifier, source.classes)
            # A preset's batch statistics rest on millions of frames, and a few small batches would degrade them.
            layers = classifier.layers if classifier and start and start.mixture and source else []
            frozen_layers = [layer for layer in layers if isinstance(layer, keras.layers.BatchNormalization)]
            for layer in frozen_layers:
                layer.trainable = False
            method = build_method(self.config, source.classes, source.length, classifier)
        if self._has_untrained_unknown_class and not (start or method.trains_on_outliers):
            raise InputError(
                "--open-set needs a method that trains on outliers: augment-only, or signal-match with randomise"
            )
        if self.data.labelled_target and not method.uses_labelled_target:
            raise InputError(f"{self.config.method} cannot use --labelled-target; signal-match can")
        return method, frozen_layers

    @property
    def _new_classes(self) -> list[str]:
        """The source's classes that the starting preset lacks. A run keeps its classes, and rejects other labels."""
        start = Run.open(BASE_PRESET) if self.config.model == BASE_PRESET else self.start
        if not (start and start.is_preset):
            return []
        return [name for name in self.data.source.classes if find_class_index(name, start.metadata["classes"]) < 0]

    def _select_distillation_frames(self, method: Method) -> Array:
        """Select target frames, and a quarter of source frames, which cover the classes that the target lacks."""
        source, target = self.data[:2]
        count = DISTILLATION_SAMPLE_COUNT // source.length
        if not target:
            return source.sample(count).iq
        aligned = method.draw_aligned_source(count // 4)
        parts = [target.sample(count - count // 4).iq, source.sample(count // 4).iq if aligned is None else aligned]
        return np.concatenate(parts)

    @property
    def _has_untrained_unknown_class(self) -> bool:
        source = self.data.source
        return (
            bool(source) and source.classes[-1] == UNKNOWN and bool(source.known_labels.max() < len(source.classes) - 1)
        )

    def _train(self, method: Method, source: Frames, target: Frames | None, directory: Path) -> list[dict[str, float]]:
        checkpoints, validation = Checkpoints(directory, len(method.get_state())), self.data.validation
        fit_method(
            self.config,
            method,
            source,
            target,
            labelled_target=self.data.labelled_target,
            validation_data=validation and validation.sample(_VALIDATION_FRAME_COUNT),
            initial_epoch=len(checkpoints.history),
            callbacks=[checkpoints, ProgressBar()],
        )
        return checkpoints.history

    def _limit_class_loss(self, method: Method, source: Frames, initial_weights: list[Array]) -> list[str]:
        """After adapting a preset without labels, keep its accuracy on each class of its simulator."""
        is_simulated_source = self.start and self.start.mixture and self.data.target and source
        if not (is_simulated_source and method.rollback) or self.data.labelled_target:
            return []
        factor = fine_tuning.limit_class_loss(method, initial_weights, source)
        reason = f"more would cost a class over {100 * fine_tuning.MAX_CLASS_LOSS:.0f} points on simulated frames"
        return [f"kept {factor:.0%} of the change in weights, because {reason}"] if factor < 1 else []

    def _limit_overfitting(self, method: Method, source: Frames, initial_state: list[Array]) -> list[str]:
        """After fine-tuning on few frames, keep only the part of the change that cross-validation supports."""
        if not self.start or self._new_classes or len(source) > fine_tuning.MAX_FRAME_COUNT:
            return []

        def fine_tune(frames: Frames) -> None:
            method.set_state(initial_state)
            fit_method(self.config, method, frames)

        initial, tuned = load_classifier(self.start.directory).get_weights(), method.classifier.get_weights()
        factor = fine_tuning.select_interpolation_factor(method, initial, source, fine_tune)
        method.classifier.set_weights(fine_tuning.interpolate_weights(initial, tuned, factor))
        return [f"kept {factor:.0%} of the change in weights, as selected by cross-validation on the labelled frames"]

    def _list_samples_per_symbol(self, method: Method, reported: Sequence[float] | None) -> list[float] | None:
        """List the values that the classifier was trained for; None stands for no particular symbol rate.

        Args:
            reported: the method's own values, which hold alone if it did not adapt to those of the frames.
        """
        frames = self.data.target if self.data.target and method.uses_target else self.data.source
        is_stated = frames.samples_per_symbol is not None and not np.isnan(frames.samples_per_symbol).any()
        takes_any_rate = is_backbone(method.classifier) or (self.start and not self.start.samples_per_symbol)
        if takes_any_rate and not is_stated:
            return None
        values = list_trained_values(frames, lambda sample: method.predictor.probabilities(sample.iq).argmax(1))
        if reported and not is_stated:
            is_adapted = is_within_range(np.array(values), reported).any()
            return merge_close_values([*reported, *values]) if is_adapted else list(reported)
        if not values:
            return self.start.samples_per_symbol if self.start else None
        return sorted(value * ratio for value in values for ratio in method.trained_rate_ratios)

    def _collect_settings(self, method: Method) -> dict[str, Any]:
        source, target, labelled_target = self.data[:3]
        weights = b"".join(weight.tobytes() for weight in method.classifier.get_weights())
        return {
            "source": source.name,
            "target": target and target.name,
            **asdict(self.config),
            "model": method.classifier.name if self.start else self.config.model,
            **self.config.resolve_step_counts(source.length, len(source)),
            "open_set": self._has_untrained_unknown_class or None,
            "source_checksum": source.checksum,
            "target_checksum": target and target.checksum,
            "labelled_target_checksum": labelled_target and labelled_target.checksum,
            "starting_weights_checksum": self.start and f"{zlib.crc32(weights):08x}",
        }

    def _assess_result(self, method: Method, lines: list[str], history: list[dict[str, float]]) -> dict[str, Any]:
        """Return the scores, and the summary: `lines`, the frame counts, the accuracy and any warning."""
        source, scored = self.data.source, self.data.scored
        scores = score(method.predictor, [scored]) if scored else None
        if self.data.target:  # a method may transform the source, so only its own batches show what it has learnt
            accuracy = history[-1].get("accuracy") if source else None
        else:
            training_scores = score(method.predictor, [source.sample(_VALIDATION_FRAME_COUNT)])
            accuracy = summary.compute_balanced_accuracy(training_scores)
        class_count = len(np.unique(source.known_labels))
        lines = [
            *lines,
            *summary.describe_start(self.config.model == BASE_PRESET, self._new_classes),
            *summary.describe_frames(self.data),
            summary.describe_scores(self.data, scores),
            *summary.describe_failure(accuracy, class_count, scores, method.learning_rate),
        ]
        return {"summary": lines} | ({"scores": asdict(scores), "scored_on": scored.name} if scores and scored else {})
