"""Metrics, benchmark suites, plots and reports."""

from amc_zoo.evaluation.metrics import Scores, score

__all__ = ["Scores", "score"]
