import json
import sys

import pytest

from amc_zoo import InputError, export, models
from amc_zoo.export.onnx import _is_unchanged
from amc_zoo.inference import open_classifier
from amc_zoo.runs import Run


def test_onnx_file_agrees_with_litert_and_holds_the_class_names(tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")
    path, iq = tmp_path / "a.onnx", Run.open("tiny_sim_rml2016").calibration_frames[:5]
    expected = open_classifier("tiny_sim_rml2016")
    assert export.to_onnx(models.from_preset("tiny_sim_rml2016"), path, iq, [8]).runtime == "ONNX Runtime"
    session = onnxruntime.InferenceSession(path)
    assert session.run(["probabilities"], {"iq": 100 * iq})[0] == pytest.approx(expected.probabilities(iq), abs=1e-4)
    assert json.loads(session.get_modelmeta().custom_metadata_map["classes"]) == list(expected.classes)

    assert _is_unchanged(path)
    for content in (path.read_bytes().replace(b"QPSK", b"QSPK"), b"a user's file", b""):
        path.write_bytes(content)
        with pytest.raises(InputError, match="a.onnx exists"):
            export.to_onnx(None, path)


def test_onnx_export_names_the_extra_if_a_package_is_missing(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "tf2onnx", None)
    with pytest.raises(InputError, match=r"tf2onnx.*\[onnx\]"):
        export.to_onnx(None, tmp_path / "a.onnx")
