"""Estimation of the domain shift, and its application to source frames, in NumPy."""
