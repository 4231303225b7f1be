"""Benchmark suites, one module for each."""
