import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import tensorflow_datasets as tfds

from amc_zoo import InputError
from amc_zoo.datasets import BUILDERS, as_frames, load_frames, register
from amc_zoo.dsp import Domain, Fading


def get_config(name):
    return tfds.builder(name).builder_config


def test_dataset_a_has_the_papers_domains():
    domains = [get_config(f"mmda_dataset_a/D{n}").domain for n in range(1, 13)]
    assert [d.samples_per_symbol for d in domains] == [8, 4, 16] * 4
    assert [d.fading is not None for d in domains] == ([False] * 3 + [True] * 3) * 2
    assert [list(d.snrs) for d in domains] == [[20, 22, 24, 26, 28, 30]] * 6 + [[-4, -2, 0, 2, 4, 6]] * 6


def test_load_frames_agrees_with_tfds_load():
    splits, info = tfds.load("mmda_dataset_b/Ds4_1", with_info=True)
    assert {name: len(split) for name, split in splits.items()} == {"train": 12000, "validation": 4000, "test": 4000}
    assert info.features["label"].names == ["BPSK", "QPSK", "8PSK", "PAM4", "QAM16", "GFSK", "CPFSK", "QAM64"]
    stock = as_frames(tfds.load("mmda_dataset_b/Ds4_1", split="test[:10%]", as_supervised=True), "slice")
    fast = load_frames("mmda_dataset_b/Ds4_1", "test")
    assert stock.iq == pytest.approx(fast.iq[:400], abs=1e-6)
    assert set(fast.labels) == {0} and set(fast.snr[:400]) == set(range(0, 19, 2))


@pytest.mark.parametrize(
    ("subset", "full"),
    [("mmda_dataset_b/Ds4_2", "mmda_dataset_b/Ds4_8"), ("sim_rml2016/snr_-4", "sim_rml2016/snr_-4_to_0")],
)
def test_subset_configs_have_the_frames_of_the_full_config(subset, full):
    cells = {(label, snr): frames for frames, label, snr in get_config(full).generate_cells("test")}
    assert all(
        np.array_equal(frames, cells[label, snr]) for frames, label, snr in get_config(subset).generate_cells("test")
    )


def test_splits_are_disjoint_and_reproducible():
    train, test = (next(get_config("mmda_dataset_a/D4").generate_cells(split))[0] for split in ("train", "test"))
    assert np.abs(train[:400] @ test.conj().T).max() < 0.95 * 128
    # Stored copies are trusted by version: if these samples change, the builders' version must too.
    assert test[0, :2] == pytest.approx([0.75408 - 0.72078j, 0.84785 - 0.75031j], abs=1e-4)


def test_registered_domain_loads_without_importing_the_package():
    domain = Domain(["16qam", "OOK"], [5], 5.5, frame_length=64)
    register("my_bench", domain, sizes=(10, 0, 5), class_shares=(1, 2))
    assert np.bincount(load_frames("my_bench").labels).tolist() == [10, 20]
    with pytest.raises(InputError, match="already called"):
        register("my_bench", replace(domain, snrs=[6]))
    script = "import tensorflow_datasets as t; print(t.builder('my_bench').info.features['label'].names)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "['16qam', 'OOK']"


def test_register_keeps_the_config_hash_of_release_0_1_0():
    assert register("pin", Domain(["BPSK", "QPSK"], [10], fading=Fading())) == "pin/c3fc31468"


def test_data_source_and_split_slices_return_the_examples_of_tfds_load():
    name = register("random_access", Domain(["BPSK", "QPSK"], [10], frame_length=32), sizes=(20, 0, 5))
    source = tfds.data_source(name, split="train[25%:50%]")
    expected = list(tfds.as_numpy(tfds.load(name, split="train")))[10:20]
    assert len(source) == len(load_frames(name, "train[25%:50%]")) == 10
    for example, other in zip(source, expected, strict=True):
        assert np.array_equal(example["iq"], other["iq"]) and example["label"] == other["label"]


@pytest.mark.parametrize("builder", BUILDERS)
def test_builders_have_a_citation(builder):
    assert "title=" in builder().info.citation
