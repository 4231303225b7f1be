"""The `prepare` command."""

from typing import Annotated

from typer import Argument, Option

from amc_zoo.cli import options
from amc_zoo.datasets.snr_range import SnrRange
from amc_zoo.errors import InputError


def prepare_data_sets(
    names: Annotated[list[str], Argument(metavar="NAME...", help="TFDS names, such as mmda_dataset_a/D1.")],
    snr: options.Snr = None,
    manual_dir: Annotated[
        str | None, Option(help="Read your copy of RadioML from this directory.  [default: DATA_DIR/downloads/manual]")
    ] = None,
    data_dir: options.DataDir = None,
) -> None:
    """Generate data sets now, so that tfds.load finds them without importing amc_zoo."""
    from amc_zoo.datasets.builders.base import find_builder, prepare_builder

    builders = [find_builder(name, data_dir) for name in names]
    if snr and not any(builder.info.config_name == "all" for builder in builders):
        raise InputError("--snr selects part of a config `all`, but these data sets are generated whole; omit it")
    if manual_dir and not any(builder.MANUAL_DOWNLOAD_INSTRUCTIONS for builder in builders):
        raise InputError("--manual-dir is for the real RadioML sets, but these data sets are simulated; omit it")
    for name in names:
        print(prepare_builder(name, data_dir, SnrRange.parse(snr), manual_dir).data_dir)
