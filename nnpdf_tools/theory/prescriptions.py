"""The theory covariance, as outer products of the shifts of the predictions in varied theories.

A scale variation is written as two signs, for mu_F and mu_R: + doubles a scale, and - halves it
(arXiv:1906.10698). The others are of alpha_s (arXiv:2506.13871), and of what is not known at N3LO
(arXiv:2402.18635).
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from nnpdf_tools.arrays import Array, Float, Shaped

CENTRE = "00"
CENTRE_OF_INCOMPLETE = "incomplete"
# The numbers of approximations of each splitting function. They vary one function at a time.
_SPLITTING_FUNCTIONS = {"ad": (19, 21, 15, 6), "fhmruvv": (2,) * 7}
# Each prescription lists the variations that count within a process, the factor of their outer
# products, and the terms between processes, where mu_R is not correlated.
_OF_SCALES: dict[str, tuple[str, float, dict[str, float]]] = {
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


class Prescription(NamedTuple):
    """The terms of a covariance. Each is a sum of shifts, with the factor of its outer product."""

    centre: str  # the variation that shifts are taken from
    within: dict[str, float]  # for two points of one process
    between: dict[str, float]

    @classmethod
    def named(cls, name: str) -> "Prescription":
        """Return one of the card's `point_prescriptions`, other than the power corrections."""
        if name in _OF_SCALES:
            variations, factor, between = _OF_SCALES[name]
            return cls(CENTRE, dict.fromkeys(variations.split(), factor), between)
        match name.split():
            case ["alphas", centre, *varied]:
                terms = {f"alphas{int(value)}": 1 / 2 for value in varied}
                return cls(f"alphas{int(centre)}", terms, terms)
            case [kind, "ihou"] if kind in _SPLITTING_FUNCTIONS:
                factors = [1 / size for size in _SPLITTING_FUNCTIONS[kind] for _ in range(size)]
                terms = {f"{kind}{number}": factor for number, factor in enumerate(factors)}
                return cls(CENTRE_OF_INCOMPLETE, terms, terms)
            case [kind, "ihou"] | ["3pt", kind]:
                pair = f"{kind}0", f"{kind}1"
                return cls(
                    CENTRE_OF_INCOMPLETE, dict.fromkeys(pair, 1 / 2), {" ".join(pair): 1 / 4}
                )
        raise AssertionError(f"the card allows an unknown prescription, {name}")


def prescribed_covariance(
    names: Sequence[str],
    predicted: Mapping[str, Float[Array, "point"]],
    process: Shaped[Array, "point"],
) -> Float[Array, "point point"]:
    """Return the sum of these prescriptions' matrices, given the predictions of each variation."""

    def products(terms: Mapping[str, float], centre: str) -> Float[Array, "point point"]:
        sums = [sum(predicted[v] - predicted[centre] for v in term.split()) for term in terms]
        return np.asarray(np.transpose(sums) * list(terms.values()) @ np.array(sums))

    total, same = np.zeros((len(process),) * 2), process[:, None] == process
    for centre, within, between in map(Prescription.named, names):
        total += np.where(same, products(within, centre), products(between, centre))
    return total
