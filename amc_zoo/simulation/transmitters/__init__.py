"""Transmit waveforms: pulse shapes, symbol patterns, analog messages and randomised transmitters."""
