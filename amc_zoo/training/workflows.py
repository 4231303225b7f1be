"""What `adapt` and `train` do. TensorFlow is imported only after the arguments and files have been checked."""

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from amc_zoo.errors import InputError
from amc_zoo.runs import Run, RunWriter
from amc_zoo.runs.run import BASE_PRESET, is_run
from amc_zoo.training.foreign_frames import add_foreign_frames
from amc_zoo.training.inputs import (
    InputConfig,
    TrainingData,
    load_adaptation_data,
    load_labelled_data,
    load_labelled_target,
    load_target_data,
)
from amc_zoo.training.preset_data import load_preset_data

if TYPE_CHECKING:
    from amc_zoo.training.config import TrainingConfig

SMALL_MODEL, PAPER_MODEL = "compact", "multimodal_cnn"
_FINE_TUNING_STEPS_PER_EPOCH, _FINE_TUNING_LEARNING_RATE = 30, 1e-3


@dataclass(frozen=True)
class TrainingRequest:
    """A user's choices. None selects the default, which depends on the workflow."""

    output_directory: Path
    overwrite: bool
    method: str
    model: str | None = None
    seed: int = 0
    batch_size: int | None = None
    epochs: int | None = None
    steps_per_epoch: int | None = None
    options: Mapping[str, Any] = field(default_factory=dict)

    def create_config(
        self, model: str = SMALL_MODEL, fine_tuning_options: Mapping[str, Any] | None = None
    ) -> TrainingConfig:
        """Apply the defaults. With `fine_tuning_options`, those and a short budget are the defaults."""
        from amc_zoo.training.config import TrainingConfig

        steps_per_epoch = self.steps_per_epoch
        if fine_tuning_options and steps_per_epoch is None:
            steps_per_epoch = _FINE_TUNING_STEPS_PER_EPOCH
        options = {**(fine_tuning_options or {}), **self.options}
        return TrainingConfig(
            self.method, self.model or model, self.seed, self.batch_size, self.epochs, steps_per_epoch, options
        )

    def select_default_model(self, frame_length: int) -> str:
        """Return `base`, unless the frames are too short for it or an option describes a network to build."""
        from amc_zoo.layers.synchronisation import BLOCK_LENGTH
        from amc_zoo.models import list_architecture_options

        has_model_options = bool(self.options.keys() & list_architecture_options(SMALL_MODEL).keys())
        return SMALL_MODEL if frame_length < BLOCK_LENGTH or has_model_options else BASE_PRESET


def run_training(
    request: TrainingRequest,
    data_name: str,
    inputs: InputConfig,
    snr: str | None = None,
    start_name: Path | None = None,
    is_open_set: bool = False,
) -> Run | None:
    """Train with labels, from scratch, `base` or the run `start_name`. Only the chief worker returns the run."""
    if start_name and request.model:
        raise InputError("--from determines the architecture, so it cannot be combined with --model")
    with _open_writer(request) as writer:
        start = Run.open(start_name) if start_name else None
        if start and start.is_preset and start.directory.name == BASE_PRESET:
            request, start = replace(request, model=BASE_PRESET), None
        if start:
            inputs = inputs.match_model(start.metadata["frame_length"], start.samples_per_symbol)
        data = load_labelled_data(data_name, inputs, snr, request.seed)
        if start:
            data = data._replace(
                source=data.source.cut(inputs.cutting.length),
                validation=data.validation and data.validation.cut(inputs.cutting.length),
            )
        inputs.validate_usage(data.source.length)
        if is_open_set:
            data = data._replace(source=add_foreign_frames(data.source, request.seed))
        if start:
            config = request.create_config(fine_tuning_options={"learning_rate": _FINE_TUNING_LEARNING_RATE})
        else:
            config = request.create_config(request.select_default_model(data.source.length))
        return _run_job(config, data, start, writer)


def run_adaptation(
    request: TrainingRequest,
    source_name: str,
    target_names: Sequence[str],
    inputs: InputConfig,
    source_snr: str | None = None,
    target_snr: str | None = None,
    labelled_target_name: str | None = None,
    is_open_set: bool = False,
    uses_paper_budget: bool = False,
) -> Run | None:
    """Adapt from labelled frames or from a preset. Only the chief worker returns the run."""
    with _open_writer(request) as writer:
        preset = Run.open(source_name) if is_run(source_name) else None
        if preset:
            from amc_zoo.adaptation import find_method

            if not (needs_source := find_method(request.method).uses_source) and (labelled_target_name or is_open_set):
                raise InputError(f"{request.method} cannot use --labelled-target or --open-set")
            if needs_source and not preset.mixture:
                raise InputError(
                    f"{source_name} is a run without a simulator config; pass the data that it was trained on, "
                    "or --method adabn, tent or shot, which need none"
                )
        if preset and (request.model or uses_paper_budget or source_snr):
            raise InputError(
                "a run or preset determines the network and the source; omit --model, --paper-recipe and --source-snr"
            )
        if preset and not needs_source:
            if "source_steps" in request.options:
                raise InputError(f"{source_name} is already trained, so --set source_steps has no effect; omit it")
            data = load_target_data(preset.metadata, target_names, inputs, target_snr)
            inputs.validate_usage(data.source.length)
            return _run_job(request.create_config(), data, preset, writer)
        if preset:
            data = load_preset_data(preset, target_names, inputs, target_snr, request.seed)
        else:
            data = load_adaptation_data(source_name, target_names, inputs, source_snr, target_snr, is_open_set)
        if labelled_target_name:
            inputs = inputs.match_model(data.source.length, preset.samples_per_symbol if preset else None)
            data = data._replace(labelled_target=load_labelled_target(labelled_target_name, inputs, data.source))
        inputs.validate_usage(data.source.length)

        from amc_zoo.adaptation import find_method

        assert data.target
        preset_options = find_method(request.method).get_preset_options(data.target) if preset else None
        model = SMALL_MODEL if preset else request.select_default_model(data.source.length)
        config = request.create_config(PAPER_MODEL if uses_paper_budget else model, preset_options)
        return _run_job(
            config.apply_paper_budget(len(data.source)) if uses_paper_budget else config, data, preset, writer
        )


def _run_job(config: TrainingConfig, data: TrainingData, start: Run | None, writer: RunWriter) -> Run | None:
    from amc_zoo.training.job import TrainingJob

    run = TrainingJob(config, data, start).run(writer)
    return run if _is_chief() else None


def _is_chief() -> bool:
    if not os.environ.get("TF_CONFIG"):
        return True
    from amc_zoo.training.cluster import is_chief

    return is_chief()


@contextmanager
def _open_writer(request: TrainingRequest) -> Iterator[RunWriter]:
    """A worker other than the chief writes to a temporary directory."""
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = request.output_directory if _is_chief() else temporary_directory
        with RunWriter(directory, request.overwrite) as writer:
            yield writer
