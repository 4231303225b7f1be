"""A TFLite flatbuffer's operators, its quantisation scales, and the arena that TFLite Micro needs for it."""

import math
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from amc_zoo.dsp.arrays import Array

_OPERATOR_NAMES = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
_FLOATS = (schema.TensorType.FLOAT32, schema.TensorType.FLOAT16, schema.TensorType.COMPLEX64)
_ALIGNMENT = 16
_MAX_EMPTY_SCALE, _WIDENED_SCALE = 1e-7, 2**-8  # the converter gives an empty range a scale of 8e-9
# TFLite Micro's bookkeeping on a 64-bit machine; a 32-bit one needs less.
_FIXED_BYTES, _OPERATOR_BYTES, _TENSOR_BYTES, _CHANNEL_BYTES = 2048, 256, 48, 8


class Graph:
    """A parsed TFLite model."""

    def __init__(self, flatbuffer: bytes | bytearray) -> None:
        self.model = schema.ModelT.InitFromPackedBuf(flatbuffer, 0)
        self.main = self.model.subgraphs[0]

    @property
    def operators(self) -> list[str]:
        return sorted(
            {_OPERATOR_NAMES[max(code.builtinCode, code.deprecatedBuiltinCode)] for code in self.model.operatorCodes}
        )

    @property
    def has_floats(self) -> bool:
        return any(tensor.type in _FLOATS for graph in self.model.subgraphs for tensor in graph.tensors)

    @property
    def arena_bytes(self) -> int:
        """An upper estimate for an int8 model: the peak size of live activations, plus the runtime's bookkeeping."""
        operators, tensors = self.main.operators, self.main.tensors
        first_use = {int(index): 0 for index in self.main.inputs} | {
            int(index): step for step, op in enumerate(operators) for index in op.outputs
        }
        last_use = {int(index): step for step, op in enumerate(operators) for index in op.inputs}
        last_use |= {int(index): len(operators) for index in self.main.outputs}
        peak_bytes = max(
            sum(
                _count_bytes(tensors[index])
                for index in first_use
                if first_use[index] <= step <= last_use.get(index, first_use[index])
            )
            for step in range(len(operators))
        )
        channels = sum(tensors[op.outputs[0]].shape[-1] for op in operators if len(op.inputs) == 3)
        bookkeeping_bytes = (
            _FIXED_BYTES + _OPERATOR_BYTES * len(operators) + _TENSOR_BYTES * len(tensors) + _CHANNEL_BYTES * channels
        )
        # The planner cannot pack perfectly, and some kernels take temporary buffers.
        return math.ceil((1.5 * peak_bytes + bookkeeping_bytes) / 1024) * 1024


def widen_empty_ranges(flatbuffer: bytes) -> bytes:
    """Give a usual scale to int8 activations that were zero on all calibration frames, as those of a dead ReLU are.

    LiteRT's default kernels refuse to load a model in which an operator's scales differ by many orders of magnitude.
    """
    graph = Graph(edited := bytearray(flatbuffer))  # its arrays are views of `edited`
    tensors, factors, rescaled_buffers = graph.main.tensors, dict[int, float](), set[int]()
    for operator in graph.main.operators:
        if len(operator.inputs) == 3 and operator.inputs[0] in factors and operator.inputs[2] >= 0:
            # A bias has the scale of the input times that of the weights.
            inputs, weights, bias = (tensors[index] for index in operator.inputs)
            if bias.type == schema.TensorType.INT32 and _get_scales(bias).size:
                _get_scales(bias)[:] = _get_scales(inputs) * _get_scales(weights)
                if bias.buffer not in rescaled_buffers:
                    values = graph.model.buffers[bias.buffer].data.view(np.int32)
                    values[:] = np.rint(values / factors[operator.inputs[0]])
                    rescaled_buffers.add(bias.buffer)
        for index in operator.outputs:
            if (scales := _get_scales(tensors[index])).size == 1 and scales[0] < _MAX_EMPTY_SCALE:
                factors[index], scales[0] = _WIDENED_SCALE / float(scales[0]), _WIDENED_SCALE
    return bytes(edited)


def _get_scales(tensor: Any) -> Array:
    scales = getattr(tensor.quantization, "scale", None)
    return np.empty(0) if scales is None else scales


def _count_bytes(tensor: Any) -> int:
    width = 1 if tensor.type == schema.TensorType.INT8 else 4
    return math.ceil(width * math.prod(tensor.shape) / _ALIGNMENT) * _ALIGNMENT
