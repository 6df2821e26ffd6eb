"""Every key of the card, with its default and its limits. The keys are n3fit's, plus `replicas`."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from nnpdf_tools.card.values import (
    FormulaText,
    Fraction,
    Names,
    Positive,
    Range,
    Section,
    Seed,
    TheoryId,
    Whole,
    one_of,
    refuse_repeats,
)

MAX_REPLICAS = 9999  # LHAPDF numbers its members with four digits
FIT_FLAVOURS = ("sng", "g", "v", "v3", "v8", "t3", "t8", "t15")


class DatasetInput(Section):
    dataset: str
    variant: Names = ()
    frac: Fraction = 1.0
    cfac: Names = ()

    @field_validator("cfac")
    @classmethod
    def _each_once(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        refuse_repeats(names)
        return names


class ConstraintInput(Section):
    dataset: str
    maxlambda: Positive


def _sorted_by_name(entries: tuple[Any, ...]) -> tuple[Any, ...]:
    """Sort datasets, so that nothing downstream can depend on their order in the card."""
    refuse_repeats(entry.dataset for entry in entries)
    return tuple(sorted(entries, key=lambda entry: entry.dataset))


Constraints = Annotated[tuple[ConstraintInput, ...], AfterValidator(_sorted_by_name)]


class PositivitySets(Section):
    posdatasets: Constraints = ()


class IntegrabilitySets(Section):
    integdatasets: Constraints = ()


class DataCuts(Section):
    t0pdfset: str
    q2min: float = 3.49
    w2min: float = 12.5
    maxTau: float = 0.08

    @property
    def t0_is_fitted(self) -> bool:
        return self.t0pdfset.lower() == "auto"


class CutRule(Section):
    dataset: Names = ()
    process_type: str | None = None
    rule: FormulaText
    local_variables: dict[str, FormulaText] = Field(default_factory=dict)
    reason: str = ""
    PTO: Annotated[str, Field(pattern=r"^(LO|NLO|NNLO|N3LO)[-+!]?$")] | None = None
    FNS: str | None = None
    IC: bool | None = None

    @model_validator(mode="after")
    def _has_a_target(self) -> Self:
        if not self.dataset and self.process_type is None:
            raise ValueError("needs a dataset or a process_type to apply to")
        return self


class TheoryInput(Section):
    theoryid: TheoryId


class Optimizer(Section):
    optimizer_name: Annotated[str, one_of("Nadam")]
    learning_rate: Positive = 1e-3
    clipnorm: Positive = 1.0


class Multiplier(Section):
    initial: Positive | None = None
    multiplier: Positive | None = None


class PositivityMultiplier(Multiplier):
    threshold: Positive = 1e-6


class Parameters(Section):
    nodes_per_layer: tuple[Annotated[Whole, Field(ge=1, le=1000)], ...] = Field(max_length=20)
    activation_per_layer: tuple[Annotated[str, one_of("tanh", "sigmoid", "linear")], ...]
    initializer: Annotated[str, one_of("glorot_normal")] = "glorot_normal"
    layer_type: Annotated[str, one_of("dense")] = "dense"
    dropout: float = 0.0
    optimizer: Optimizer
    epochs: Annotated[Whole, Field(ge=1, le=10**7)]
    stopping_patience: Fraction = 1.0
    stopping_delta: Annotated[float, Field(ge=0)] = 0.0
    threshold_chi2: Positive = 10.0
    positivity: PositivityMultiplier = Field(default_factory=PositivityMultiplier)
    integrability: Multiplier = Field(default_factory=Multiplier)

    @field_validator("dropout")
    @classmethod
    def _no_dropout(cls, rate: float) -> float:
        if rate != 0:
            raise ValueError("is not supported yet; set it to 0")
        return rate

    @model_validator(mode="after")
    def _layers_fit_together(self) -> Self:
        if len(self.activation_per_layer) != len(self.nodes_per_layer):
            raise ValueError("needs one activation_per_layer for each of nodes_per_layer")
        if self.nodes_per_layer[-1:] != (len(FIT_FLAVOURS),):
            raise ValueError(
                f"needs nodes_per_layer to end in {len(FIT_FLAVOURS)}, one for each flavour "
                "of fitting.basis"
            )
        return self


class BasisFlavour(Section):
    fl: Annotated[str, one_of(*FIT_FLAVOURS)]
    smallx: Range
    largex: Range
    trainable: bool = Field(default=True, validate_default=True)

    @field_validator("largex")
    @classmethod
    def _vanishes_at_one(cls, limits: tuple[float, float]) -> tuple[float, float]:
        if limits[0] < 0 or limits[1] == 0:
            raise ValueError("must be positive, so that the PDF vanishes at x = 1")
        return limits

    @field_validator("trainable")
    @classmethod
    def _fixed_exponents(cls, trainable: bool) -> bool:
        if trainable:
            raise ValueError("is true (the default), which is not supported yet; set it to false")
        return trainable


class Fitting(Section):
    fitbasis: Annotated[str, one_of("EVOL")]
    basis: tuple[BasisFlavour, ...]
    savepseudodata: bool = True

    @field_validator("basis")
    @classmethod
    def _complete(cls, basis: tuple[BasisFlavour, ...]) -> tuple[BasisFlavour, ...]:
        refuse_repeats(entry.fl for entry in basis)
        if missing := [fl for fl in FIT_FLAVOURS if fl not in {entry.fl for entry in basis}]:
            raise ValueError(f"needs an entry for {', '.join(missing)}")
        return basis


class Card(Section):
    description: str = ""
    replicas: Annotated[Whole, Field(ge=1, le=MAX_REPLICAS)] = 100
    dataset_inputs: Annotated[
        tuple[DatasetInput, ...], Field(min_length=1), AfterValidator(_sorted_by_name)
    ]
    datacuts: DataCuts
    drop_internal_rules: Names = ()
    added_filter_rules: tuple[CutRule, ...] = ()
    theory: TheoryInput
    genrep: bool = True
    mcseed: Seed | None = None
    trvlseed: Seed
    nnseed: Seed
    diagonal_basis: bool = True
    diagonal_frac: Fraction = 0.75
    parameters: Parameters
    fitting: Fitting
    positivity: PositivitySets = Field(default_factory=PositivitySets)
    integrability: IntegrabilitySets = Field(default_factory=IntegrabilitySets)
    debug: bool = False
    maxcores: Whole | None = None

    @model_validator(mode="after")
    def _noise_has_a_seed(self) -> Self:
        if self.genrep and self.mcseed is None:
            raise ValueError("needs an mcseed, or genrep: false")
        return self

    @property
    def constraints(self) -> tuple[ConstraintInput, ...]:
        """The positivity sets, then the integrability sets."""
        return self.positivity.posdatasets + self.integrability.integdatasets

    def idle_keys(self) -> list[str]:
        """Say which of the keys that were given have no effect, and why."""
        idle = {
            "maxcores has no effect: the ranks set the cores, one each (mpirun -n CORES).": (
                self.maxcores is not None
            ),
            "debug has no effect: every fit is reproducible.": self.debug,
            "frac has no effect with diagonal_basis: true, where diagonal_frac sets the split.": (
                self.diagonal_basis and any(entry.frac != 1 for entry in self.dataset_inputs)
            ),
            "diagonal_frac has no effect with diagonal_basis: false, where frac sets the split.": (
                not self.diagonal_basis and "diagonal_frac" in self.model_fields_set
            ),
            "mcseed has no effect with genrep: false.": not self.genrep and self.mcseed is not None,
        }
        return [text for text, applies in idle.items() if applies]

    def differences(self, other: "Card") -> list[str]:
        """Return the keys that would make the other card's replicas differ from this one's."""
        harmless: dict[str, Any] = dict.fromkeys(
            ("description", "replicas", "debug", "maxcores"), True
        )
        harmless |= {"added_filter_rules": {"__all__": {"reason"}}, "fitting": {"savepseudodata"}}
        return _differing_keys(
            self.model_dump(exclude=harmless), other.model_dump(exclude=harmless)
        )


def _differing_keys(ours: dict[str, Any], theirs: dict[str, Any]) -> list[str]:
    keys = []
    for key, value in ours.items():
        if isinstance(value, dict):
            keys += [f"{key}.{inner}" for inner in _differing_keys(value, theirs[key])]
        elif value != theirs[key]:
            keys.append(key)
    return keys
