"""Reading and writing run directories."""

from amc_zoo.runs.run import FORMAT_VERSION, Run
from amc_zoo.runs.writer import RunWriter

__all__ = ["FORMAT_VERSION", "Run", "RunWriter"]
