"""Blind estimators of spectra, SNR, carrier, symbol rate and receiver impairments."""
