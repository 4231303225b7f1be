import signal
import subprocess
import sys
from dataclasses import replace
from functools import partial

import keras
import numpy as np
import pytest
import tensorflow as tf

from amc_zoo import InputError, adaptation
from amc_zoo.datasets.disk_array import concatenate_with_spill
from amc_zoo.models.classifier import assemble_classifier, mark_features
from amc_zoo.models.snr_cnn import snr_cnn

BUDGET = {"epochs": 3, "steps_per_epoch": 4, "batch_size": 8, "verbose": 0}

pytestmark = pytest.mark.usefixtures("reduced_sample_counts", "no_compilation")


@pytest.fixture(scope="module")
def source(simulate_frames):
    return simulate_frames(20, frame_length=32)


@pytest.fixture(scope="module")
def target(simulate_frames):
    return simulate_frames(7, frame_length=32, samples_per_symbol=4)


def build_normalised(iq):
    return mark_features(keras.layers.BatchNormalization()(keras.layers.Dense(8)(keras.layers.Flatten()(iq))))


def build_method(method=adaptation.DANN, **options):
    keras.utils.set_random_seed(0)
    body = build_normalised if issubclass(method, adaptation.TENT) else partial(snr_cnn, width=0.25)
    return method(assemble_classifier("toy", body, ["BPSK", "QPSK", "2FSK"], 32), **options)


def have_equal_weights(first, second):
    return all(np.array_equal(a, b) for a, b in zip(first.get_weights(), second.get_weights(), strict=True))


@pytest.mark.parametrize("method", adaptation.METHODS.values())
def test_fit_validates_saves_and_continues(method, source, target, tmp_path):
    model = build_method(method, learning_rate=0.004)
    model.compile(metrics=[keras.metrics.SparseTopKCategoricalAccuracy(2, name="top2")])
    history = model.fit(source, target=target, validation_data=(source.iq, source.labels), **BUDGET).history
    assert history["val_accuracy"][-1] == pytest.approx(np.mean(model(source.iq).numpy().argmax(1) == source.labels))
    is_in_top_two = model(source.iq).numpy().argmin(1) != source.labels
    assert history["val_top2"][-1] == pytest.approx(is_in_top_two.mean())

    model.save(tmp_path / "model.keras")
    reloaded = keras.saving.load_model(tmp_path / "model.keras")
    assert type(reloaded) is method and reloaded.learning_rate == 0.004 and have_equal_weights(model, reloaded)
    reloaded.run_eagerly = True  # one eager step is faster than tracing again
    reloaded.fit(source, target=target, **{**BUDGET, "epochs": 1, "steps_per_epoch": 1})
    assert int(reloaded.optimizer.iterations.numpy()) == 13 * {adaptation.MCD: 6, adaptation.AdaBN: 0}.get(method, 1)


@pytest.mark.parametrize("method", [adaptation.WMMDA, adaptation.SignalMatch])
def test_containers_and_target_labels_do_not_change_the_model(method, source, target):
    plain = build_method(method)
    plain.fit(source.iq, source.labels, target=target.iq, **BUDGET)
    other = build_method(method)
    nonsense = {"iq": target.iq, "label": np.full(len(target), -7), "snr": np.full(len(target), np.nan)}
    dataset = tf.data.Dataset.from_tensor_slices((source.iq, source.labels))
    other.fit(dataset, target=tf.data.Dataset.from_tensor_slices(nonsense), **BUDGET)
    assert have_equal_weights(plain, other)


@pytest.mark.parametrize("method", [adaptation.WMMDA, adaptation.SignalMatch])
def test_disk_backed_frames_give_the_same_model(method, source, target, monkeypatch):
    in_memory, streamed = build_method(method), build_method(method)
    expected = in_memory.fit(source, target=target, validation_split=0.2, **BUDGET).history
    monkeypatch.setattr("amc_zoo.datasets.disk_array.MAX_IN_MEMORY_BYTES", 1000)
    on_disk = [replace(frames, iq=concatenate_with_spill([frames.iq])) for frames in (source, target)]
    assert all(frames.iq.file for frames in on_disk)
    assert streamed.fit(on_disk[0], target=on_disk[1], validation_split=0.2, **BUDGET).history == expected
    assert have_equal_weights(in_memory, streamed)


@pytest.mark.parametrize("method", [adaptation.DANN, adaptation.SignalMatch])
def test_backup_and_restore_resumes_to_the_same_weights(method, source, target, tmp_path):
    def interrupt(epoch, logs):
        if epoch == 7:
            raise KeyboardInterrupt

    budget = {**BUDGET, "epochs": 10}
    uninterrupted = build_method(method)
    uninterrupted.fit(source, target=target, **budget)
    with pytest.raises(KeyboardInterrupt):
        callbacks = [
            keras.callbacks.BackupAndRestore(tmp_path),
            keras.callbacks.LambdaCallback(on_epoch_begin=interrupt),
        ]
        build_method(method).fit(source, target=target, callbacks=callbacks, **budget)
    resumed = build_method(method)
    assert resumed.fit(
        source, target=target, callbacks=[keras.callbacks.BackupAndRestore(tmp_path)], **budget
    ).epoch == [7, 8, 9]
    assert have_equal_weights(uninterrupted, resumed)
    assert resumed.fit(source, target=target, **budget).epoch == list(range(10))


def test_the_number_of_batch_threads_does_not_change_the_model(source, target, monkeypatch):
    monkeypatch.setattr("amc_zoo.adaptation.base._CHUNK_SAMPLE_COUNT", 1)
    models = [build_method(adaptation.SignalMatch) for _ in range(2)]
    for model, core_count in zip(models, (1, 8), strict=True):
        monkeypatch.setattr("os.process_cpu_count", lambda count=core_count: count)
        model.fit(source, target=target, **BUDGET)
    assert have_equal_weights(*models)


def test_steps_per_execution_gives_the_same_weights(source, target):
    single = build_method()
    single.fit(source, target=target, **BUDGET)
    several = build_method()
    several.compile(steps_per_execution=3)
    several.fit(source, target=target, **BUDGET)
    assert have_equal_weights(single, several)


def test_fit_names_invalid_arguments(source, target, simulate_frames):
    for arguments, message in [
        ({"x": source}, "pass target="),
        ({"x": source.iq, "target": target}, "has no labels"),
        ({"x": source, "target": simulate_frames(2)}, "128 samples, but the model takes 32"),
        ({"x": (source.iq, source.labels + 1), "target": target}, "has label 3"),
        ({"x": source, "target": target, "epochs": 0}, "epochs must be at least 1"),
    ]:
        with pytest.raises(InputError, match=message):
            build_method().fit(**arguments)


def test_process_exits_after_an_interrupt():
    script = """
import keras, numpy as np, amc_zoo
model = amc_zoo.adaptation.SourceOnly(amc_zoo.models.build("snr_cnn", classes=["a", "b"], frame_length=32))
callback = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: print(flush=True))
iq = np.random.default_rng(0).normal(size=(64, 32, 2))
model.fit(iq, np.arange(64) % 2, epochs=1000, steps_per_epoch=100, verbose=0, callbacks=[callback])
"""
    restore_handler = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background shell job ignores SIGINT
    with subprocess.Popen(
        [sys.executable, "-c", script], stdout=subprocess.PIPE, preexec_fn=restore_handler
    ) as process:
        assert process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT
