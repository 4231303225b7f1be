"""Readers of recording formats, one module for each."""
