"""The card's `theorycovmatconfig`: the errors of the theory."""

from itertools import pairwise
from typing import Annotated, Self

from pydantic import Field, field_validator, model_validator

from nnpdf_tools.card.values import (
    Names,
    Positive,
    Section,
    TheoryId,
    listed,
    one_of,
    refuse_repeats,
)

SCALE_PRESCRIPTIONS = tuple(f"{n} point" for n in ("3", "3r", "3f", "5", "5bar", "7", "9"))
POWER_CORRECTIONS = "power corrections"
PRESCRIPTIONS = (
    *SCALE_PRESCRIPTIONS, "3pt missing", "3pt hadronic", "dis ihou", "ad ihou", "fhmruvv ihou",
    "alphas 0117 0119 0115", "alphas 0118 0120 0116", "alphas 0119 0121 0117",
    "alphas 0119 0122 0116", "alphas 0119 0123 0115", "alphas 0120 0122 0118",
    "alphas 0121 0123 0119", POWER_CORRECTIONS,
)  # fmt: skip
_Process = Annotated[str, one_of("DIS NC", "DIS CC", "JETS", "DIJET")]


class VariedTheory(Section):
    """A theory with varied factorisation and renormalisation scales."""

    theoryid: TheoryId
    """The number or the name of the theory."""
    xif: float
    """The factor on this theory's factorisation scale: 0.5, 1 or 2."""
    xir: float
    """The factor on this theory's renormalisation scale: 0.5, 1 or 2."""

    @field_validator("xif", "xir")
    @classmethod
    def _by_a_factor_of_two(cls, factor: float) -> float:
        if factor not in (0.5, 1, 2):
            raise ValueError("must be 0.5, 1 or 2")
        return factor


class Polyline(Section):
    """The prior of a power correction: linear between its nodes, and zero outside them."""

    nodes: tuple[float, ...] = Field(min_length=2, max_length=100)
    """The nodes, in x or in rapidity, in rising order."""
    yshift: tuple[float, ...]
    """The error of the correction at each node: in GeV^2 for DIS, and in GeV for jets."""

    @model_validator(mode="after")
    def _one_for_each_node(self) -> Self:
        if len(self.yshift) != len(self.nodes):
            raise ValueError("needs one yshift for each of its nodes")
        if any(low >= high for low, high in pairwise(self.nodes)):
            raise ValueError("needs its nodes in rising order")
        return self


class PowerCorrections(Section):
    """The priors of the power corrections, for each kind of observable."""

    f2p: Polyline | None = None
    """For neutral-current DIS on the proton, in x."""
    f2d: Polyline | None = None
    """For neutral-current DIS on the deuteron, in x."""
    dis_cc: Polyline | None = None
    """For charged-current DIS, in x."""
    Hj: Polyline | None = None
    """For single jets, in the rapidity."""
    H2j_ystar: Polyline | None = None
    """For dijets, in y*."""
    H2j_yb: Polyline | None = None
    """For dijets, in y_b. With it, their correction is a function of both y* and y_b."""
    H2j_ymax: Polyline | None = None
    """For dijets that are binned in y_max, if there is no `H2j_yb`."""


class TheoryCovariance(Section):
    """The card's `theorycovmatconfig`: theory errors, from varied theories or from a file."""

    point_prescriptions: Annotated[tuple[Annotated[str, one_of(*PRESCRIPTIONS)], ...], listed] = ()
    """What is varied, and how. The covariance matrices of these prescriptions are summed."""
    pdf: str | None = None
    """The PDF set with which the shifts of the predictions are computed, or `auto` to fit one."""
    varied_theories: tuple[VariedTheory, ...] = ()
    """The theories with varied scales: by default those that validphys has for the fit's theory,
    or for a theory that was built here its own, which are built if they are missing.
    Shifts are taken from the one with `xif` and `xir` 1: by default the centre of NNPDF's family,
    and else the fit's theory."""
    pc_parameters: PowerCorrections | None = None
    """The priors of the prescription `power corrections`."""
    pc_included_procs: Annotated[tuple[_Process, ...], listed] = ()
    """The processes that have power corrections."""
    pc_excluded_datasets: Names = ()
    """Datasets of those processes that have none."""
    user_covmat_path: str | None = None
    """A CSV file with a matrix to add to the theory covariance."""
    mult_factor: Positive = 1.0
    """A factor on the matrix of `user_covmat_path`."""
    use_thcovmat_in_fitting: bool = True
    """Include the theory covariance in the loss."""
    use_thcovmat_in_sampling: bool = True
    """Include the theory covariance in the noise of the replicas."""

    @property
    def pdf_is_fitted(self) -> bool:
        """Whether the shifts are computed with a quick fit (`pdf: auto`), and not with a set."""
        return str(self.pdf).lower() == "auto"

    @property
    def scale_prescriptions(self) -> list[str]:
        """The prescriptions that vary the scales of all the data."""
        return [name for name in self.point_prescriptions if name in SCALE_PRESCRIPTIONS]

    @property
    def has_power_corrections(self) -> bool:
        """Whether power corrections are among the prescriptions."""
        return POWER_CORRECTIONS in self.point_prescriptions

    @model_validator(mode="after")
    def _has_a_source(self) -> Self:
        refuse_repeats(self.point_prescriptions)
        refuse_repeats(f"xif {v.xif} with xir {v.xir}" for v in self.varied_theories)
        if not self.point_prescriptions and self.user_covmat_path is None:
            raise ValueError("needs point_prescriptions or a user_covmat_path")
        if self.point_prescriptions and self.pdf is None:
            raise ValueError("needs the pdf with which to compute the shifts")
        if self.varied_theories and not self.scale_prescriptions:
            raise ValueError("has varied_theories but no point_prescriptions for scales; add one")
        if self.has_power_corrections and not (self.pc_parameters and self.pc_included_procs):
            raise ValueError("needs pc_parameters and pc_included_procs for power corrections")
        if self.mult_factor != 1 and self.user_covmat_path is None:
            raise ValueError("has a mult_factor, but not the user_covmat_path that it scales")
        return self
