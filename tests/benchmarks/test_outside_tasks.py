import importlib
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def import_tool(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "tools")
    return importlib.import_module


def test_load_splits_alternates_blocks_within_each_selected_class(import_tool, tmp_path):
    rows = np.arange(18)
    np.savez(tmp_path / "target.npz", iq=rows, label=list("ABC") * 6, snr=rows - 3)
    task = import_tool("outside_tasks").Task("source.npz", "target.npz", 2, ("C",), min_snr=0)
    splits = {name: arrays["iq"].tolist() for name, arrays in task.load_splits(tmp_path).items()}
    assert splits["validation"] == [3, 4, 6, 7, 15, 16] and splits["test"] == [9, 10, 12, 13]
    assert splits["all"] == sorted(splits["validation"] + splits["test"])


def test_outside_table_has_the_latest_test_rows_and_their_mean(import_tool, tmp_path, monkeypatch):
    tool, tables = import_tool("outside_tasks"), import_tool("docs_tables")
    monkeypatch.setattr(tables, "DOCS", tmp_path)
    for task, accuracy in (("ghent", 0.1), ("usrp", 0.8), ("ghent", 0.6)):
        rows = [(task, "a", "all", 20, 0, 0, 0, None, 9), (task, "a", "test", 10, 0.5, accuracy, 0.25, None, 9)]
        tool.store_rows(tmp_path / "results/outside.csv", [dict(zip(tool.COLUMNS, row, strict=True)) for row in rows])
    assert [line.replace("|", " ").split() for line in tables.render_outside_table().splitlines()[2:]] == [
        ["usrp", "a", "10", "50.0", "80.0", "25.0", "9"],
        ["ghent", "a", "10", "50.0", "60.0", "25.0", "9"],
        ["mean", "50.0", "70.0"],
    ]
