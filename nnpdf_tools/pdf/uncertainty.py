"""The central value and the error of any quantity, from its value for each member of a set."""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.errors import InputError

ERROR_TYPES = ("replicas", "symmhessian", "hessian")


class Uncertainty(NamedTuple):
    """A central value, and its errors at one standard deviation."""

    central: Array
    plus: Array
    minus: Array
    symmetric: Array


@dataclass(frozen=True)
class ErrorType:
    """How a set's members give an error. Member 0 is the central one, even among replicas.

    A set such as "hessian+as" ends with members that vary other parameters than the PDFs.
    `variations` has an entry for each parameter, which says of each of its members whether the
    shift counts in both directions.
    """

    name: str = "replicas"
    confidence: float | None = None  # in percent, where a Hessian set's is not one sigma
    variations: tuple[tuple[bool, ...], ...] = ()

    @classmethod
    def of_set(cls, name: str, header: Mapping[str, Any], members: int) -> "ErrorType":
        """Read a header's ErrorType, for a set of which this many members are at hand."""
        kind, *parameters = str(header.get("ErrorType", "replicas")).lower().split("+")
        if kind not in ERROR_TYPES:
            raise ValueError(f"for an error, ErrorType must be {' or '.join(ERROR_TYPES)}")
        level = header.get("ErrorConfLevel") if kind != "replicas" else None
        if level is not None and not 0 < float(level) < 100:
            raise ValueError("ErrorConfLevel must be a percentage")
        errors = cls(kind, level and float(level), tuple(map(_variation, parameters)))
        of_pdf = members - sum(map(len, errors.variations))
        is_whole = members == int(header.get("NumMembers", members))
        if of_pdf < 2 or not (is_whole or (kind == "replicas" and not parameters and members > 2)):
            raise InputError(f"{name} has too few members for an error band. Choose another set.")
        if kind == "hessian" and of_pdf % 2 == 0:
            raise ValueError("the members of a hessian set must come in pairs")
        return errors

    def of_pdf(self, values: Float[Array, "member ..."]) -> Float[Array, "member ..."]:
        """Leave out the members that vary other parameters."""
        return values[: len(values) - sum(map(len, self.variations))]

    def pdf_uncertainty(self, values: Float[Array, "member ..."]) -> Uncertainty:
        """Return the error from the PDFs alone (arXiv:1106.5788, section 2). With d = f_k - f_0:

        replicas      the mean and the standard deviation
        symmhessian   sqrt(sum d^2)
        hessian       sqrt(sum max(+-d_up, +-d_down, 0)^2), and sqrt(sum (d_up - d_down)^2) / 2
        """
        values = self.of_pdf(values)
        if self.name == "replicas":
            error = values[1:].std(axis=0, ddof=int(len(values) > 2))
            return Uncertainty(values[1:].mean(axis=0), error, error, error)
        d = (values[1:] - values[0]) / self._sigmas
        up, down = (d, -d) if self.name == "symmhessian" else (d[0::2], d[1::2])
        shifts = np.maximum(up, down).clip(min=0), np.minimum(up, down).clip(max=0), (up - down) / 2
        return Uncertainty(values[0], *(np.sqrt(np.sum(shift**2, axis=0)) for shift in shifts))

    def uncertainty(self, values: Float[Array, "member ..."]) -> Uncertainty:
        """Return the PDF error, with the envelope of each other parameter added in quadrature."""
        error, first = self.pdf_uncertainty(values), len(self.of_pdf(values))
        for both_ways in self.variations:
            d = (values[first : first + len(both_ways)] - error.central) / self._sigmas
            d, first = np.concatenate([d, -d[list(both_ways)]]), first + len(both_ways)
            plus = np.hypot(error.plus, d.max(axis=0).clip(min=0))
            minus = np.hypot(error.minus, d.min(axis=0).clip(max=0))
            error = Uncertainty(error.central, plus, minus, (plus + minus) / 2)
        return error

    @property
    def _sigmas(self) -> float:
        return NormalDist().inv_cdf(0.5 + self.confidence / 200) if self.confidence else 1.0

    def band(self, values: Float[Array, "member ..."]) -> Float[Array, "3 ..."]:
        """Return the lower limit, the central value and the upper limit of the PDFs' 68% band."""
        if self.name == "replicas":
            return band_of_replicas(self.of_pdf(values)[1:])
        central, plus, minus, _ = self.pdf_uncertainty(values)
        return np.stack([central - minus, central, central + plus])

    def error_of_central(self, values: Float[Array, "member ..."]) -> Array:
        """Return the sampling error of the mean of replicas. A Hessian set has none."""
        error, replicas = self.pdf_uncertainty(values).symmetric, len(self.of_pdf(values)) - 1
        return np.asarray(error / np.sqrt(max(replicas, 1)) * (self.name == "replicas"))

    def member_kinds(self, members: int) -> list[str]:
        """Return LHAPDF's PdfType for each member of a set."""
        others = sum(map(len, self.variations))
        kind = "replica" if self.name == "replicas" else "error"
        return ["central", *[kind] * (members - 1 - others), *["central"] * others]


def _variation(parameter: str) -> tuple[bool, ...]:
    """Read a part such as "as" or "$mc*#mb": a name has two members, and one after # or $."""
    return tuple(
        both_ways
        for name in parameter.split("*")
        for both_ways in {"#": [False], "$": [True]}.get(name[:1], [False, False])
    )


def band_of_replicas(replicas: Float[Array, "replica ..."]) -> Float[Array, "3 ..."]:
    """Return the 16% quantile, the mean and the 84% quantile: the central 68% band."""
    low, high = np.quantile(replicas, [0.16, 0.84], axis=0)
    return np.stack([low, replicas.mean(axis=0), high])


def with_mean(replicas: Float[Array, "replica ..."]) -> Float[Array, "member ..."]:
    """Return replicas as the members of a set, with their mean first."""
    return np.concatenate([replicas.mean(axis=0, keepdims=True), replicas])
