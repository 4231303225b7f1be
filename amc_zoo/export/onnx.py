"""ONNX export through Keras's exporter, verified in ONNX Runtime before anything is written."""

import importlib.util
import json
import os
import tempfile
from pathlib import Path
from typing import Any

import keras
import numpy as np

from amc_zoo.atomic_io import compute_checksum, validate_replaceable, write_atomically
from amc_zoo.errors import InputError
from amc_zoo.export.portable_rnn import disable_cudnn
from amc_zoo.export.tflite import TfliteExport, compare_with_keras, select_verification_frames
from amc_zoo.inference.litert import measure_call_time
from amc_zoo.models.classifier import class_names, get_frame_length

_PACKAGES = ("onnx", "onnxruntime", "tf2onnx")
_INPUT, _OUTPUT, _CHECKSUM_KEY = "iq", "probabilities", "checksum"
_OPSET_VERSION = 17
_BATCH_SIZE = 8


def to_onnx(
    classifier: keras.Model,
    path: str | os.PathLike[str],
    frames: Any = None,
    samples_per_symbol: list[float] | None = None,
    overwrite: bool = False,
) -> TfliteExport:
    """Write a model from `iq` (batch, length, 2) at any scale to `probabilities`.

    Its metadata has `classes`, `frame_length` and `samples_per_symbol`, each as JSON.

    Args:
        frames: unlabelled frames like those that the file will see, to check it.
        overwrite: also replace a file that is not an unchanged export.
    """
    path = Path(path)
    if missing := [name for name in _PACKAGES if not importlib.util.find_spec(name)]:
        raise InputError(f"an ONNX export needs {', '.join(missing)}; install amc_zoo with its extra [onnx]")
    if path.suffix.lower() != ".onnx" or path.is_dir():
        raise InputError(f"an ONNX export needs a file name that ends in .onnx; got {path}")
    validate_replaceable(path, _is_unchanged, overwrite)
    iq = select_verification_frames(classifier, frames)
    model = _convert_model(classifier)
    metadata = {"classes": class_names(classifier), "frame_length": iq.shape[1]}
    for key, value in {**metadata, "samples_per_symbol": samples_per_symbol}.items():
        model.metadata_props.add(key=key, value=json.dumps(value))
    checksum = compute_checksum(model.SerializeToString())
    model.metadata_props.add(key=_CHECKSUM_KEY, value=checksum)
    content = model.SerializeToString()

    session = _create_session(content, classifier.name)
    batches = (iq[start : start + _BATCH_SIZE] for start in range(0, len(iq), _BATCH_SIZE))
    actual = np.concatenate([session.run([_OUTPUT], {_INPUT: batch})[0] for batch in batches])
    measured = compare_with_keras(classifier, iq, actual, int8=False)
    latency = measure_call_time(lambda: session.run([_OUTPUT], {_INPUT: iq[:1]}))
    with write_atomically(path) as staging_path:
        staging_path.write_bytes(content)
    operators = sorted({node.op_type for node in model.graph.node})
    return TfliteExport(path, len(content), *measured, operators, latency, "ONNX Runtime")


def _convert_model(classifier: keras.Model) -> Any:
    import onnx

    signature = [keras.InputSpec("float32", (None, get_frame_length(classifier), 2), name=_INPUT)]
    with tempfile.TemporaryDirectory() as directory, disable_cudnn(classifier):
        path = Path(directory, "model.onnx")
        classifier.export(str(path), "onnx", verbose=False, input_signature=signature, opset_version=_OPSET_VERSION)
        model = onnx.load(path)
    (output,) = model.graph.output
    model.graph.node.append(onnx.helper.make_node("Identity", [output.name], [_OUTPUT]))
    output.name = _OUTPUT
    return model


def _create_session(content: bytes, name: str) -> Any:
    import onnxruntime
    from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidGraph, NotImplemented

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    try:
        return onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
    except (Fail, InvalidGraph, NotImplemented) as error:
        raise InputError(f"ONNX Runtime cannot load the converted {name}; export it as float TFLite") from error


def _is_unchanged(path: Path) -> bool:
    import onnx
    from google.protobuf.message import DecodeError

    try:
        model = onnx.load_model_from_string(path.read_bytes())
    except DecodeError:
        return False
    checksum = model.metadata_props[-1].value
    del model.metadata_props[-1]
    return checksum == compute_checksum(model.SerializeToString())
