"""Training many replicas at once, as a stack: model, loss, optimiser, stopping and the loop."""

# The backend must be the first to import Keras.
from nnpdf_tools.training import backend

__all__ = ["backend"]
