"""An exported `.tflite` classifier."""

import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Self

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from amc_zoo.atomic_io import compute_checksum, read_json
from amc_zoo.datasets.array_conversion import convert_model_input
from amc_zoo.dsp.arrays import Array
from amc_zoo.errors import InputError


def measure_call_time(function: Callable[[], object]) -> float:
    """Measure the microseconds per call, as the minimum over 100 short runs, or fewer if those take over a second."""
    duration = timeit.timeit(function, number=1)
    call_count = max(1, round(1e-3 / duration))
    run_count = int(np.clip(1 / duration, 3, 100))
    return min(timeit.repeat(function, number=call_count, repeat=run_count)) / call_count * 1e6


class LiteClassifier:
    """A TFLite classifier on LiteRT, float or int8, with the same interface as `models.Predictor`."""

    def __init__(
        self, flatbuffer: bytes, classes: tuple[str, ...], samples_per_symbol: list[float] | None = None
    ) -> None:
        self.classes, self.samples_per_symbol = classes, samples_per_symbol
        self.interpreter = Interpreter(model_content=flatbuffer, num_threads=1)
        self.interpreter.allocate_tensors()
        (self._input,), (self._output,) = self.interpreter.get_input_details(), self.interpreter.get_output_details()
        self.frame_length = int(self._input["shape"][1])
        self.input_quantisation, self.output_quantisation = self._input["quantization"], self._output["quantization"]

    @classmethod
    def open(cls, path: Path) -> Self:
        """Read a `.tflite` file, and its class names from the `.json` file beside it."""
        description_path = path.with_suffix(".json")
        try:
            flatbuffer, description = path.read_bytes(), read_json(description_path)
            classifier = cls(flatbuffer, tuple(description["classes"]), description["samples_per_symbol"])
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path} is not a classifier that amc_zoo exported ({error})") from error
        # Exports of release 0.1.0 have no checksum.
        has_other_checksum = description.get("model_checksum") not in (None, compute_checksum(flatbuffer))
        if has_other_checksum or classifier._output["shape"][-1] != len(classifier.classes):
            raise InputError(
                f"{description_path} describes another model than {path}: its model_checksum or its number of "
                "classes differs; use the two files of one export"
            )
        return classifier

    def quantise_input(self, iq: Array) -> Array:
        """Convert unit-RMS frames to the dtype and scale of the input tensor."""
        scale, zero = self.input_quantisation
        return np.clip(np.rint(iq / scale) + zero, -128, 127).astype(np.int8) if scale else iq.astype(np.float32)

    def measure_latency(self) -> float:
        """Measure the microseconds per frame on one thread."""
        self.probabilities(np.ones((1, self.frame_length, 2)))
        return measure_call_time(self.interpreter.invoke)

    def probabilities(self, iq: Array) -> Array:
        """Map unit-RMS float32 frames (count, frame_length, 2) to float32 probabilities (count, class_count)."""
        iq = convert_model_input(iq, self.frame_length)
        outputs = np.empty((len(iq), len(self.classes)), np.float32)
        for row, frame in enumerate(self.quantise_input(iq)):
            self.interpreter.set_tensor(self._input["index"], frame[None])
            self.interpreter.invoke()
            outputs[row] = self.interpreter.get_tensor(self._output["index"])
        scale, zero = self.output_quantisation
        return (outputs - zero) * scale if scale else outputs
