"""The `prepare` command."""

from typing import Annotated

from typer import Argument, Option

from amc_zoo.cli import options
from amc_zoo.datasets.snr_range import SnrRange


def prepare_data_sets(
    names: Annotated[list[str], Argument(metavar="NAME...", help="TFDS names, such as mmda_dataset_a/D1.")],
    snr: options.Snr = None,
    manual_dir: Annotated[
        str | None, Option(help="Read your copy of RadioML from this directory.  [default: DATA_DIR/downloads/manual]")
    ] = None,
    data_dir: options.DataDir = None,
) -> None:
    """Generate data sets now, so that tfds.load finds them without importing amc_zoo."""
    from amc_zoo.datasets.builders.base import prepare_builder

    for name in names:
        print(prepare_builder(name, data_dir, SnrRange.parse(snr), manual_dir).data_dir)
