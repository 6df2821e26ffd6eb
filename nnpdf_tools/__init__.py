"""Fits of the proton's parton distributions by the NNPDF method."""

__version__ = "0.3.0"
