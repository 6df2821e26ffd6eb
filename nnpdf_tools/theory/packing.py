"""Pack observables into PackedTables: rotated to the PDF's basis, and with their zeros trimmed."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from nnpdf_tools.arrays import Array, Float, Int
from nnpdf_tools.theory.convolution import (
    FIRST_TABLE_ROW,
    UNIT_ROW,
    ZERO_ROW,
    HadronicTables,
    PackedTables,
)
from nnpdf_tools.theory.fktable import FkTable
from nnpdf_tools.theory.observables import Observable

# Rows are padded with up to this many zeros to share another group's matrix product, which saves
# compiling and running one more.
_MAX_PADDING = 200_000


@dataclass(eq=False)
class _Row:
    """One bin of a table, on the (x, flavour) pairs that it depends on."""

    x: Float[Array, "n"]
    flavour: Int[Array, "n"]
    weights: Float[Array, "*n"]
    columns: Int[Array, "n"] = field(init=False)
    number: int = field(init=False)


def pack(
    observables: Iterable[Observable],
    basis: Float[Array, "evolution flavour"],
    hadronic_dtype: type = np.float64,
) -> PackedTables:
    """Pack the FK tables of many observables, so that one convolution predicts them all.

    `basis` is the matrix that takes the PDF's flavours to the evolution basis.
    """
    terms: dict[str, list[_Row | int]] = {"numerator": [], "subtracted": [], "denominator": []}
    rows: list[_Row] = []
    nodes = []
    for observable in observables:
        points = len(observable.numerator)
        for term, absent in zip(terms, (ZERO_ROW, ZERO_ROW, UNIT_ROW), strict=True):
            table = getattr(observable, term)
            new = [] if table is None else list(_rotated_rows(table, basis, hadronic_dtype))
            rows += new
            nodes += [np.unique(np.concatenate([row.x for row in new]))] if new else []
            terms[term] += new * (points // len(new)) if new else [absent] * points

    flavours = basis.shape[1]
    x, uses = np.unique(np.concatenate(nodes), return_counts=True)
    for row in rows:
        row.columns = np.searchsorted(x, row.x) * flavours + row.flavour
    linear_rows = [row for row in rows if row.weights.ndim == 1]
    groups = _groups([row for row in rows if row.weights.ndim == 2])
    in_order = linear_rows + [row for group in groups for row in group]
    for number, row in enumerate(in_order, start=FIRST_TABLE_ROW):
        row.number = number

    linear = np.zeros((len(linear_rows), len(x) * flavours))
    for target, row in zip(linear, linear_rows, strict=True):
        target[row.columns] = row.weights
    numbers = {
        term: np.array([row if isinstance(row, int) else row.number for row in used], np.int32)
        for term, used in terms.items()
    }
    return PackedTables(
        x, uses.astype(np.int32), linear, tuple(map(_hadronic_tables, groups)), **numbers
    )


def _rotated_rows(
    table: FkTable, basis: Float[Array, "evolution flavour"], hadronic_dtype: type
) -> Iterator[_Row]:
    channels = np.array(table.channels)
    flavours = np.flatnonzero(basis[channels.ravel()].any(axis=0))
    rotation = [basis[np.ix_(channel, flavours)] for channel in channels.T]
    ascending = np.argsort(table.x)
    nodes = ascending[table.x[ascending] < 1]  # every PDF vanishes at x = 1
    x, flavour = np.repeat(table.x[nodes], len(flavours)), np.tile(flavours, len(nodes))
    if table.hadrons == 1:
        rows = table.weights[:, :, nodes].swapaxes(1, 2) @ rotation[0]
        for row in rows.reshape(len(table), -1):
            used = np.flatnonzero(row)
            yield _Row(x[used], flavour[used], row[used])
        return
    pairs, each = np.einsum("cf,cg->cfg", *rotation).reshape(len(channels), -1), len(flavours)
    for weights in table.weights:
        form = (weights.reshape(len(channels), -1).T @ pairs).astype(hadronic_dtype)
        form = form.reshape(*weights.shape[1:], each, each)[_square(nodes)]
        form = form.transpose(0, 2, 1, 3).reshape(len(x), len(x))
        form = (form + form.T) / 2
        used = np.flatnonzero(form.any(axis=0))
        yield _Row(x[used], flavour[used], np.ascontiguousarray(form[_square(used)]))


def _square(places: Int[Array, "n"]) -> tuple[slice | Array, ...]:
    """Index these rows and columns of a matrix: by slices if possible, which is much faster."""
    if len(places) and (np.diff(places) == 1).all():
        return (slice(places[0], places[-1] + 1),) * 2
    return np.ix_(places, places)


def _groups(rows: list[_Row]) -> list[list[_Row]]:
    """Group rows whose columns are nearly the same. A group's first row has all its columns."""
    alike: dict[frozenset[int], list[_Row]] = {}
    for row in rows:
        alike.setdefault(frozenset(row.columns.tolist()), []).append(row)
    groups: dict[frozenset[int], list[_Row]] = {}
    for columns in sorted(alike, key=len, reverse=True):
        host = min((wider for wider in groups if columns < wider), key=len, default=columns)
        padding = (len(host) ** 2 - len(columns) ** 2) * len(alike[columns])
        groups.setdefault(host if padding <= _MAX_PADDING else columns, []).extend(alike[columns])
    return list(groups.values())


def _hadronic_tables(group: list[_Row]) -> HadronicTables:
    columns = group[0].columns
    matrices = np.zeros((len(group), len(columns), len(columns)), group[0].weights.dtype)
    for matrix, row in zip(matrices, group, strict=True):
        matrix[_square(np.searchsorted(columns, row.columns))] = row.weights
        del row.weights  # or the tables would be held twice
    return HadronicTables(columns.astype(np.int32), matrices)
