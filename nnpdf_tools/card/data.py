"""The card's keys for the data: the datasets, the constraints and the cuts."""

import re
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from nnpdf_tools.card.values import (
    FormulaText,
    Names,
    NotNegative,
    Positive,
    Section,
    Share,
    TheoryId,
    one_of,
    refuse_repeats,
)


class DatasetInput(Section):
    """A dataset to fit, with its options."""

    dataset: str
    """The name of a dataset in `nnpdf-data`."""
    variant: Names = ()
    """A variant of the dataset, or a list of them applied in order."""
    frac: Share = 1.0
    """The fraction of the dataset's points used for training, with `diagonal_basis: false`."""
    cfac: Names = ()
    """The names of the C-factors that multiply the dataset's predictions."""
    weight: Positive = 1.0
    """A factor on the dataset's chi2 in the loss. It does not change the noise."""
    custom_group: str = "unset"
    """A label, by which `run.chi2(by="custom_group")` and validphys group the datasets."""

    @field_validator("cfac")
    @classmethod
    def _each_once(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        refuse_repeats(names)
        return names


class ConstraintInput(Section):
    """A positivity or integrability set, with the strength of its term in the loss."""

    dataset: str
    """The name of the set in `nnpdf-data`."""
    maxlambda: NotNegative
    """The set's Lagrange multiplier lambda at the last epoch."""


def _sorted_by_name(entries: tuple[Any, ...]) -> tuple[Any, ...]:
    """Sort datasets, so that nothing downstream can depend on their order in the card."""
    refuse_repeats(entry.dataset for entry in entries)
    return tuple(sorted(entries, key=lambda entry: entry.dataset))


DatasetInputs = Annotated[
    tuple[DatasetInput, ...], Field(min_length=1), AfterValidator(_sorted_by_name)
]
Constraints = Annotated[tuple[ConstraintInput, ...], AfterValidator(_sorted_by_name)]


class PositivitySets(Section):
    """The card's `positivity`: the observables that must not be negative."""

    posdatasets: Constraints = ()
    """Sets of observables that are penalised where they are negative."""


class IntegrabilitySets(Section):
    """The card's `integrability`: the PDF combinations that must vanish at small x."""

    integdatasets: Constraints = ()
    """Sets of small-x PDF values that are penalised for differing from zero."""


class TheoryInput(Section):
    """The card's `theory`: a set of FK tables and their parameters."""

    theoryid: TheoryId
    """The number of one of NNPDF's theories, or a name such as `nnlo-dis`."""
    t0theoryid: TheoryId | None = None
    """The theory of the t0 predictions, whose variations also give the theory covariance. By
    default it is the fit's."""

    @property
    def for_t0(self) -> int | str:
        """The theory that the covariance is computed with."""
        return self.theoryid if self.t0theoryid is None else self.t0theoryid


class CuttingTheory(Section):
    """A theory whose cuts a point must pass."""

    theoryid: TheoryId
    """The number or the name of the theory."""
    pdf: str | None = None
    """The PDF set of this theory's predictions, for `fromsimilarpredictions`."""
    dataset_inputs: DatasetInputs | None = None
    """The variants and C-factors of those predictions, if they are not the card's."""


class DataCuts(Section):
    """The card's `datacuts`: the kinematic cuts, and the t0 set."""

    t0pdfset: str
    """The PDF set or run whose predictions scale the multiplicative errors, or `auto` to fit
    one."""
    q2min: float = 3.49
    """The lowest Q^2 of DIS points, in GeV^2."""
    w2min: float = 12.5
    """The lowest W^2 of DIS points, in GeV^2."""
    maxTau: float = 0.08
    """The largest M^2/s of fixed-target Drell-Yan points."""
    use_cuts: Annotated[
        str, one_of("internal", "fromintersection", "fromsimilarpredictions", "fromfit")
    ] = "internal"
    """`internal` applies the cuts of the fit's theory, and `fromintersection` those of every theory
    in `cuts_intersection_spec`. `fromsimilarpredictions` also cuts the points at which two such
    theories disagree. `fromfit` keeps the points that `fit` kept."""
    cuts_intersection_spec: tuple[CuttingTheory, ...] = ()
    """Theories whose cuts a point must all pass."""
    cut_similarity_threshold: Positive | None = None
    """With `fromsimilarpredictions`, a point is kept if the two predictions differ by less than
    this many times its experimental error."""
    do_not_require_similarity_for: Names = ()
    """Datasets that keep the cuts of the fit's theory with `fromsimilarpredictions`."""
    fit: str | None = None
    """The run, or the fit of n3fit, whose points `fromfit` keeps."""

    @model_validator(mode="after")
    def _has_what_it_cuts_by(self) -> Self:
        needs = {
            "fromintersection": {"cuts_intersection_spec"},
            "fromsimilarpredictions": {"cuts_intersection_spec", "cut_similarity_threshold"},
            "fromfit": {"fit"},
        }
        for key in sorted(set().union(*needs.values())):
            if (key in needs.get(self.use_cuts, ())) != bool(getattr(self, key)):
                users = " or ".join(policy for policy in needs if key in needs[policy])
                raise ValueError(f"needs use_cuts: {users} and {key} together")
        with_sets = [bool(theory.pdf) for theory in self.cuts_intersection_spec]
        if self.compares_predictions and with_sets != [True, True]:
            raise ValueError("needs two theories in cuts_intersection_spec, each with its pdf")
        return self

    @property
    def compares_predictions(self) -> bool:
        """Whether points are cut where two theories disagree."""
        return self.use_cuts == "fromsimilarpredictions"

    @property
    def t0_is_fitted(self) -> bool:
        """Whether t0 comes from quick fits (`t0pdfset: auto`), and not from a PDF set."""
        return self.t0pdfset.lower() == "auto"


def _order(word: Any) -> Any:
    """Spell a perturbative order in our way: N2LO as NNLO, and NNNLO as N3LO."""
    if not (match := re.fullmatch(r"(?:N(\d)|(N*))LO(.?)", str(word).upper())):
        return word
    order = int(match[1] or len(match[2]))
    return f"{'N' * order if order < 3 else f'N{order}'}LO{match[3]}"


class CutRule(Section):
    """A cut: a condition that points must meet, and the datasets and theories it applies to."""

    dataset: Names = ()
    """The datasets that the rule cuts."""
    process_type: str | None = None
    """A process type whose datasets the rule cuts. `DIS_ALL` is all of DIS."""
    rule: FormulaText
    """A formula that is true for the points to keep."""
    local_variables: dict[str, FormulaText] = Field(default_factory=dict)
    """Named formulae, which the rule can use as variables."""
    reason: str = ""
    """Why the cut is made, as free text."""
    PTO: (
        Annotated[str, Field(pattern=r"^(LO|NLO|NNLO|N3LO)[-+!]?$"), BeforeValidator(_order)] | None
    ) = None
    """Cut only at this perturbative order: `NNLO`, `NNLO+` (at least), `NNLO-` (below) or `NNLO!`
    (any other)."""
    FNS: str | None = None
    """Cut only in this flavour-number scheme, such as `FONLL-C` or `ZM-VFNS`."""
    IC: bool | None = None
    """Cut only with fitted charm (true), or only with perturbative charm (false)."""

    @model_validator(mode="after")
    def _has_a_target(self) -> Self:
        if not self.dataset and self.process_type is None:
            raise ValueError("needs a dataset or a process_type to apply to")
        return self
