"""Random streams that depend on a seed and on labels, and never on what was drawn before."""

from hashlib import sha256

import numpy as np


def stream(seed: int, purpose: str, replica: int, part: str = "") -> np.random.Generator:
    """Return the stream for one part of one replica, such as the noise of a covariance block.

    So a replica does not depend on the rank or the stack, and adding a dataset leaves the
    noise of unrelated ones as it was.
    """
    key = sha256(f"{seed}/{purpose}/{replica}/{part}".encode()).digest()
    return np.random.Generator(np.random.PCG64(int.from_bytes(key, "little")))
