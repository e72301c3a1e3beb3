"""Gammatone and short-time spectra."""
