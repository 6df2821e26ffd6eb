"""Read the `FK_*.dat` tables in which the theories up to NNPDF4.0 were published.

A table is text, which may be alone in a tar archive. Each section starts with a line such as
`_GridInfo____`, for lines of `*KEY: value`, or `{xGrid____`, for any text. The last is FastKernel.
Its rows have a bin, an x node for each hadron, and a weight for each channel of the evolution
basis. Rows of zeros are left out.
"""

import io
import re
import tarfile
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import numpy as np

from nnpdf_tools.data.theory_card import TheoryCard
from nnpdf_tools.errors import InputError
from nnpdf_tools.pdf.bases import EVOLUTION
from nnpdf_tools.theory.fktable import FkTable, check_initial_scale

_TITLE = re.compile(r"[_{]([^_]+)_")
_SECTIONS = ("GridInfo", "FlavourMap", "TheoryInfo", "xGrid", "FastKernel")


def read_older_fktable(path: Path, q0: float) -> FkTable:
    """Read a table. Refuse one that is damaged, or has another Q0."""
    with _opened(path) as text:
        header = _read_header(text)
        check_initial_scale(path, float(_options(header["TheoryInfo"])["Q0"]) ** 2, q0)
        return _read_weights(text, header)


def read_older_theory(path: Path, theory_id: int) -> TheoryCard:
    """Return the card of the theory that a table was made with, which is in its header."""
    with _opened(path) as text:
        given = _options(_read_header(text)["TheoryInfo"])
        known = {key: value for key, value in given.items() if key in TheoryCard.model_fields}
        return TheoryCard.model_validate(known | {"ID": theory_id, "CKM": given["CKM"].split()})


@contextmanager
def _opened(path: Path) -> Iterator[TextIO]:
    """Yield a table's text, and turn any failure to parse it into one message."""
    try:
        if not tarfile.is_tarfile(path):
            with path.open(encoding="utf-8-sig", errors="replace") as text:
                yield text
            return
        with tarfile.open(path) as archive:
            if (member := archive.next()) is None or not (file := archive.extractfile(member)):
                raise ValueError("the archive does not start with a file")
            yield io.TextIOWrapper(file, encoding="utf-8-sig", errors="replace")
            if archive.next() is not None:
                raise ValueError("the archive has more than one file")
            archive.fileobj.read(-1)  # gzip tests its checksum only at the end
    except (KeyError, ValueError, EOFError, OSError, tarfile.TarError, zlib.error) as error:
        if isinstance(error, PermissionError):
            raise
        problem = " ".join(str(error).partition(";")[0].split())[:200]
        problem = f"it has no {problem}" if isinstance(error, KeyError) else problem
        raise InputError(f"{path} is not a whole FK table: {problem}. Install it again.") from None


def _read_header(text: TextIO) -> dict[str, list[str]]:
    """Return the lines of each section, and leave the text at the first row of weights."""
    sections: dict[str, list[str]] = {}
    lines: list[str] = []
    for line in text:
        if title := _TITLE.match(line):
            lines = sections[title[1]] = []
            if title[1] == "FastKernel":
                break
        elif line.strip():
            lines.append(line)
    if missing := [name for name in _SECTIONS if name not in sections]:
        raise ValueError(f"it has no section {missing[0]}")
    return sections


def _options(lines: list[str]) -> dict[str, str]:
    parts = (line.removeprefix("*").partition(":") for line in lines)
    return {key.strip(): value.strip() for key, _, value in parts}


def _read_weights(text: TextIO, header: dict[str, list[str]]) -> FkTable:
    about = _options(header["GridInfo"])
    hadrons, x = 2 if int(about["HADRONIC"]) else 1, np.array(header["xGrid"], float)
    if len(np.unique(x[(x > 0) & (x <= 1)])) != len(x) or len(x) != int(about["NX"]):
        raise ValueError(f"its xGrid is not {about['NX']} nodes between 0 and 1")
    active = np.array([line.split() for line in header["FlavourMap"]], int).squeeze() != 0
    if active.shape != (len(EVOLUTION),) * hadrons or not active.any():
        raise ValueError("its FlavourMap does not choose among the 14 flavours")
    with warnings.catch_warnings(action="ignore"):  # of a table without rows, which is refused
        row = np.dtype([("place", int, 1 + hadrons), ("weights", float, active.size)])
        rows = np.loadtxt(text, row, ndmin=1)
    shape = (int(about["NDATA"]), *[len(x)] * hadrons)
    places, values = rows["place"], rows["weights"][:, active.ravel()]
    if not len(rows) or not np.isfinite(values).all():
        raise ValueError("its weights are absent, or are not numbers")
    if (places < 0).any() or (places >= shape).any():
        raise ValueError("a row is beyond its bins or its x nodes")
    if len(np.unique(places, axis=0)) < len(places):
        raise ValueError("a row is repeated")
    weights = np.zeros((shape[0], values.shape[1], *shape[1:]))
    np.moveaxis(weights, 1, -1)[tuple(places.T)] = values
    return FkTable(x, tuple(map(tuple, np.argwhere(active).tolist())), weights)
