"""The example cards, which `nnpdf cards` prints."""
