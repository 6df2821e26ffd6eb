"""The keys of the card, with their defaults and their limits. Nearly all are n3fit's."""

from collections.abc import Callable, Collection
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PrivateAttr,
    field_validator,
    model_validator,
)

from nnpdf_tools.card.fitting import Fitting
from nnpdf_tools.card.parameters import REQUIRED, Parameters
from nnpdf_tools.card.scan import Folds, SearchSpace, TrialSpecs
from nnpdf_tools.card.values import (
    FormulaText,
    Fraction,
    Names,
    Positive,
    Section,
    Seed,
    TheoryId,
    Whole,
    listed,
    one_of,
    refuse_repeats,
)

MAX_REPLICAS = 9999  # LHAPDF numbers its members with four digits

_PRESCRIPTIONS = ("3", "3r", "3f", "5", "5bar", "7", "9")
_CAPITALS = BeforeValidator(lambda word: word.upper() if isinstance(word, str) else word)


class DatasetInput(Section):
    """A dataset to fit, with its options."""

    dataset: str
    """The name of a dataset in `nnpdf-data`."""
    variant: Names = ()
    """A variant of the dataset, or a list of them applied in order."""
    frac: Fraction = 1.0
    """The fraction of the dataset's points used for training, with `diagonal_basis: false`."""
    cfac: Names = ()
    """The names of the C-factors that multiply the dataset's predictions."""
    weight: Positive = 1.0
    """A factor on the dataset's chi2 in the loss. It does not change the noise."""

    @field_validator("cfac")
    @classmethod
    def _each_once(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        refuse_repeats(names)
        return names


class ConstraintInput(Section):
    """A positivity or integrability set, with the strength of its term in the loss."""

    dataset: str
    """The name of the set in `nnpdf-data`."""
    maxlambda: Positive
    """The set's Lagrange multiplier lambda at the last epoch."""


def _sorted_by_name(entries: tuple[Any, ...]) -> tuple[Any, ...]:
    """Sort datasets, so that nothing downstream can depend on their order in the card."""
    refuse_repeats(entry.dataset for entry in entries)
    return tuple(sorted(entries, key=lambda entry: entry.dataset))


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
    """A reference to a theory: a set of FK tables and their parameters."""

    theoryid: TheoryId
    """The number of one of NNPDF's theories, or a name such as `nnlo-dis`."""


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
    use_cuts: Annotated[str, one_of("internal", "fromintersection")] = "internal"
    """`internal` applies the cuts of the fit's theory, and `fromintersection` those of every theory
    in `cuts_intersection_spec`."""
    cuts_intersection_spec: tuple[TheoryInput, ...] = ()
    """Theories whose cuts a point must all pass."""

    @model_validator(mode="after")
    def _intersects_something(self) -> Self:
        if (self.use_cuts == "fromintersection") != bool(self.cuts_intersection_spec):
            raise ValueError("needs use_cuts: fromintersection and cuts_intersection_spec together")
        return self

    @property
    def t0_is_fitted(self) -> bool:
        """Whether t0 comes from quick fits (`t0pdfset: auto`), and not from a PDF set."""
        return self.t0pdfset.lower() == "auto"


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
    PTO: Annotated[str, Field(pattern=r"^(LO|NLO|NNLO|N3LO)[-+!]?$"), _CAPITALS] | None = None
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


class VariedTheory(TheoryInput):
    """A theory with varied factorisation and renormalisation scales."""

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


class TheoryCovariance(Section):
    """The card's `theorycovmatconfig`: theory errors, from scale variations or from a file."""

    point_prescriptions: Annotated[
        tuple[Annotated[str, one_of(*(f"{n} point" for n in _PRESCRIPTIONS))], ...], listed
    ] = ()
    """The prescriptions for varying the scales. Their covariance matrices are summed."""
    pdf: str | None = None
    """The PDF set with which the predictions at varied scales are computed, or `auto` to fit
    one."""
    varied_theories: tuple[VariedTheory, ...] = ()
    """The theories with varied scales: by default those that validphys has for the fit's theory,
    or for a theory that was built here its own, which are built if they are missing.
    Shifts are taken from the one with `xif` and `xir` 1: by default the centre of NNPDF's family,
    and else the fit's theory."""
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

    @model_validator(mode="after")
    def _has_a_source(self) -> Self:
        refuse_repeats(self.point_prescriptions)
        refuse_repeats(f"xif {v.xif} with xir {v.xir}" for v in self.varied_theories)
        if not self.point_prescriptions and self.user_covmat_path is None:
            raise ValueError("needs point_prescriptions or a user_covmat_path")
        if self.point_prescriptions and self.pdf is None:
            raise ValueError("needs the pdf with which to compute the shifts")
        if self.varied_theories and not self.point_prescriptions:
            raise ValueError("has varied_theories but no point_prescriptions; add or remove one")
        if self.mult_factor != 1 and self.user_covmat_path is None:
            raise ValueError("has a mult_factor, which scales only a user_covmat_path; remove it")
        return self


class ClosureTest(Section):
    """The card's `closuretest`: replace the data by the predictions of a known PDF."""

    fakedata: bool = True
    """Replace the data by the predictions of `fakepdf`. With false, the real data are fitted."""
    fakepdf: str
    """The PDF that is taken as the truth (the underlying law): an LHAPDF set or a finished run."""
    fakenoise: bool = False
    """Add noise to the predictions of `fakepdf`, as a measurement would."""
    filterseed: Seed = 0
    """The seed of the noise of `fakenoise`."""
    faketheoryid: TheoryId | None = None
    """The theory in which the fake data are predicted, if it is not the fit's."""
    out_of_sample: Names = ()
    """Datasets of the card that are predicted but not fitted."""


class FutureTest(Section):
    """The card's `futuretest`: the newer data, which a fit to the older ones must predict."""

    future: Annotated[Names, Field(min_length=1)]
    """Datasets of the card that are predicted but not fitted."""


# These keys may stand in a section as well as at the top of the card.
ALSO_AT_THE_TOP = {
    "sampling": ("separate_multiplicative", "use_t0_sampling", "resample_negative_pseudodata"),
    "datacuts": ("norm_threshold", "use_t0_sampling"),
}
_WITHOUT_EFFECT_ON_REPLICAS = (
    "description", "replicas", "debug", "maxcores", "parallel_models", "tensorboard", "save",
    "hyperscan_config", "kfold",
)  # fmt: skip


class Card(Section):
    """A whole runcard, validated, with every default filled in."""

    description: str = ""
    """Free text, which goes into the LHAPDF set and the report."""
    replicas: Annotated[Whole, Field(ge=1, le=MAX_REPLICAS)] = 100
    """The number of replicas to fit."""
    dataset_inputs: Annotated[
        tuple[DatasetInput, ...], Field(min_length=1), AfterValidator(_sorted_by_name)
    ]
    """The datasets to fit. Their order does not matter."""
    datacuts: DataCuts
    """The kinematic cuts, and the t0 set."""
    drop_internal_rules: Names = ()
    """Datasets whose own standard cuts are dropped. The cuts on their process type stay."""
    added_filter_rules: tuple[CutRule, ...] = ()
    """Cuts to apply besides the standard ones."""
    norm_threshold: Annotated[float, Field(ge=1e-6)] | None = None
    """Regularise the covariance: for a value k, eigenvalues of the correlation matrix below 1/k^2
    are raised to that."""
    theory: TheoryInput
    """The theory whose FK tables give the predictions."""
    theorycovmatconfig: TheoryCovariance | None = None
    """Theory errors, from scale variations or from a file."""
    closuretest: ClosureTest | None = None
    """Fit the predictions of a known PDF in place of the data."""
    genrep: bool = True
    """Add noise to the data of each replica."""
    use_t0_sampling: bool = True
    """Draw the noise from the t0 covariance, not the experimental one."""
    separate_multiplicative: bool = False
    """Draw the noise of multiplicative errors as factors on the data, not as shifts."""
    resample_negative_pseudodata: bool = False
    """Redraw a replica's noise, up to 1000 times, until no positive value has turned negative.
    Asymmetries are exempt. This biases the mean."""
    mcseed: Seed | None = None
    """The seed of the replicas' noise. `genrep` needs it."""
    trvlseed: Seed
    """The seed of the split into training and validation."""
    nnseed: Seed
    """The seed of the initial weights and preprocessing exponents."""
    diagonal_basis: bool = True
    """Split into training and validation by eigenmodes of the correlation matrix, not by points."""
    diagonal_frac: Fraction = 0.75
    """The fraction of the eigenmodes used for training, with `diagonal_basis: true`."""
    same_trvl_per_replica: bool = False
    """Give every replica the same split into training and validation."""
    parameters: Parameters = Field(default_factory=Parameters)
    """The network, the optimiser and the stopping."""
    fitting: Fitting
    """The flavours that are fitted, their preprocessing, and the sum rules."""
    positivity: PositivitySets = Field(default_factory=PositivitySets)
    """The positivity constraints."""
    integrability: IntegrabilitySets = Field(default_factory=IntegrabilitySets)
    """The integrability constraints."""
    double_precision: bool = False
    """Train in double precision."""
    exact_hadronic: bool = False
    """Take every step with the exact tables, hadronic or not. By default most steps follow an
    approximation, and only what is kept is computed exactly."""
    load: str | None = None
    """The file of a replica, whose weights and exponents every replica starts from."""
    load_weights_from_fit: str | None = None
    """A run to start from: replica r takes the weights of its r-th chosen replica, going round
    again when they run out."""
    trial_specs: TrialSpecs | None = None
    """Take `parameters` from the best trials of a hyperparameter scan."""
    hyperscan_config: SearchSpace | None = None
    """The hyperparameters that `nnpdf hyperscan` varies. The rest stay as they are in
    `parameters`."""
    kfold: Folds | None = None
    """The folds of `nnpdf hyperscan`, and how a trial is scored on them."""
    futuretest: FutureTest | None = None
    """The data that `nnpdf futuretest` predicts."""
    debug: bool = False
    """A key of n3fit, with no effect: every fit is reproducible."""
    maxcores: Whole | None = None
    """A key of n3fit, with no effect: each MPI rank uses one core."""
    parallel_models: bool | None = None
    """A key of n3fit, with no effect: replicas are always trained in stacks."""
    tensorboard: dict[str, Any] | None = None
    """A key of n3fit, with no effect: a replica's file has its training history."""
    save: str | bool | None = None
    """A key of n3fit, with no effect: a replica's file always has its weights."""

    _in_sampling: tuple[str, ...] = PrivateAttr(())

    @model_validator(mode="wrap")
    @classmethod
    def _remember_sampling(cls, given: Any, validate: Callable[[Any], Self]) -> Self:
        card = validate(given)
        if isinstance(given, dict) and isinstance(given.get("sampling"), dict):
            card._in_sampling = tuple(given["sampling"])
        return card

    @model_validator(mode="before")
    @classmethod
    def _lift_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        card = dict(given)
        for name, keys in ALSO_AT_THE_TOP.items():
            if isinstance(section := card.get(name), dict):
                refuse_repeats([*card, *(key for key in keys if key in section)])
                card |= {key: section[key] for key in keys if key in section}
                card[name] = {key: value for key, value in section.items() if key not in keys}
        return {key: value for key, value in card.items() if key != "sampling" or value}

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.genrep and self.mcseed is None:
            raise ValueError("needs an mcseed, or genrep: false")
        if self.load and self.load_weights_from_fit:
            raise ValueError("has both load and load_weights_from_fit; keep one")
        if self.trial_specs is None:
            if missing := [key for key in REQUIRED if key not in self.parameters.model_fields_set]:
                raise ValueError(f"needs {', '.join(f'parameters.{key}' for key in missing)}")
            self.fitting.check(self.parameters)
        for key, names in self._left_out().items():
            if unknown := [name for name in names if name not in self.dataset_names]:
                raise ValueError(f"has {', '.join(unknown)} in {key}; add it to dataset_inputs")
            if set(names) == set(self.dataset_names):
                raise ValueError(f"has every dataset in {key}, and none left to fit; remove some")
        return self

    def _left_out(self) -> dict[str, tuple[str, ...]]:
        return {
            "closuretest.out_of_sample": self.closure.out_of_sample if self.closure else (),
            "futuretest.future": self.futuretest.future if self.futuretest else (),
        }

    @property
    def set_in_sampling(self) -> list[str]:
        """The keys of the section `sampling` whose values are not the defaults."""
        return [k for k in self._in_sampling if getattr(self, k) != Card.model_fields[k].default]

    @property
    def dataset_names(self) -> list[str]:
        """The names in `dataset_inputs`, sorted, whether fitted or held out."""
        return [entry.dataset for entry in self.dataset_inputs]

    @property
    def constraints(self) -> tuple[ConstraintInput, ...]:
        """The positivity sets, then the integrability sets."""
        return self.positivity.posdatasets + self.integrability.integdatasets

    @property
    def closure(self) -> ClosureTest | None:
        """The closure test, if it replaces the data."""
        return self.closuretest if self.closuretest and self.closuretest.fakedata else None

    @property
    def held_out(self) -> set[str]:
        """The datasets that are predicted but not fitted."""
        return {name for names in self._left_out().values() for name in names}

    @property
    def fitted(self) -> set[str]:
        """The names of the datasets that are not held out."""
        return set(self.dataset_names) - self.held_out

    @property
    def theory_errors_in_loss(self) -> bool:
        """Whether the loss includes a theory covariance."""
        return bool(self.theorycovmatconfig and self.theorycovmatconfig.use_thcovmat_in_fitting)

    @property
    def theory_errors_in_noise(self) -> bool:
        """Whether the replicas' noise includes a theory covariance."""
        return bool(self.theorycovmatconfig and self.theorycovmatconfig.use_thcovmat_in_sampling)

    def differences(self, other: "Card", also: Collection[str] = ()) -> list[str]:
        """Return the keys that would make the other card's replicas differ from this one's."""
        harmless: dict[str, Any] = {k: True for k in _WITHOUT_EFFECT_ON_REPLICAS if k not in also}
        harmless |= {"added_filter_rules": {"__all__": {"reason"}}, "fitting": {"savepseudodata"}}
        return _differing_keys(
            self.model_dump(exclude=harmless), other.model_dump(exclude=harmless)
        )


def _differing_keys(ours: dict[str, Any], theirs: dict[str, Any]) -> list[str]:
    keys = []
    for key, value in ours.items():
        if isinstance(value, dict) and isinstance(theirs[key], dict) and key != "override":
            keys += [f"{key}.{inner}" for inner in _differing_keys(value, theirs[key])]
        elif value != theirs[key]:
            keys.append(key)
    return keys
