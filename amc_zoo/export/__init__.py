"""Classifiers as SavedModel, TFLite and C source."""

from amc_zoo.export.c_array import to_c_array
from amc_zoo.export.saved_model import to_saved_model
from amc_zoo.export.tflite import TfliteExport, to_tflite

__all__ = ["TfliteExport", "to_c_array", "to_saved_model", "to_tflite"]
