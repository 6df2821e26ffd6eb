"""The keys of the card, with their defaults and their limits. Nearly all are n3fit's."""

from collections.abc import Callable, Collection
from typing import Annotated, Any, Self

from pydantic import (
    Field,
    PrivateAttr,
    ValidationInfo,
    model_validator,
)

from nnpdf_tools.card import n3fit_forms, older_forms
from nnpdf_tools.card.closure import ClosureTest, FutureTest
from nnpdf_tools.card.data import (
    ConstraintInput,
    CutRule,
    DataCuts,
    DatasetInputs,
    IntegrabilitySets,
    PositivitySets,
    TheoryInput,
)
from nnpdf_tools.card.draft import Draft
from nnpdf_tools.card.fitting import Fitting
from nnpdf_tools.card.parameters import REQUIRED, Parameters
from nnpdf_tools.card.scan import Folds, SearchSpace, TrialSpecs
from nnpdf_tools.card.theory_errors import TheoryCovariance
from nnpdf_tools.card.values import (
    Fraction,
    Names,
    NotNegative,
    Section,
    Seed,
    Whole,
)

MAX_REPLICAS = 9999  # LHAPDF numbers its members with four digits

# n3fit's keys for what is not fitted here, so that they are not mistaken for typing errors.
OTHER_FITS = {"fiatlux": "QED", "positivity_bound": "polarised", "unpolarized_bc": "polarised"}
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
    dataset_inputs: DatasetInputs
    """The datasets to fit. Their order does not matter."""
    datacuts: DataCuts
    """The kinematic cuts, and the t0 set."""
    filter_rules: tuple[CutRule, ...] = ()
    """Cuts to apply in place of all the standard ones, those by `q2min` and `w2min` included."""
    drop_internal_rules: Names = ()
    """Datasets whose own standard cuts, or `filter_rules`, are dropped. The cuts on their process
    type stay."""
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
    threshold: NotNegative = 0.0
    """Eigenmodes of the correlation matrix with a lower eigenvalue are used neither for training
    nor for validation, with `diagonal_basis: true`."""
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
    """The file of a replica, or a `.weights.h5` file of n3fit, whose weights and exponents every
    replica starts from."""
    load_weights_from_fit: str | None = None
    """A run or a fit of n3fit to start from. Replica r takes the weights of a run's r-th chosen
    replica, or of n3fit's replica r, going round again when they run out."""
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

    _notes: tuple[str, ...] = PrivateAttr(())

    @model_validator(mode="wrap")
    @classmethod
    def _in_our_form(
        cls, given: Any, validate: Callable[[Any], Self], info: ValidationInfo
    ) -> Self:
        if not isinstance(given, dict):
            return validate(given)
        draft = Draft(given)
        for rewrite in (
            n3fit_forms.gather_keys,
            older_forms.current_keys,
            older_forms.current_names,
            older_forms.drop_dead_keys,
            n3fit_forms.lift_sampling,
            n3fit_forms.plain_values,
        ):
            rewrite(draft)
        spare = (info.context or {}).get("anchors", set()) - {*cls.model_fields, *OTHER_FITS}
        for key in sorted(spare & draft.top.keys()):
            del draft.top[key]
            draft.notes.append(f"{key} is no key of a card, and serves only for its anchors.")
        card = validate(draft.top)
        card._notes = tuple(draft.notes)
        return card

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
        if not self.diagonal_basis and not any(entry.frac for entry in self.dataset_inputs):
            raise ValueError("has frac: 0 for every dataset, and no point to train on; raise one")
        wrong = self.closure and self.closure.inconsistency
        named = {
            "closuretest's inconsistent_datasets": wrong.inconsistent_datasets if wrong else ()
        }
        for key, names in (self._left_out() | named).items():
            if unknown := [name for name in names if name not in self.dataset_names]:
                raise ValueError(f"has {', '.join(unknown)} in {key}; add it to dataset_inputs")
        for key, names in self._left_out().items():
            if set(names) == set(self.dataset_names):
                raise ValueError(f"has every dataset in {key}, and none left to fit; remove some")
        return self

    def _left_out(self) -> dict[str, tuple[str, ...]]:
        return {
            "closuretest.out_of_sample": self.closure.out_of_sample if self.closure else (),
            "futuretest.future": self.futuretest.future if self.futuretest else (),
        }

    @property
    def notes(self) -> tuple[str, ...]:
        """What was made of the keys that were given in an older form, or in another place."""
        return self._notes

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
        harmless |= {key: {"__all__": {"reason"}} for key in ("filter_rules", "added_filter_rules")}
        harmless |= {"dataset_inputs": {"__all__": {"custom_group"}}, "fitting": {"savepseudodata"}}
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
