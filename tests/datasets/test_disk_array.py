import tracemalloc

import numpy as np
import pytest
import tensorflow as tf

from amc_zoo.datasets import as_frames, load_frames
from amc_zoo.datasets.disk_array import concatenate_with_spill


@pytest.fixture(autouse=True)
def low_memory_limit(monkeypatch):
    for name in ("disk_array.MAX_IN_MEMORY_BYTES", "disk_array._BLOCK_BYTES"):
        monkeypatch.setattr(f"amc_zoo.datasets.{name}", 2**12)


def test_disk_backed_array_indexes_like_numpy(rng):
    plain = rng.random((100, 32, 2), np.float32)
    stored = concatenate_with_spill(np.array_split(plain, 7))
    rows = rng.integers(100, size=60)
    indices = [rows, rows[:5], rows.reshape(6, 10), rows[:0], -rows, rows.astype("u1"), plain[:, 0, 0] > 0.5]
    for index in [*indices, 7, [3, 1], np.s_[90:200], np.s_[::-3], np.s_[5:5], np.s_[:, 4], plain > 0.5]:
        assert np.array_equal(stored[index], plain[index])
    assert np.array_equal(stored[rows][3:9] * 2, plain[rows][3:9] * 2)
    with pytest.raises(IndexError):
        stored[np.array([100])]


def test_a_disk_backed_array_is_copied_only_to_join_others(rng):
    plain = rng.random((100, 32, 2), np.float32)
    stored = concatenate_with_spill([plain])
    assert concatenate_with_spill([stored]) is stored
    assert np.array_equal(concatenate_with_spill([stored, plain[:3], stored]), np.vstack([plain, plain[:3], plain]))


def test_load_frames_keeps_a_large_directory_out_of_memory(simulate_frames, save_frames, tmp_path):
    parts = [simulate_frames(20, seed=index) for index in range(60)]
    for index, part in enumerate(parts):
        save_frames(tmp_path / f"{index:02}.npz", part)
    tracemalloc.start()
    frames = load_frames(tmp_path)
    kept, _ = frames.split(0.1)
    checksum, (_, peak) = kept.checksum, tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < frames.iq.nbytes / 3 and checksum != frames.checksum
    assert np.allclose(frames.iq, np.concatenate([part.iq for part in parts]), atol=1e-6)


def test_as_frames_spills_a_dataset_to_disk(simulate_frames):
    frames = simulate_frames(20)
    streamed = as_frames(tf.data.Dataset.from_tensor_slices((frames.iq, frames.labels)).batch(7), "it")
    assert streamed.iq.file and np.allclose(streamed.iq, frames.iq, atol=1e-6)
    assert np.array_equal(streamed.labels, frames.labels)
