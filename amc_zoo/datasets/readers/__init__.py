"""Readers of frame files, one module for each format."""
