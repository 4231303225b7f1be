"""One process of `test_distributed`: python worker.py DIRECTORY NAME. Without TF_CONFIG it mirrors two devices."""

import os
import sys

import keras
import numpy as np
import tensorflow as tf

if "TF_CONFIG" in os.environ:
    strategy = tf.distribute.MultiWorkerMirroredStrategy()
else:
    (cpu,) = tf.config.list_physical_devices("CPU")
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
    strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])

import amc_zoo.alignment.search  # noqa: E402

amc_zoo.alignment.search._MAX_ROUND_COUNT = 0
directory, name = sys.argv[1:]
source, target = (amc_zoo.datasets.load_frames(f"{directory}/{file}.npz") for file in ("source", "target"))
shape = {"classes": source.classes, "frame_length": source.length}
keras.utils.set_random_seed(0)
with strategy.scope():
    if "TF_CONFIG" in os.environ:
        model = amc_zoo.adaptation.SignalMatch(amc_zoo.models.build("tiny", **shape), store_class_shares=True)
    else:
        model = amc_zoo.adaptation.DANN(keras.saving.load_model(f"{directory}/start.keras"))
        model.load_weights(f"{directory}/start.weights.h5")
        model.compile(keras.optimizers.SGD(0.1))
steps = 100 if "TF_CONFIG" in os.environ else 2
history = model.fit(source, target=target, validation_data=source, epochs=2, steps_per_epoch=steps, verbose=0)
np.savez(f"{directory}/{name}.npz", *model.get_weights(), history.history["val_accuracy"])
model.classifier.save(f"{directory}/{name}.keras")
