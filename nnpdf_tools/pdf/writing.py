"""Write a set in LHAPDF's lhagrid1 format (arXiv:1412.7420)."""

from collections.abc import Buffer, Sequence
from functools import cache, lru_cache

import numpy as np

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.errors import StageError
from nnpdf_tools.pdf.bases import PARTONS
from nnpdf_tools.pdf.subgrid import Subgrid

_TINY, _HUGE = 1e-90, 1e90  # within these, an exponent has two digits
_POWERS = 10.0 ** np.arange(-99, 107)
# By the binary exponent of a double: its decimal exponent, or one less.
_DECADES = np.floor((np.arange(2048) - 1023) * np.log10(2)).astype(np.intp)
_DECADES[0] = 0
# A number and the space after it. Its first part is written as 8 bytes, and the next over that.
_NUMBER = np.dtype({
    "names": ["first", "last", "exponent", "space"],
    "formats": ["u8", "u4", "u4", "S1"],
    "offsets": [0, 6, 10, 14],
})  # fmt: skip
_ROWS_AT_ONCE = 1024  # so that the work stays in the processor's cache


def member_text(
    subgrids: Sequence[Subgrid], member: int, partons: list[int], kind: str
) -> list[Buffer]:
    """Return the pieces of one member's file, with a column for each of these PDG ids."""
    columns = [PARTONS.index(parton or 21) for parton in partons]
    parts: list[Buffer] = [f"PdfType: {kind}\nFormat: lhagrid1\n".encode()]
    for x, q, xf in subgrids:
        nodes = (_line(np.asarray(axis, float).tobytes()) for axis in (x, q))
        header = "\n".join([*nodes, " ".join(map(str, partons)), ""])
        block = xf[member].take(columns, axis=2).reshape(-1, len(columns))
        parts += [b"---\n", header.encode(), as_text(block)]
    return [*parts, b"---\n"]


@lru_cache
def _line(nodes: bytes) -> str:
    return " ".join(f"{node:.7e}" for node in np.frombuffer(nodes))


def as_text(table: Float[Array, "row column"]) -> memoryview:
    """Format a table as `% .7e` would, but on whole arrays, which is many times faster."""
    text = np.empty(table.shape, _NUMBER)
    for start in range(0, len(table), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        _format(np.asarray(table[rows], float), text[rows])
    text["space"][:, :-1], text["space"][:, -1] = b" ", b"\n"
    return text.view(np.uint8).ravel().data


def _format(values: Float[Array, "row column"], text: Array) -> None:
    size = np.abs(values)
    if not size.max() < _HUGE:
        raise StageError("A PDF that is not finite cannot be written. Leave that member out.")
    size[size < _TINY] = 0
    exponent = _DECADES.take(size.view(np.int64) >> 52)
    exponent += size * _POWERS.take(106 - exponent) >= 99_999_999.5  # or it rounds up to that
    digits = np.rint(size * _POWERS.take(106 - exponent)).astype(np.intp)
    first, (first_digits, last_digits, exponents) = digits // 10**4, _pieces()
    text["first"] = first_digits.take(first + 10**4 * (values < 0))
    text["last"] = last_digits.take(digits - 10**4 * first)
    text["exponent"] = exponents.take(exponent + 99)


@cache
def _pieces() -> tuple[Array, Array, Array]:
    """Return every text that the first three parts of _NUMBER can have."""
    digits = [f"{n:04d}" for n in range(10**4)]
    first = [f"{sign}{four[0]}.{four[1:]}" for sign in " -" for four in digits]
    exponents = [f"e{n:+03d}" for n in range(-99, 100)]
    return (
        np.array(first, "S8").view("u8"),
        np.array(digits, "S4").view("u4"),
        np.array(exponents, "S4").view("u4"),
    )
