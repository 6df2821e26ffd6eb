"""Digests (SHA-256) of files, by which a stage knows what its input was made from."""

from collections.abc import Iterable
from hashlib import file_digest, sha256
from pathlib import Path


def sha256_of(path: Path) -> str:
    """Return the SHA-256 of a file's content, in hexadecimal."""
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()


def combined_digest(digests: Iterable[str], texts: Iterable[str] = ()) -> str:
    """Return one SHA-256 of these digests, in this order, followed by the texts."""
    return sha256(bytes.fromhex("".join(digests)) + "".join(texts).encode()).hexdigest()


def digest(paths: Iterable[Path], texts: Iterable[str] = ()) -> str:
    """Return one SHA-256 for the content of these files and these texts."""
    return combined_digest(map(sha256_of, paths), texts)
