"""Read sets in LHAPDF's lhagrid1 format (arXiv:1412.7420)."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from nnpdf_tools.errors import InputError
from nnpdf_tools.pdf.bases import PARTONS
from nnpdf_tools.pdf.header import Header
from nnpdf_tools.pdf.subgrid import INTERPOLATORS, Subgrid

FLOORS = (-np.inf, 0.0, 1e-10)  # the lowest value of a PDF, where ForcePositive is 0, 1 or 2
_FORCE_POSITIVE = {"": 0, "false": 0, "0": 0, "1": 1, "2": 2}
_SEPARATOR = re.compile(rb"\n[ \t]*---[ \t\r]*(?=\n|\Z)")


def info_path(folder: Path) -> Path:
    """Return the .info file of the set in this folder."""
    return folder / f"{folder.name}.info"


def member_path(folder: Path, member: int) -> Path:
    """Return the .dat file of one member of the set in this folder."""
    return folder / member_name(folder, member)


def member_name(folder: Path, member: int) -> str:
    """Return the name of that file."""
    return f"{folder.name}_{member:04d}.dat"


def read_info(folder: Path) -> Header:
    """Read the header of the set in this folder."""
    with parse_errors(info_path(folder)):
        return Header(info_path(folder).read_bytes())


def member_settings(path: Path) -> dict[str, Any]:
    """Return a member's interpolator and floor. Its own header overrides the set's."""
    keys = read_info(path.parent).values
    with parse_errors(path):
        keys |= Header(_SEPARATOR.split(b"\n" + path.read_bytes(), maxsplit=1)[0]).values
    interpolator, force = (
        str(keys.get("Interpolator", "logcubic")),
        str(keys.get("ForcePositive", "")).lower().removesuffix(".0"),
    )
    with parse_errors(info_path(path.parent)):
        if interpolator.lower() not in INTERPOLATORS:
            raise ValueError(f"Interpolator must be {' or '.join(INTERPOLATORS)}")
        if force not in _FORCE_POSITIVE:
            raise ValueError("ForcePositive must be 0, 1 or 2")
    return {"interpolator": interpolator.lower(), "floor": FLOORS[_FORCE_POSITIVE[force]]}


def read_subgrids(path: Path) -> list[Subgrid]:
    """Return a member's values. A subgrid ends where a Q node is repeated, as in LHAPDF."""
    with parse_errors(path):
        text = b"\n" + path.read_bytes()
        parts = _SEPARATOR.split(re.sub(rb"#.*", b"", text) if b"#" in text else text)
        if len(parts) < 3 or parts[-1].strip():
            raise ValueError("it is cut short")
        subgrids = []
        for _, group in groupby(
            map(_block, filter(bytes.strip, parts[1:-1])), lambda block: block.x.tobytes()
        ):
            xs, qs, values = zip(*group, strict=True)
            q, xf = np.concatenate(qs), np.concatenate(values, axis=2)
            cuts = np.flatnonzero(np.diff(q) <= 0) + 1
            pieces = zip(np.split(q, cuts), np.split(xf, cuts, axis=2), strict=True)
            subgrids += [Subgrid(xs[0], *piece) for piece in pieces if len(piece[0]) > 1]
        if not subgrids:
            raise ValueError("it has under two Q nodes")
        return subgrids


def _block(text: bytes) -> Subgrid:
    lines = [*re.split(rb"\s*\n\s*", text.strip(), maxsplit=3), b"", b"", b""]
    x, q, partons, values = (np.array(line.split(), float) for line in lines[:4])
    if len(x) < 2 or not 0 < len(values) == len(x) * len(q) * len(partons):
        raise ValueError("a grid has the wrong number of values")
    if not (x[0] > 0 and q[0] > 0 and (np.diff(x) > 0).all() and (np.diff(q) >= 0).all()):
        raise ValueError("its nodes do not rise")
    table, xf = values.reshape(len(x), len(q), -1), np.zeros((1, len(x), len(q), len(PARTONS)))
    for column, parton in enumerate(np.where(partons == 0, 21, partons)):
        if parton in PARTONS:
            xf[..., PARTONS.index(parton)] = table[..., column]
    return Subgrid(x, q, xf)


@contextmanager
def parse_errors(path: Path | str) -> Iterator[None]:
    """Turn an error in parsing a file into a message that names the file."""
    try:
        yield
    except (KeyError, TypeError, ValueError) as error:
        problem = f"it has no {error}" if isinstance(error, KeyError) else error
        raise InputError(
            f"{path} is damaged: {problem}. Correct it, or install it again."
        ) from None
