"""Runs every `python` and `sh` block of the docs as written, on small data and a few steps.

The receiver example runs in `tests/export`, without TensorFlow.
"""

import inspect
import re
import runpy
import shlex
import shutil
from operator import attrgetter
from pathlib import Path

import pytest
import tensorflow_datasets as tfds

import amc_zoo
from amc_zoo.adaptation import Method
from amc_zoo.datasets import MmdaDatasetA

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")), *sorted(ROOT.glob("datasets/*.md"))]
BLOCKS = [
    pytest.param(*block, id=f"{page.stem} {block[0]}")
    for page in PAGES
    for block in re.findall(r"```(python|sh)\n(.*?)```", page.read_text(), re.S)
]


@pytest.fixture
def reduced_training_steps(monkeypatch, tmp_path, signal_factory, reduced_sample_counts, no_compilation):
    fit = Method.fit
    few_steps = {"epochs": 1, "steps_per_epoch": 2, "batch_size": 8}
    monkeypatch.setattr(Method, "fit", lambda self, *args, **kwargs: fit(self, *args, **{**kwargs, **few_steps}))
    monkeypatch.setattr("amc_zoo.export.tflite._MAX_DISTILLED_LOSS", 1)  # two steps distil nothing
    monkeypatch.setattr("amc_zoo.evaluation.report._encode_png", lambda _: "")
    for config in MmdaDatasetA.BUILDER_CONFIGS:
        monkeypatch.setattr(config, "sizes", (10, 2, 2))
    monkeypatch.setattr("amc_zoo.training.preset_data._SOURCE_SAMPLE_COUNT", 2**17)
    monkeypatch.setattr("amc_zoo.models.ARCHITECTURES", dict(amc_zoo.models.ARCHITECTURES))  # an example adds one
    monkeypatch.chdir(tmp_path)
    samples = signal_factory.create_recording(30_000, (signal_factory.create_burst("2FSK"), 9000, 0.2))
    (samples.view("f4") * 90 + 128).astype("u1").tofile("capture_433.92M_250k.cu8")
    Path("devices/doorbell").mkdir(parents=True)
    shutil.copy("capture_433.92M_250k.cu8", "devices/doorbell")
    assert not str(tfds.builder("mmda_dataset_a").data_dir).startswith(str(Path.home() / "tensorflow_datasets"))


@pytest.mark.parametrize(("language", "code"), BLOCKS)
def test_example_runs(language, code, reduced_training_steps, run_command):
    if "read_devices" in code:  # its page has written this file in an earlier block
        run_command("enrol", "devices", "-o", "devices.json")
    if language == "python":
        exec(code, {})
        return
    for words in (shlex.split(line, comments=True) for line in code.splitlines()):
        if words[0] == "amc-zoo":
            assert run_command(*words[1:])


def test_the_api_reference_names_what_exists():
    rows = [line.split(" | ")[0] for line in (ROOT / "docs/api.md").read_text().splitlines()]
    entries = [entry for row in rows if row.startswith("|") for entry in re.findall(r"`([\w.]+)\(([\w, ]*)\)`", row)]
    assert len(entries) > 30
    for name, arguments in entries:
        listed = re.findall(r"\w+", arguments)
        actual = attrgetter(name)(amc_zoo)
        parameters = inspect.signature(actual.__init__ if inspect.isclass(actual) else actual).parameters
        taken = [item for item in parameters if item != "self"]
        assert taken[: len(listed)] == listed, name


def test_tables_match_the_committed_results():
    tool = runpy.run_path(ROOT / "tools/docs_tables.py")
    for page in tool["PAGES"]:
        assert tool["render_page"](page) == page.read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_tables_of_figures_are_generated(page):
    for preceding_line, table in re.findall(r"^(.*)\n((?:\|.*\n)+)", page.read_text(), re.M):
        figure_count = len(re.findall(r"\| +\**\d+\.\d\** +(?=\|)", table))
        assert figure_count < 3 or preceding_line.startswith("<!--"), table


def test_every_stored_result_has_a_command():
    index = (ROOT / "docs/results/README.md").read_text()
    for path in ROOT.glob("docs/results/*.csv"):
        assert re.search(rf"\({re.escape(path.name)}\)[^|]*\| `(tools/|amc-zoo )", index), path.name
    for script in re.findall(r"`(tools/\w+\.py)", index):
        assert (ROOT / script).is_file()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_resolve(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / path if path else page
        assert linked.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
