"""From a PDF to predictions: FK tables, their convolution, and evolution."""
