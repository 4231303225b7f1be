"""No command replaces what the user wrote or changed."""

import json
import os
import resource
import subprocess
import sys
from pathlib import Path

import containers
import pytest

from amc_zoo import InputError, export, models
from amc_zoo.atomic_io import TrackedDirectory
from amc_zoo.runs import RunWriter

COMMAND = Path(sys.executable).with_name("amc-zoo")


@pytest.fixture
def samples(signal_factory):
    bursts = (
        (signal_factory.create_burst("2FSK", index=2), 2000, 0.2),
        (signal_factory.create_burst("QPSK"), 20_000, -0.1),
    )
    return signal_factory.create_recording(40_000, *bursts)


@pytest.mark.parametrize(
    ("write", "name", "edited_names"),
    [(export.to_tflite, "a.tflite", ["a.tflite", "a.json"]), (export.to_saved_model, "a", ["a/assets/notes.txt"])],
)
def test_export_replaces_only_an_unchanged_export(write, name, edited_names, tmp_path):
    classifier = models.build("snr_cnn", classes=["a", "b"], frame_length=32, width=0.1)
    write(classifier, tmp_path / name)
    write(classifier, tmp_path / name)
    for path in (tmp_path / edited_name for edited_name in edited_names):
        with path.open("ab") as file:
            file.write(b" ")
        content = path.read_bytes()
        with pytest.raises(InputError, match="--overwrite"):
            write(classifier, tmp_path / name)
        assert path.read_bytes() == content
        write(classifier, tmp_path / name, overwrite=True)


def test_saved_model_never_replaces_another_directory(tmp_path):
    path = containers.write_bytes(tmp_path / "assets/style.css", b"body {}")
    with pytest.raises(InputError, match="other than a SavedModel"):
        export.to_saved_model(models.from_preset("embedded"), tmp_path, overwrite=True)
    assert path.exists()


def test_plot_replaces_only_its_own_image_and_never_an_input(samples, run_command, tmp_path):
    paths = [
        containers.write_bytes(tmp_path / day / "x" / "a.cf32", samples.tobytes()) for day in ("monday", "tuesday")
    ]
    for _ in range(2):
        run_command("classify", *paths, "--plot", tmp_path / "plots")
    assert len(list((tmp_path / "plots").iterdir())) == 2
    other = containers.write_bytes(tmp_path / "other.png", samples.tobytes())
    for arguments, message in (
        ([paths[0]], "--overwrite"),
        ([other, "--format", "cf32", "--overwrite"], "replace the recording"),
    ):
        with pytest.raises(InputError, match=message):
            run_command("classify", *arguments, "--plot", other)
    assert other.read_bytes() == samples.tobytes()


def test_annotate_keeps_edits_links_and_modes(samples, run_command, tmp_path):
    fields = {"datatype": "cf32_le", "captures": [{"sample_start": 900_000}], "offset": 900_000}
    stored = containers.write_sigmf(tmp_path / "store", samples, **fields)
    stored.chmod(0o600)
    for path in (stored, stored.with_suffix(".sigmf-data")):
        (tmp_path / path.name).symlink_to(path)
    run_command("classify", tmp_path / stored.name, "--annotate")
    metadata = json.loads(stored.read_text())
    metadata["annotations"][1]["core:label"] = "OQPSK"
    stored.write_text(json.dumps(metadata))
    run_command("classify", tmp_path / stored.name, "--annotate")
    assert json.loads(stored.read_text()) == metadata
    assert metadata["annotations"][1]["core:sample_start"] == pytest.approx(920_000, abs=200)
    assert (tmp_path / stored.name).is_symlink() and stored.stat().st_mode & 0o777 == 0o600


def test_tracked_directory_rejects_an_edited_file(tmp_path):
    for text in ("first", "second"):
        with TrackedDirectory(tmp_path, False).write_file("a.csv") as path:
            path.write_text(text)
    (tmp_path / "a.csv").write_text("edited")
    with pytest.raises(InputError, match="--overwrite"):
        TrackedDirectory(tmp_path, False).validate_replaceable("a.csv")


def test_two_writers_cannot_share_a_run(tmp_path):
    with RunWriter(tmp_path) as first, RunWriter(tmp_path) as second:
        first.start({"seed": 0})
        with pytest.raises(InputError, match="another command is writing"):
            second.start({"seed": 0})
    with RunWriter(tmp_path) as third:
        third.start({"seed": 0})
    assert [path.name for path in tmp_path.iterdir()] == ["unfinished"]


def test_failed_write_prints_one_line_and_leaves_nothing(tmp_path):
    result = subprocess.run(
        [COMMAND, "export", "embedded", "--format", "savedmodel", "-o", tmp_path / "saved"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2**16, 2**16)),
    )
    assert result.returncode == 1 and result.stderr.count("\n") == 1 and "File too large" in result.stderr
    assert not list(tmp_path.iterdir())


def test_classify_plots_and_prints_a_name_that_is_not_utf_8(samples, tmp_path):
    path = containers.write_bytes(tmp_path / os.fsdecode(b"caf\xe9.cf32"), samples.tobytes())
    assert b"QPSK" in subprocess.check_output([COMMAND, "classify", path, "--plot", tmp_path / "a.png"])
    assert (tmp_path / "a.png").exists()
