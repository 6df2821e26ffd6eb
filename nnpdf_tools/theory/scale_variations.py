"""The covariance of missing higher orders, from shifts under scale variations (arXiv:1906.10698).

A variation is written as two signs, for mu_F and mu_R: + doubles a scale, and - halves it.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from nnpdf_tools.arrays import Array, Float, Shaped
from nnpdf_tools.card.schema import TheoryCovariance
from nnpdf_tools.errors import InputError

# The variations that count within a process, and the factor of each outer product; then the
# terms between processes, where mu_R is not correlated, as sums of shifts and their factors.
_PRESCRIPTIONS: dict[str, tuple[str, float, dict[str, float]]] = {
    "3 point": ("++ --", 1 / 2, {"++ --": 1 / 4}),
    "3r point": ("0+ 0-", 1 / 2, {"0+ 0-": 1 / 4}),
    "3f point": ("+0 -0", 1 / 2, {"+0": 1 / 2, "-0": 1 / 2}),
    "5 point": ("+0 -0 0+ 0-", 1 / 2, {"+0": 1 / 2, "-0": 1 / 2, "0+ 0-": 1 / 4}),
    "5bar point": ("++ +- -+ --", 1 / 2, {"++ +-": 1 / 4, "-- -+": 1 / 4}),
    "7 point": (
        "+0 -0 0+ 0- ++ --", 1 / 3, {"+0": 1 / 3, "-0": 1 / 3, "0+ 0-": 1 / 6, "++ --": 1 / 6}
    ),
    "9 point": (
        "+0 -0 0+ 0- ++ +- -+ --", 1 / 4, {"+0 ++ +-": 1 / 12, "-0 -- -+": 1 / 12, "0+ 0-": 1 / 8}
    ),
}  # fmt: skip
_SIGNS = {0.5: "-", 1.0: "0", 2.0: "+"}
_OF_NNPDF40 = dict(zip((f + r for f in "-0+" for r in "-0+"), range(704, 713), strict=True))
_KNOWN: dict[int | str, dict[str, int]] = {
    708: _OF_NNPDF40,
    40000000: _OF_NNPDF40,
    41000000: dict(
        zip(("0-", "-0", "--", "0+", "+0", "++"), range(41000010, 41000016), strict=True)
    ),
}


def varied_theories(config: TheoryCovariance, central: int | str) -> dict[str, int | str]:
    """Return the theory of each variation that the prescriptions need."""
    listed = {_SIGNS[v.xif] + _SIGNS[v.xir]: v.theoryid for v in config.varied_theories}
    known = _KNOWN.get(central, {}) | listed
    needed = {v for name in config.point_prescriptions for v in _PRESCRIPTIONS[name][0].split()}
    if missing := sorted(needed - known.keys()):
        factors = {sign: f"{factor:g}" for factor, sign in _SIGNS.items()}
        raise InputError(
            f"theory {central} has no known variation with (xif, xir) = "
            f"{', '.join(f'({factors[f]}, {factors[r]})' for f, r in map(tuple, missing))}. "
            "List them in theorycovmatconfig.varied_theories."
        )
    return {variation: known[variation] for variation in sorted(needed)}


def scale_covariance(
    prescriptions: Sequence[str],
    shifts: Mapping[str, Float[Array, "point"]],
    process: Shaped[Array, "point"],
) -> Float[Array, "point point"]:
    """Return the sum of the prescriptions' matrices."""

    def products(terms: Mapping[str, float]) -> Float[Array, "point point"]:
        vectors = np.array([sum(shifts[v] for v in summed.split()) for summed in terms])
        return np.asarray(vectors.T * list(terms.values()) @ vectors)

    total, same = np.zeros((len(process),) * 2), process[:, None] == process
    for within, factor, between in map(_PRESCRIPTIONS.__getitem__, prescriptions):
        total += np.where(same, products(dict.fromkeys(within.split(), factor)), products(between))
    return total
