"""The script that converts a SavedModel to int8. To start fast, it imports neither Keras nor the rest of amc_zoo."""

import sys
from pathlib import Path

import numpy as np
import tensorflow as tf

FRAMES, OUTPUT = "calibration.npy", "model.tflite"


def create_converter(directory: str, operators: tf.lite.OpsSet) -> tf.lite.TFLiteConverter:
    """Create a converter for the SavedModel in `directory`, restricted to `operators`."""
    converter = tf.lite.TFLiteConverter.from_saved_model(directory, ["serving_default"])
    converter.target_spec.supported_ops = [operators]
    return converter


def write_int8(directory: str) -> None:
    """Convert the SavedModel in `directory` with the calibration frames there, and write the result beside them."""
    converter = create_converter(directory, tf.lite.OpsSet.TFLITE_BUILTINS_INT8)
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: ([frame[None]] for frame in np.load(Path(directory, FRAMES)))
    converter.inference_input_type = converter.inference_output_type = tf.int8
    Path(directory, OUTPUT).write_bytes(converter.convert())


if __name__ == "__main__":
    write_int8(sys.argv[1])
