"""Classifiers as SavedModel, TFLite, ONNX, C source and firmware."""

from amc_zoo.export.c_array import to_c_array
from amc_zoo.export.firmware import to_firmware
from amc_zoo.export.front_end import add_front_end
from amc_zoo.export.onnx import to_onnx
from amc_zoo.export.saved_model import to_saved_model
from amc_zoo.export.tflite import TfliteExport, to_tflite

__all__ = ["TfliteExport", "add_front_end", "to_c_array", "to_firmware", "to_onnx", "to_saved_model", "to_tflite"]
