"""Measurements from nnpdf-data, their cuts and their covariance."""
