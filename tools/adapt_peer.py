"""The `adapt` library's DANN on the ablation's tasks, with our compact network as its encoder.

    pip install --no-deps adapt && python tools/adapt_peer.py

It gets signal-match's number of steps, each on 128 source and 128 target frames.
"""

import keras
import numpy as np
from adapt.feature_based import DANN
from adapt.utils import UpdateLambda

from amc_zoo import models
from amc_zoo.adaptation import SignalMatch
from amc_zoo.benchmarks.suites.ablation import TASKS
from amc_zoo.datasets import load_frames
from amc_zoo.models.classifier import create_feature_model, get_feature_sizes

BATCH = 128


def measure_accuracy(source_name: str, target_name: str) -> float:
    keras.utils.set_random_seed(0)
    source, target, test = load_frames(source_name), load_frames(target_name), load_frames(target_name, "test")
    classifier = models.build(classes=source.classes)
    features = keras.Input(get_feature_sizes(classifier))
    model = DANN(
        keras.Model(classifier.input, create_feature_model(classifier).outputs[1]),
        keras.Sequential([features, keras.layers.Dense(len(source.classes), "softmax")]),
        keras.Sequential([features, keras.layers.Dense(128, "relu"), keras.layers.Dense(1, "sigmoid")]),
        lambda_=keras.Variable(0.0, trainable=False),
        loss="categorical_crossentropy",
        optimizer=keras.optimizers.Adam(1e-3),
        copy=False,
        verbose=0,
    )
    model.pretrain_ = False  # `fit` would set it, but compiling first is the only way to switch XLA on
    model.compile()
    model.jit_compile = True
    epochs = round(SignalMatch.default_steps * BATCH / len(source))
    ramp = UpdateLambda(max_steps=SignalMatch.default_steps, gamma=10.0)
    labels = np.eye(len(source.classes), dtype=np.float32)[source.known_labels]
    model.fit(source.iq, labels, target.iq, epochs=epochs, batch_size=BATCH, callbacks=[ramp])
    return float(np.mean(model.predict(test.iq, batch_size=512, verbose=0).argmax(1) == test.labels))


if __name__ == "__main__":
    for task in TASKS:
        print(*task, f"{measure_accuracy(*task):.1%}", flush=True)
