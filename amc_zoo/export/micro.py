"""TensorFlow Lite Micro: the kernels that a model needs from it, and the model's latency in it."""

import importlib.util
from collections.abc import Iterable
from dataclasses import replace

from amc_zoo.errors import InputError
from amc_zoo.export.flatbuffers import Graph
from amc_zoo.export.tflite import TfliteExport
from amc_zoo.inference.litert import measure_call_time

RUNTIME = "TensorFlow Lite Micro's reference kernels"
# The operators in each source file of `kernels/`, as `MicroMutableOpResolver` names them.
_OPERATORS_BY_FILE = {
    "activations": "Relu Relu6",
    "add": "Add",
    "add_n": "AddN",
    "arg_min_max": "ArgMax ArgMin",
    "batch_matmul": "BatchMatMul",
    "batch_to_space_nd": "BatchToSpaceNd",
    "broadcast_to": "BroadcastTo",
    "cast": "Cast",
    "comparisons": "Equal Greater GreaterEqual Less LessEqual NotEqual",
    "concatenation": "Concatenation",
    "conv": "Conv2D",
    "cumsum": "CumSum",
    "depthwise_conv": "DepthwiseConv2D",
    "div": "Div",
    "elementwise": "Abs Log Rsqrt Sqrt Square",
    "elu": "Elu",
    "exp": "Exp",
    "expand_dims": "ExpandDims",
    "fully_connected": "FullyConnected",
    "gather": "Gather",
    "gather_nd": "GatherNd",
    "hard_swish": "HardSwish",
    "leaky_relu": "LeakyRelu",
    "logistic": "Logistic",
    "maximum_minimum": "Maximum Minimum",
    "mul": "Mul",
    "neg": "Neg",
    "pack": "Pack",
    "pad": "Pad PadV2",
    "pooling": "AveragePool2D MaxPool2D",
    "prelu": "Prelu",
    "quantize": "Quantize",
    "reduce": "Mean ReduceMax ReduceMin Sum",
    "reshape": "Reshape",
    "slice": "Slice",
    "softmax": "Softmax",
    "space_to_batch_nd": "SpaceToBatchNd",
    "split": "Split",
    "split_v": "SplitV",
    "squared_difference": "SquaredDifference",
    "squeeze": "Squeeze",
    "strided_slice": "StridedSlice",
    "sub": "Sub",
    "tanh": "Tanh",
    "transpose": "Transpose",
    "unpack": "Unpack",
}
_KERNELS = {name.upper(): (name, file) for file, names in _OPERATORS_BY_FILE.items() for name in names.split()}


def select_kernels(operators: Iterable[str]) -> dict[str, str]:
    """Map the resolver's name of each builtin operator to its source file.

    >>> select_kernels(["CONV_2D", "REDUCE_MAX"])
    {'Conv2D': 'conv', 'ReduceMax': 'reduce'}
    """
    keys = {name: name.replace("_", "") for name in sorted(operators)}
    if missing := [name for name, key in keys.items() if key not in _KERNELS]:
        raise InputError(f"the firmware has no kernel for {', '.join(missing)}; export the model as TFLite")
    return dict(_KERNELS[key] for key in keys.values())


def measure_in_micro(flatbuffer: bytes, report: TfliteExport) -> TfliteExport:
    """Replace the report's latency with that in TensorFlow Lite Micro, or with None if that is not installed."""
    if not importlib.util.find_spec("tflite_micro"):
        return replace(report, runtime=RUNTIME, latency=None)
    from tflite_micro.python.tflite_micro.runtime import Interpreter

    try:
        interpreter = Interpreter.from_bytes(flatbuffer, arena_size=Graph(flatbuffer).arena_bytes)
        latency = measure_call_time(interpreter.invoke)
    except RuntimeError as error:
        raise InputError(f"TensorFlow Lite Micro cannot run the model ({error}); export it as TFLite") from error
    return replace(report, runtime=RUNTIME, latency=latency)
