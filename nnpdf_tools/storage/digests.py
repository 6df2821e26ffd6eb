"""Fingerprints of files, by which a stage knows what its input was made from."""

from collections.abc import Iterable
from hashlib import file_digest, sha256
from pathlib import Path


def digest(paths: Iterable[Path], texts: Iterable[str] = ()) -> str:
    """Return the SHA-256 of the files' own SHA-256s, in this order, and then the texts."""
    total = sha256()
    for path in paths:
        with path.open("rb") as file:
            total.update(file_digest(file, "sha256").digest())
    total.update("".join(texts).encode())
    return total.hexdigest()
