"""Channel, hardware and interference effects. Each is written once, as a function of arrays.

A function takes and returns complex64 (frame_count, frame_length). A parameter is a scalar or has one value per frame.
Frequencies are in cycles per sample, delays in samples, and amplitudes relative to a signal of unit RMS.
"""
