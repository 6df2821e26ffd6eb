"""Read the weights of one replica, as n3fit saves them with Keras 3."""

import re
from pathlib import Path

import h5py
import numpy as np

from nnpdf_tools.arrays import Array
from nnpdf_tools.errors import InputError

# Keras names each layer after its class, and numbers those of one class in the model's order.
_NETWORK = "layers/meta_model/layers/meta_model/layers"
_PREPROCESSING = "layers/preprocessing/vars"


def read_keras_weights(path: Path) -> tuple[list[tuple[Array, Array]], Array]:
    """Return each dense layer's kernel [input, output] and bias, and the exponents in one row.

    The exponents that were trained come first, since Keras saves trainable variables first.
    """
    try:
        with h5py.File(path, "r", locking=False) as file:
            network, exponents = file[_NETWORK], file[_PREPROCESSING]
            count = sum(bool(re.fullmatch(r"dense(_\d+)?", name)) for name in network)
            dense = (network[f"dense_{n}" if n else "dense"]["vars"] for n in range(count))
            return (
                [(np.array(layer["0"], float), np.array(layer["1"], float)) for layer in dense],
                np.array([exponents[str(n)][()].item() for n in range(len(exponents))]),
            )
    except (OSError, KeyError, TypeError, ValueError):
        raise InputError(
            f"{path} is damaged, or is not the weights of a replica as n3fit saves them with "
            "Keras 3. Load a file that n3fit 4.1 wrote for the card's key save."
        ) from None
