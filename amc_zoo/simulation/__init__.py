"""The simulator: transmitters, impairments, and the conditions that combine them. It uses NumPy and SciPy only."""
