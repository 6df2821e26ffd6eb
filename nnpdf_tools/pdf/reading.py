"""Read sets in LHAPDF's lhagrid1 format (arXiv:1412.7420)."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.console import notice
from nnpdf_tools.errors import InputError
from nnpdf_tools.pdf.bases import PARTONS
from nnpdf_tools.pdf.header import Header
from nnpdf_tools.pdf.pdf_set import INTERPOLATORS, PdfSet, Subgrid
from nnpdf_tools.pdf.uncertainty import ERROR_TYPES, ErrorType

_FLOORS = {
    "0": -np.inf,
    "false": -np.inf,
    "": -np.inf,
    "1": 0.0,
    "2": 1e-10,
}  # by the value of ForcePositive
_SEPARATOR = re.compile(rb"\n[ \t]*---[ \t\r]*(?=\n|\Z)")


def info_path(folder: Path) -> Path:
    return folder / f"{folder.name}.info"


def member_path(folder: Path, member: int) -> Path:
    return folder / f"{folder.name}_{member:04d}.dat"


def read_info(folder: Path) -> Header:
    with _reading(info_path(folder)):
        return Header(info_path(folder).read_bytes())


def read_member(path: Path) -> PdfSet:
    """Read one member, as a set of its own."""
    return PdfSet(str(path), read_subgrids(path), **member_settings(path))


def member_settings(path: Path) -> dict[str, Any]:
    """Return the keys that change a member's values. Its own header comes before the set's."""
    keys = read_info(path.parent).values
    with _reading(path):
        keys |= Header(_SEPARATOR.split(b"\n" + path.read_bytes(), maxsplit=1)[0]).values
    interpolator, force = (
        str(keys.get("Interpolator", "logcubic")),
        str(keys.get("ForcePositive", "")).lower().removesuffix(".0"),
    )
    with _reading(info_path(path.parent)):
        if interpolator.lower() not in INTERPOLATORS:
            raise ValueError(f"Interpolator must be {' or '.join(INTERPOLATORS)}")
        if force not in _FLOORS:
            raise ValueError("ForcePositive must be 0, 1 or 2")
    return {"interpolator": interpolator.lower(), "floor": _FLOORS[force]}


def read_set(folder: Path) -> PdfSet:
    """Read the members that make up the PDF error. Those for alpha_s and the like are left out."""
    info = read_info(folder).values
    with _reading(info_path(folder)):
        kind, *parameters = re.split("[+*]", str(info.get("ErrorType", "replicas")).lower())
        if kind not in ERROR_TYPES:
            raise ValueError(f"for an error band, ErrorType must be {' or '.join(ERROR_TYPES)}")
        count = int(info["NumMembers"]) - sum(1 if p[:1] in "#$" else 2 for p in parameters)
        level = info.get("ErrorConfLevel") if kind != "replicas" else None
        errors = ErrorType(kind, None if level is None else float(level))
        if errors.confidence is not None and not 0 < errors.confidence < 100:
            raise ValueError("ErrorConfLevel must be a percentage")
        if kind == "hessian" and count % 2 == 0:
            raise ValueError("the members of a hessian set must come in pairs")
    paths = [path for n in range(min(count, 10**4)) if (path := member_path(folder, n)).is_file()]
    is_enough = len(paths) > 2 if kind == "replicas" else len(paths) == count > 1
    if not is_enough or paths[0] != member_path(folder, 0):
        raise InputError(f"{folder} has too few members for an error band. Choose another set.")
    if len(paths) < count:
        notice(f"Note: {folder} has only {len(paths)} of its {count} members.")
    subgrids = [
        grid._replace(xf=np.empty((len(paths), *grid.xf.shape[1:]), np.float32))
        for grid in read_subgrids(paths[0])
    ]
    for member, path in enumerate(paths):
        for grid, own in zip(subgrids, _on_the_nodes_of(subgrids, path), strict=True):
            grid.xf[member] = own
    return PdfSet(folder.name, subgrids, errors, **member_settings(paths[0]))


def _on_the_nodes_of(subgrids: list[Subgrid], path: Path) -> list[Float[Array, "x q parton"]]:
    """Members nearly always share their nodes, but need not."""
    own = read_subgrids(path)
    nodes, wanted = (np.hstack([np.r_[g.x, g.q] for g in grids]) for grids in (own, subgrids))
    if nodes.shape == wanted.shape and np.allclose(nodes, wanted, 1e-6, 0):
        return [grid.xf[0] for grid in own]
    member = PdfSet(str(path), own)
    return [
        np.stack([member.xf(x, q)[0] for q in np.minimum(scales, scales[-1] * (1 - 1e-9))], axis=1)
        for x, scales, _ in subgrids
    ]


def read_subgrids(path: Path) -> list[Subgrid]:
    """Return a member's values. A subgrid ends where a Q node is repeated, as in LHAPDF."""
    with _reading(path):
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
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (KeyError, TypeError, ValueError) as error:
        problem = f"it has no {error}" if isinstance(error, KeyError) else error
        raise InputError(
            f"{path} is damaged: {problem}. Correct it, or install it again."
        ) from None
