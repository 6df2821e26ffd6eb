"""The stacked trainer: model, loss, optimiser, stopping and the loop."""

# Keras reads its backend from the environment when it is first imported.
from nnpdf_tools.training import backend

__all__ = ["backend"]
