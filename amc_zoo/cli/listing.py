"""The `list` command."""

import inspect

from tabulate import tabulate

from amc_zoo.runs.run import PRESETS, Run


def _get_summary(documented: object) -> str:
    return (inspect.getdoc(documented) or "").partition("\n")[0]


def _abbreviate_configs(names: list[str]) -> str:
    return " ".join(names if len(names) <= 12 else [*names[:3], "...", names[-1]])


def list_registries() -> None:
    """Show the data sets, architectures, methods and presets."""
    from amc_zoo.adaptation import METHODS
    from amc_zoo.datasets import BUILDERS
    from amc_zoo.datasets.builders.mmda import CLASSES_A
    from amc_zoo.models import ARCHITECTURES, build
    from amc_zoo.models.size import count_multiply_adds, count_parameters

    data = [
        (builder.name, _abbreviate_configs(list(builder.builder_configs)), _get_summary(builder))
        for builder in BUILDERS
    ]
    print(tabulate(data, ("data set", "configs", ""), maxcolwidths=[None, 34, 60]), end="\n\n")
    classifiers = {name: build(name, classes=CLASSES_A) for name in ARCHITECTURES}
    rows = [
        (name, count_parameters(model), count_multiply_adds(model), _get_summary(ARCHITECTURES[name]))
        for name, model in classifiers.items()
    ]
    headings = ("architecture", "parameters", "multiply-adds", f"(for 128 samples and {len(CLASSES_A)} classes)")
    print(tabulate(rows, headings, intfmt=",", maxcolwidths=[None, None, None, 66]), end="\n\n")
    methods = [(name, _get_summary(method)) for name, method in METHODS.items()]
    print(tabulate(methods, ("method", ""), maxcolwidths=[None, 100]), end="\n\n")
    metadata = {name: Run.open(directory).metadata for name, directory in PRESETS.items()}
    presets = [(name, item["frame_length"], " ".join(item["classes"])) for name, item in metadata.items()]
    print(tabulate(presets, ("preset", "samples", "classes"), maxcolwidths=[None, None, 90]))
