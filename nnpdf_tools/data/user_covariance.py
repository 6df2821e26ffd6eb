"""Read a covariance matrix that the user supplies, as validphys writes them."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.console import note_once
from nnpdf_tools.data.catalogue import Catalogue
from nnpdf_tools.errors import InputError, suggestion

_LEVELS = 3  # of the labels: group, dataset, and index before the cuts
_STRIP = 64  # rows, so that no large temporary matrix is needed


class UserMatrix(NamedTuple):
    """A symmetric matrix, with the dataset and the index before the cuts of each row."""

    datasets: list[str]
    indices: list[int]
    values: Float[Array, "row row"]


def read_user_covariance(
    path: Path,
    labels: Sequence[tuple[str, int]],
    catalogue: Catalogue,
    parsed: UserMatrix | None = None,
) -> Float[Array, "point point"]:
    """Read a CSV matrix, and order it by the (dataset, index) `labels` of the fit's points.

    A dataset that the file lacks gets zeros.
    """
    names, indices, matrix = parsed or parse_user_matrix(path)
    places = {label: row for row, label in enumerate(zip(names, indices, strict=True))}
    datasets = {dataset for dataset, _ in places}
    for name in sorted(datasets - {dataset for dataset, _ in labels}):
        if name not in catalogue:
            hint = suggestion(name, catalogue.names()) or " Use the names of nnpdf-data."
            raise InputError(f"{path} has rows for {name}, which is not a dataset.{hint}")
    if missing := [label for label in labels if label[0] in datasets and label not in places]:
        raise InputError(
            f"{path} lacks point {missing[0][1]} of {missing[0][0]}. Add it or cut it."
        )
    ours = [number for number, label in enumerate(labels) if label in places]
    if not ours:
        raise InputError(f"{path} has none of the card's datasets. Check their names in it.")
    theirs = [places[labels[number]] for number in ours]
    _note_coverage(path, [*dict.fromkeys(dataset for dataset, _ in labels)], datasets)
    covariance = np.zeros((len(labels), len(labels)))
    columns = np.array(ours), np.array(theirs)
    for row, source in zip(ours, theirs, strict=True):  # by rows, which needs no third matrix
        covariance[row, columns[0]] = matrix[source, columns[1]]
    return covariance


def _note_coverage(path: Path, wanted: list[str], given: set[str]) -> None:
    covered, rest = ([name for name in wanted if (name in given) == has] for has in (True, False))
    zeros = f" It adds nothing to {', '.join(rest)}." if rest else ""
    note_once(f"{path} covers {', '.join(covered)}.{zeros}")


def parse_user_matrix(path: Path) -> UserMatrix:
    """Read a CSV matrix, and refuse one that cannot be a covariance."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            rows = _rows(path, file)
            _, names, indices = (numbers.split(",") for _, numbers in islice(rows, _LEVELS))
            places: dict[tuple[str, int], int] = {}

            def values() -> Iterator[str]:
                for n, ((_, name, index), numbers) in enumerate(rows):
                    places[name.strip(), int(index)] = n
                    yield numbers
                if not places:
                    raise ValueError("it has no rows")

            matrix = np.loadtxt(values(), delimiter=",", comments=None, ndmin=2)
        columns = [places[name.strip(), int(i)] for name, i in zip(names, indices, strict=True)]
        if matrix.shape != (len(places),) * 2 or sorted(columns) != list(range(len(places))):
            raise ValueError("a label is missing or repeated")
    except (ValueError, LookupError, csv.Error) as error:
        raise InputError(
            f"{path} is not a labelled matrix ({error}). Save it as CSV in UTF-8, with three rows "
            "and three columns of labels: group, dataset and index."
        ) from None
    if columns != sorted(columns):
        matrix = matrix[:, np.argsort(columns)]
    for (name, index), row in places.items():
        if matrix[row, row] < 0:
            raise InputError(
                f"{path} has a negative variance at point {index} of {name}. Correct it."
            )
    if not (np.isfinite(matrix).all() and _symmetrise(matrix)):
        raise InputError(f"{path} is not a symmetric matrix of numbers. Correct it.")
    return UserMatrix([name for name, _ in places], [index for _, index in places], matrix)


def _rows(path: Path, lines: Iterable[str]) -> Iterator[tuple[list[str], str]]:
    """Yield each row's labels, and the rest of it as one text with commas."""
    for number, line in enumerate(lines):
        if number < _LEVELS and line.count(";") >= _LEVELS:
            raise InputError(
                f"{path} has semicolons between its columns. Save it with commas or tabs there, "
                "and with decimal points."
            )
        text = line.replace("\t", ",")
        cells = next(csv.reader([text])) if '"' in text else text.split(",", _LEVELS)
        rest = ",".join(cells[_LEVELS:])
        # pandas puts a row with only the names of the labels below the header.
        if rest.strip(", \n"):
            yield cells[:_LEVELS], rest


def _symmetrise(matrix: Float[Array, "row row"]) -> bool:
    """Average a matrix with its transpose, in place. Tell whether they were equal to rounding."""
    sigma = np.sqrt(np.diag(matrix))
    for start in range(0, len(matrix), _STRIP):
        strip = slice(start, start + _STRIP)
        upper, lower = matrix[strip, start:], matrix[start:, strip].T
        if (abs(upper - lower) > 1e-5 * np.outer(sigma[strip], sigma[start:])).any():
            return False
        upper[:] = lower[:] = (upper + lower) / 2
    return True
