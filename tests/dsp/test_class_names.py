import pytest

from amc_zoo.dsp.modulations import MODULATIONS, find_class_index, normalise_class_name

CLASSES = (*MODULATIONS, "OFDM", "chirp", "carrier")


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("2gfsk", "GFSK"),
        ("2gmsk", "GMSK"),
        ("2msk", "2FSK"),
        ("4gfsk 4msk 4gmsk", "4FSK"),
        ("8fsk 8gmsk 16gfsk 16msk", "MFSK"),
        ("32qam_cross", "QAM32"),
        ("128qam_cross", "QAM128"),
        ("ofdm-64 ofdm-2048", "OFDM"),
        ("lfm_data lfm-radar chirpss", "chirp"),
        ("tone", "carrier"),
        ("am-usb am-lsb SSB-AM", "AM-SSB-SC"),
        ("DSB-AM", "AM-DSB-WC"),
        ("B-FM", "WBFM"),
    ],
)
def test_find_class_index_matches_torchsig_and_mathworks_names(names, expected):
    assert {find_class_index(name, CLASSES) for name in names.split()} == {CLASSES.index(expected)}


def test_classes_with_one_parent_stay_distinct():
    names = ["32qam", "32qam_cross", "ofdm-64", "ofdm-72", "4fsk", "4gfsk", "am-usb", "am-lsb"]
    assert len(set(map(normalise_class_name, names))) == len(names)
    assert [find_class_index(name, names) for name in names] == list(range(len(names)))
