"""Read a dataset's file of uncertainties, which can have a million values."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.data.catalogue import parse_yaml, read_text

_Uncertainties = tuple[dict[str, Any], Float[Array, "point source"]]


def read_uncertainties(path: Path) -> _Uncertainties:
    """Return the definitions of the sources of error, and their values."""
    text = read_text(path)
    with suppress(LookupError, TypeError, ValueError):
        return _in_the_usual_layout(text)
    return _in_any_layout(text)


def _in_any_layout(text: str) -> _Uncertainties:
    document = parse_yaml(text)
    bins, sources = document["bins"], document["definitions"]
    if {len(point) for point in bins} != {len(sources)}:
        raise ValueError("each bin needs one value for each of the definitions")
    # In the order of the first bin, whose keys do not always repeat the definitions'.
    return sources, np.array([[point[key] for key in bins[0]] for point in bins], dtype=float)


def _in_the_usual_layout(text: str) -> _Uncertainties:
    """Read a file whose later bins are the first one's lines `key: number` with other numbers.

    Only the first bin is parsed as YAML, which is much slower.
    """
    head, bins = text.split("\nbins:\n- ")
    bins_as_text = bins.rstrip("\n").split("\n- ")
    sources, first = _in_any_layout(f"{head}\nbins:\n- {bins_as_text[0]}\n")
    table, keys = np.empty((len(bins_as_text), len(sources))), _pieces(bins_as_text[0])[::2]
    for row, pieces in zip(table, map(_pieces, bins_as_text), strict=True):
        if pieces[::2] != keys or len(pieces) != 2 * len(row):
            raise ValueError("the bins differ in their keys")
        row[:] = list(map(float, pieces[1::2]))
    if not np.array_equal(table[:1], first):
        raise ValueError("the lines are not plain values")
    return sources, table


def _pieces(lines: str) -> list[str]:
    """Return the keys, with their indentation, and the values in turn."""
    return lines.replace(": ", "\n").split("\n")
