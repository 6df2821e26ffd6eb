"""Read a covariance matrix that the user supplies, as validphys writes them."""

import csv
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.console import note_once
from nnpdf_tools.data.catalogue import Catalogue
from nnpdf_tools.errors import InputError, suggestion

_LEVELS = 3  # of the labels: group, dataset, and index before the cuts


def read_user_covariance(
    path: Path, labels: Sequence[tuple[str, int]], catalogue: Catalogue
) -> Float[Array, "point point"]:
    """Read a CSV matrix, and order it by the (dataset, index) `labels` of the fit's points.

    A dataset that the file lacks gets zeros.
    """
    places, matrix = _parse(path)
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
    covariance[np.ix_(ours, ours)] = matrix[np.ix_(theirs, theirs)]
    return covariance


def _note_coverage(path: Path, wanted: list[str], given: set[str]) -> None:
    covered, rest = ([name for name in wanted if (name in given) == has] for has in (True, False))
    zeros = f" It adds nothing to {', '.join(rest)}." if rest else ""
    note_once(f"{path} covers {', '.join(covered)}.{zeros}")


def _parse(path: Path) -> tuple[dict[tuple[str, int], int], Float[Array, "row row"]]:
    try:
        lines = path.read_text(encoding="utf-8-sig").replace("\t", ",").splitlines()
        if any(line.count(";") > _LEVELS - 1 for line in lines[:_LEVELS]):
            raise InputError(
                f"{path} has semicolons between its columns. Save it with commas or tabs there, "
                "and with decimal points."
            )
        # pandas puts a row with only the names of the labels below the header.
        rows = [row for row in csv.reader(lines) if any(map(str.strip, row[_LEVELS:]))]
        places = {(row[1].strip(), int(row[2])): n for n, row in enumerate(rows[_LEVELS:])}
        names, indices = (map(str.strip, row[_LEVELS:]) for row in rows[1:_LEVELS])
        columns = [places[label] for label in zip(names, map(int, indices), strict=True)]
        matrix = np.array([row[_LEVELS:] for row in rows[_LEVELS:]], float)[:, np.argsort(columns)]
        if matrix.shape != (len(places),) * 2 or len(set(columns)) != len(places):
            raise ValueError("a label is missing or repeated")
    except (ValueError, LookupError, csv.Error) as error:
        raise InputError(
            f"{path} is not a labelled matrix ({error}). Save it as CSV in UTF-8, with three rows "
            "and three columns of labels: group, dataset and index."
        ) from None
    for (name, index), row in places.items():
        if matrix[row, row] < 0:
            raise InputError(
                f"{path} has a negative variance at point {index} of {name}. Correct it."
            )
    sigma = np.sqrt(np.diag(matrix))
    if (
        not np.isfinite(matrix).all()
        or (abs(matrix - matrix.T) > 1e-5 * np.outer(sigma, sigma)).any()
    ):
        raise InputError(f"{path} is not a symmetric matrix of numbers. Correct it.")
    return places, (matrix + matrix.T) / 2
