"""What `fit` assumes about a user's `batches`, what it keeps afterwards, and what `seed` determines."""

import gc
import threading
import weakref

import keras
import numpy as np
import pytest

from amc_zoo import InputError, adaptation, models

SHORT = {"epochs": 1, "steps_per_epoch": 6, "batch_size": 8, "verbose": 0}

pytestmark = pytest.mark.usefixtures("reduced_sample_counts", "no_compilation")


@pytest.fixture(scope="module")
def frames(simulate_frames):
    return simulate_frames(7, frame_length=32)


def build_classifier():
    layers = [keras.Input((32, 2)), keras.layers.Flatten(), keras.layers.Dense(8), keras.layers.Dropout(0.2)]
    return models.from_keras(keras.Sequential([*layers, keras.layers.Dense(3)]), classes=["BPSK", "QPSK", "2FSK"])


def test_batches_that_wrap_the_default_accept_shuffle_false_and_use_one_thread(frames, monkeypatch):
    labels, thread_ids = [], set()

    class Wrapping(adaptation.SourceOnly):
        def batches(self, *arguments):
            draw_default = super().batches(*arguments)

            def draw_batches(*arguments):
                chunk = draw_default(*arguments)
                labels.extend(chunk["label"].ravel())
                thread_ids.add(threading.get_ident())
                return chunk

            return draw_batches

    monkeypatch.setattr("os.process_cpu_count", lambda: 8)
    Wrapping(build_classifier()).fit(frames, shuffle=False, **SHORT)
    assert labels == [*frames.labels, *frames.labels] and len(thread_ids) == 1


def test_independent_batches_reject_shuffle_false(frames):
    class Independent(adaptation.SourceOnly):
        def batches(self, *arguments):
            return lambda *_: {"iq": frames.iq[None], "label": frames.labels[None]}

    with pytest.raises(InputError, match="shuffle=False"):
        Independent(build_classifier()).fit(frames, shuffle=False, **SHORT)


def test_fit_releases_its_data(frames):
    method, source = adaptation.SignalMatch(build_classifier()), frames[np.arange(len(frames))]
    reference = weakref.ref(source.iq)
    method.fit(source, target=source, **SHORT)
    del source
    gc.collect()
    assert reference() is None


def test_keras_seed_and_method_seed_together_determine_the_weights(frames):
    def train(keras_seed, method_seed):
        keras.utils.set_random_seed(keras_seed)
        method = adaptation.DANN(build_classifier(), seed=method_seed)
        method.fit(frames, target=frames, **SHORT)
        return np.concatenate([weight.ravel() for weight in method.get_weights()]).tolist()

    assert train(1, 1) == train(1, 1) != train(1, 2)
