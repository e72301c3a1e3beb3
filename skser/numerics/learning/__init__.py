"""Kernels, ridge regression and calibration."""
