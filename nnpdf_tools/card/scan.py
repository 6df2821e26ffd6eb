"""The card's keys for a hyperparameter scan, and for a fit with its results."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from nnpdf_tools.card.parameters import (
    LEARNING_RATES,
    Activation,
    DropoutRate,
    Epochs,
    Initializer,
    LayerType,
    Width,
)
from nnpdf_tools.card.values import Fraction, Names, Positive, Section, Whole, listed, one_of

Statistic = Annotated[str, one_of("average", "best_worst", "std", "average_best")]


class Limits(Section):
    """A section whose min_ and max_ keys come in pairs."""

    @model_validator(mode="after")
    def _in_rising_pairs(self) -> Self:
        for low in (key for key in type(self).model_fields if key.startswith("min")):
            high = "max" + low.removeprefix("min")
            limits = getattr(self, low), getattr(self, high)
            if limits.count(None) == 1:
                raise ValueError(f"needs both {low} and {high}, or neither")
            if None not in limits and limits[0] > limits[1]:
                raise ValueError(f"has {low} above {high}; swap them")
        return self


class Interval(Limits):
    min: Positive
    max: Positive
    sampling: Annotated[str, one_of("uniform", "log")] = "uniform"
    """Uniform in the value, or in its logarithm."""


# A plain number is an interval of one point.
NumberOrInterval = Annotated[
    Interval,
    BeforeValidator(
        lambda v: v if isinstance(v, dict) else {"min": v, "max": v}, Interval | Positive
    ),
]


class StoppingLimits(Limits):
    min_epochs: Epochs | None = None
    """Each pair of limits is sampled uniformly."""
    max_epochs: Epochs | None = None
    min_patience: Fraction | None = None
    max_patience: Fraction | None = None


class MultiplierLimits(Limits):
    min_multiplier: Positive | None = None
    """This pair is sampled uniformly."""
    max_multiplier: Positive | None = None
    min_initial: Positive | None = None
    """This pair is sampled uniformly in the logarithm."""
    max_initial: Positive | None = None


class OptimizerChoice(Section):
    optimizer_name: Annotated[str, one_of(*LEARNING_RATES)]
    """One other than the card's starts from its own defaults."""
    learning_rate: NumberOrInterval | None = None
    """A number, or an interval."""
    clipnorm: NumberOrInterval | None = None
    """A number, or an interval."""


class Architectures(Limits):
    n_layers: Annotated[tuple[Annotated[Whole, Field(ge=1, le=19)], ...], listed] = ()
    """The numbers of hidden layers to choose from."""
    min_units: Width | None = None
    """The range of each one's width."""
    max_units: Width | None = None
    activations: Annotated[tuple[Activation, ...], listed] = ()
    """All hidden layers share one of these."""
    initializers: Annotated[tuple[Initializer, ...], listed] = ()
    layer_types: Annotated[tuple[LayerType, ...], listed] = ()
    max_drop: DropoutRate | None = None
    """Dropout takes 0, 1/3, 2/3 or all of this."""

    @model_validator(mode="after")
    def _layers_have_widths(self) -> Self:
        if bool(self.n_layers) != (self.min_units is not None):
            raise ValueError("needs n_layers, min_units and max_units together")
        return self


class SearchSpace(Section):
    """What is left out is not scanned, and stays as it is in `parameters`."""

    stopping: StoppingLimits = Field(default_factory=StoppingLimits)
    positivity: MultiplierLimits = Field(default_factory=MultiplierLimits)
    integrability: MultiplierLimits = Field(default_factory=MultiplierLimits)
    optimizer: tuple[OptimizerChoice, ...] = ()
    architecture: Architectures = Field(default_factory=Architectures)


class Partition(Section):
    datasets: Annotated[Names, Field(min_length=1)]
    """What this fold holds out."""
    overfit: bool = False
    """Fit them as well as scoring them."""


class Folds(Section):
    partitions: tuple[Partition, ...] = Field(min_length=1, max_length=100)
    loss_type: Annotated[str, one_of("chi2", "phi2", "chi2p", "logp")] = "chi2"
    """`phi2` is 1/phi^2, `chi2p` the chi2 of the mean with the PDF covariance added, and `logp` the
    same as a log-likelihood."""
    replica_statistic: Statistic = "average"
    """Over the replicas of a fold. `best_worst` is the worst."""
    fold_statistic: Statistic = "average"
    """Over the folds."""
    reduce_proportion: Fraction = 0.85
    """The share that `average_best` takes. `chi2p` and `logp` take it by validation chi2."""
    threshold: Positive = 50.0
    """A trial fails if a fold's loss, or for `phi2` its chi2, is above this."""
    penalties: Annotated[
        tuple[Annotated[str, one_of("saturation", "patience", "integrability")], ...], listed
    ] = ()
    """They are recorded with each trial."""
    penalties_in_loss: bool = False
    """Add them to its loss."""


class TrialSpecs(Section):
    hyperscan: str
    """The run of a scan, or a `tries.json` of n3fit."""
    thermalization: Annotated[Whole, Field(ge=0)] = 0
    """How many of its first trials are left out."""
    number_of_trials: Annotated[Whole, Field(ge=1)] = 10
    """The most trials to take."""
    override: dict[str, Any] = Field(default_factory=dict)
    """Keys of `parameters` to set in every trial."""
