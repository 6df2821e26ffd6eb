"""From a PDF to predictions: FK tables and their convolution."""
