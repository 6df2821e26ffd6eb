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
    dataset: str
    """A name in `nnpdf-data`."""
    variant: Names = ()
    """A variant, or a list of them applied in order."""
    frac: Fraction = 1.0
    """The share of points that train, with `diagonal_basis: false`."""
    cfac: Names = ()
    """C-factors."""
    weight: Positive = 1.0
    """A factor on the dataset's chi2 in the loss. It does not change the noise."""

    @field_validator("cfac")
    @classmethod
    def _each_once(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        refuse_repeats(names)
        return names


class ConstraintInput(Section):
    dataset: str
    """A name in `nnpdf-data`."""
    maxlambda: Positive
    """The multiplier at the last epoch."""


def _sorted_by_name(entries: tuple[Any, ...]) -> tuple[Any, ...]:
    """Sort datasets, so that nothing downstream can depend on their order in the card."""
    refuse_repeats(entry.dataset for entry in entries)
    return tuple(sorted(entries, key=lambda entry: entry.dataset))


Constraints = Annotated[tuple[ConstraintInput, ...], AfterValidator(_sorted_by_name)]


class PositivitySets(Section):
    posdatasets: Constraints = ()


class IntegrabilitySets(Section):
    integdatasets: Constraints = ()


class TheoryInput(Section):
    theoryid: TheoryId
    """The number of one of NNPDF's theories, or a name such as `nnlo-dis`."""


class DataCuts(Section):
    t0pdfset: str
    """The PDF set or run that scales the multiplicative errors, or `auto` to fit one."""
    q2min: float = 3.49
    """The lowest Q^2 of DIS points, in GeV^2."""
    w2min: float = 12.5
    """The lowest W^2 of DIS points, in GeV^2."""
    maxTau: float = 0.08
    """The largest M^2/s of fixed-target Drell-Yan points."""
    use_cuts: Annotated[str, one_of("internal", "fromintersection")] = "internal"
    """`fromintersection` keeps the points that pass in each of several theories."""
    cuts_intersection_spec: tuple[TheoryInput, ...] = ()
    """Those theories."""

    @model_validator(mode="after")
    def _intersects_something(self) -> Self:
        if (self.use_cuts == "fromintersection") != bool(self.cuts_intersection_spec):
            raise ValueError("needs use_cuts: fromintersection and cuts_intersection_spec together")
        return self

    @property
    def t0_is_fitted(self) -> bool:
        return self.t0pdfset.lower() == "auto"


class CutRule(Section):
    dataset: Names = ()
    """The datasets that it cuts."""
    process_type: str | None = None
    """Or the process type that it cuts. `DIS_ALL` is all of DIS."""
    rule: FormulaText
    """A formula that is true for the points to keep."""
    local_variables: dict[str, FormulaText] = Field(default_factory=dict)
    """Names for formulae, which the rule can use."""
    reason: str = ""
    """A remark."""
    PTO: Annotated[str, Field(pattern=r"^(LO|NLO|NNLO|N3LO)[-+!]?$"), _CAPITALS] | None = None
    """Only at this order: `NNLO`, `NNLO+` (at least), `NNLO-` (below) or `NNLO!` (other)."""
    FNS: str | None = None
    """Only in this flavour-number scheme, such as `FONLL-C` or `ZM-VFNS`."""
    IC: bool | None = None
    """Only with fitted charm, or only without."""

    @model_validator(mode="after")
    def _has_a_target(self) -> Self:
        if not self.dataset and self.process_type is None:
            raise ValueError("needs a dataset or a process_type to apply to")
        return self


class VariedTheory(TheoryInput):
    xif: float
    """Its factor on the factorisation scale: 0.5, 1 or 2."""
    xir: float
    """Its factor on the renormalisation scale."""

    @field_validator("xif", "xir")
    @classmethod
    def _by_a_factor_of_two(cls, factor: float) -> float:
        if factor not in (0.5, 1, 2):
            raise ValueError("must be 0.5, 1 or 2")
        return factor


class TheoryCovariance(Section):
    point_prescriptions: Annotated[
        tuple[Annotated[str, one_of(*(f"{n} point" for n in _PRESCRIPTIONS))], ...], listed
    ] = ()
    """The scale variations. Their matrices are summed."""
    pdf: str | None = None
    """The PDF set with which the shifts are computed."""
    varied_theories: tuple[VariedTheory, ...] = ()
    """By default those that validphys has for the fit's theory. Shifts are taken from the one with
    `xif` and `xir` 1: by default the centre of NNPDF's family, and else the fit's theory."""
    user_covmat_path: str | None = None
    """A CSV file with a matrix to add."""
    mult_factor: Positive = 1.0
    """A factor on that matrix."""
    use_thcovmat_in_fitting: bool = True
    """Whether it enters the loss."""
    use_thcovmat_in_sampling: bool = True
    """Whether it enters the noise."""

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
    fakedata: bool = True
    """With false, the real data are fitted."""
    fakepdf: str
    """The underlying law: an LHAPDF set or a finished run."""
    fakenoise: bool = False
    """Add noise to the law's predictions."""
    filterseed: Seed = 0
    """The seed of that noise."""
    faketheoryid: TheoryId | None = None
    """The theory of those predictions, if it is not the fit's."""
    out_of_sample: Names = ()
    """Datasets of the card that are predicted but not fitted."""


class FutureTest(Section):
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
    description: str = ""
    """Goes into the LHAPDF set and the report."""
    replicas: Annotated[Whole, Field(ge=1, le=MAX_REPLICAS)] = 100
    """How many to fit."""
    dataset_inputs: Annotated[
        tuple[DatasetInput, ...], Field(min_length=1), AfterValidator(_sorted_by_name)
    ]
    datacuts: DataCuts
    drop_internal_rules: Names = ()
    """Datasets whose own standard cuts are dropped. Those of a process type stay."""
    added_filter_rules: tuple[CutRule, ...] = ()
    norm_threshold: Annotated[float, Field(ge=1e-6)] | None = None
    """For a value k, raise the eigenvalues of the correlation matrix to 1/k^2."""
    theory: TheoryInput
    theorycovmatconfig: TheoryCovariance | None = None
    closuretest: ClosureTest | None = None
    genrep: bool = True
    """Add noise to the data of each replica."""
    use_t0_sampling: bool = True
    """Draw the noise from the t0 covariance, not the experimental one."""
    separate_multiplicative: bool = False
    """Draw multiplicative errors as factors."""
    resample_negative_pseudodata: bool = False
    """Redraw, up to 1000 times, until no positive value has turned negative. Asymmetries are
    exempt. This biases the mean."""
    mcseed: Seed | None = None
    """The seed of the noise, which `genrep` needs."""
    trvlseed: Seed
    """The seed of the split into training and validation."""
    nnseed: Seed
    """The seed of the weights and the exponents."""
    diagonal_basis: bool = True
    """Split by eigenmodes of the correlation matrix, not by points."""
    diagonal_frac: Fraction = 0.75
    """The share of the modes that train."""
    same_trvl_per_replica: bool = False
    """Give every replica the same split."""
    parameters: Parameters = Field(default_factory=Parameters)
    fitting: Fitting
    positivity: PositivitySets = Field(default_factory=PositivitySets)
    integrability: IntegrabilitySets = Field(default_factory=IntegrabilitySets)
    double_precision: bool = False
    """Train in double precision."""
    exact_hadronic: bool = False
    """Pass through the hadronic tables in every step, not in every 25th."""
    load: str | None = None
    """The file of a replica, whose weights and exponents every replica starts from."""
    load_weights_from_fit: str | None = None
    """A run. Replica r starts from its r-th chosen replica, going round again when they run out."""
    trial_specs: TrialSpecs | None = None
    hyperscan_config: SearchSpace | None = None
    kfold: Folds | None = None
    futuretest: FutureTest | None = None
    debug: bool = False
    """No effect."""
    maxcores: Whole | None = None
    """No effect."""
    parallel_models: bool | None = None
    """No effect."""
    tensorboard: dict[str, Any] | None = None
    """No effect."""
    save: str | bool | None = None
    """No effect: a replica's file always has its weights."""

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
        """The keys that the section `sampling` takes away from their defaults."""
        return [k for k in self._in_sampling if getattr(self, k) != Card.model_fields[k].default]

    @property
    def dataset_names(self) -> list[str]:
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
        return set(self.dataset_names) - self.held_out

    @property
    def theory_errors_in_loss(self) -> bool:
        return bool(self.theorycovmatconfig and self.theorycovmatconfig.use_thcovmat_in_fitting)

    @property
    def theory_errors_in_noise(self) -> bool:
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
