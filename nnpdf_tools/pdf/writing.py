"""Write a set in LHAPDF's lhagrid1 format (arXiv:1412.7420)."""

from collections.abc import Sequence

import numpy as np

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.errors import StageError
from nnpdf_tools.pdf.bases import PARTONS
from nnpdf_tools.pdf.subgrid import Subgrid

_TINY, _HUGE = 1e-90, 1e90  # within these, an exponent has two digits
_POWERS = 10.0 ** np.arange(-99, 107)
_FIRST_DIGITS = np.array([f"{n / 1000:.3f}" for n in range(10**4)], "S")
_LAST_DIGITS = np.array([f"{n:04d}" for n in range(10**4)], "S")
_EXPONENTS = np.array([f"e{n:+03d}" for n in range(-99, 100)], "S")


def member_text(subgrids: Sequence[Subgrid], member: int, partons: list[int], kind: str) -> bytes:
    """Return the content of one member's file, with a column for each of these PDG ids."""
    columns = [PARTONS.index(parton or 21) for parton in partons]
    parts = [f"PdfType: {kind}\nFormat: lhagrid1\n".encode()]
    for x, q, xf in subgrids:
        nodes = (" ".join(f"{v:.7e}" for v in axis) for axis in (x, q))
        header = "\n".join([*nodes, " ".join(map(str, partons)), ""])
        block = xf[member][:, :, columns].reshape(-1, len(columns))
        parts.append(header.encode() + as_text(block.astype(float)))
    return b"---\n".join([*parts, b""])


def as_text(table: Float[Array, "row column"]) -> bytes:
    """Format a table as `% .7e` would, but on whole arrays, which is several times faster."""
    size = np.where(np.abs(table) < _TINY, 0, np.abs(table))
    if not (size < _HUGE).all():
        raise StageError("A PDF that is not finite cannot be written. Leave that member out.")
    exponent = np.floor(np.log10(size, where=size > 0, out=np.zeros(size.shape))).astype(int)
    exponent += size * _POWERS[106 - exponent] >= 99_999_999.5  # it rounds up to a power of ten
    first, rest = np.divmod(np.rint(size * _POWERS[106 - exponent]).astype(int), 10**4)
    text = np.empty(table.shape, "S1, S5, S4, S4, S1")
    text["f0"], text["f1"] = np.where(table < 0, b"-", b" "), _FIRST_DIGITS[first]
    text["f2"], text["f3"] = _LAST_DIGITS[rest], _EXPONENTS[exponent + 99]
    text["f4"] = [b" "] * (table.shape[1] - 1) + [b"\n"]
    return text.tobytes()
