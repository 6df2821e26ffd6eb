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
    """The range over which a positive hyperparameter is scanned."""

    min: Positive
    """The lowest value to try."""
    max: Positive
    """The highest value to try."""
    sampling: Annotated[str, one_of("uniform", "log")] = "uniform"
    """Draw uniformly in the value, or in its logarithm."""


# A plain number is an interval of one point.
NumberOrInterval = Annotated[
    Interval,
    BeforeValidator(
        lambda v: v if isinstance(v, dict) else {"min": v, "max": v}, Interval | Positive
    ),
]


class StoppingLimits(Limits):
    """The ranges of the number of epochs and of the patience."""

    min_epochs: Epochs | None = None
    """The lowest `epochs` to try. It is drawn uniformly."""
    max_epochs: Epochs | None = None
    """The highest `epochs` to try."""
    min_patience: Fraction | None = None
    """The lowest `stopping_patience` to try. It is drawn uniformly."""
    max_patience: Fraction | None = None
    """The highest `stopping_patience` to try."""


class MultiplierLimits(Limits):
    """The ranges of a Lagrange multiplier's first value and of its growth."""

    min_multiplier: Positive | None = None
    """The lowest `multiplier` to try. It is drawn uniformly."""
    max_multiplier: Positive | None = None
    """The highest `multiplier` to try."""
    min_initial: Positive | None = None
    """The lowest `initial` to try. It is drawn uniformly in its logarithm."""
    max_initial: Positive | None = None
    """The highest `initial` to try."""


class OptimizerChoice(Section):
    """An optimiser that a scan may choose, with the ranges of its settings."""

    optimizer_name: Annotated[str, one_of(*LEARNING_RATES)]
    """An optimiser to try. One other than the card's starts from its own defaults."""
    learning_rate: NumberOrInterval | None = None
    """The learning rate: a number, or an interval to scan."""
    clipnorm: NumberOrInterval | None = None
    """The norm to which gradients are clipped: a number, or an interval to scan."""


class Architectures(Limits):
    """The networks that a scan may choose from."""

    n_layers: Annotated[tuple[Annotated[Whole, Field(ge=1, le=19)], ...], listed] = ()
    """The numbers of hidden layers to choose from."""
    min_units: Width | None = None
    """The fewest nodes in a hidden layer."""
    max_units: Width | None = None
    """The most nodes in a hidden layer."""
    activations: Annotated[tuple[Activation, ...], listed] = ()
    """The activation functions to choose from. All hidden layers share one."""
    initializers: Annotated[tuple[Initializer, ...], listed] = ()
    """The values of `initializer` to choose from."""
    layer_types: Annotated[tuple[LayerType, ...], listed] = ()
    """The values of `layer_type` to choose from."""
    max_drop: DropoutRate | None = None
    """The highest dropout rate. A trial takes 0, 1/3, 2/3 or all of it."""

    @model_validator(mode="after")
    def _layers_have_widths(self) -> Self:
        if bool(self.n_layers) != (self.min_units is not None):
            raise ValueError("needs n_layers, min_units and max_units together")
        return self


class SearchSpace(Section):
    """The card's `hyperscan_config`: what to scan. The rest stays as it is in `parameters`."""

    stopping: StoppingLimits = Field(default_factory=StoppingLimits)
    """The ranges of `epochs` and `stopping_patience`."""
    positivity: MultiplierLimits = Field(default_factory=MultiplierLimits)
    """The ranges of the keys of `parameters.positivity`."""
    integrability: MultiplierLimits = Field(default_factory=MultiplierLimits)
    """The ranges of the keys of `parameters.integrability`."""
    optimizer: tuple[OptimizerChoice, ...] = ()
    """The optimisers to choose from."""
    architecture: Architectures = Field(default_factory=Architectures)
    """The networks to choose from."""
    from_hyperscan: str | None = None
    """An earlier scan, whose ranges are taken in place of the keys above."""
    use_tries_from: str | None = None
    """An earlier scan, whose good trials are fitted again in place of new ones. They come in a
    random order that favours low losses."""

    @property
    def earlier_scan(self) -> str | None:
        """The scan that this one builds on, if any."""
        return self.from_hyperscan or self.use_tries_from

    @property
    def unread_keys(self) -> list[str]:
        """The keys that an earlier scan leaves without effect, as in n3fit."""
        read = "from_hyperscan" if self.from_hyperscan else "use_tries_from"
        return sorted(self.model_fields_set - {read}) if self.earlier_scan else []


class Partition(Section):
    """One fold of a scan: the datasets on which it is scored."""

    datasets: Annotated[Names, Field(min_length=1)]
    """The datasets that this fold leaves out of its fit, and is scored on."""
    overfit: bool = False
    """Fit this fold's datasets too, instead of leaving them out."""


class Folds(Section):
    """The card's `kfold`: the folds of a scan, and how a trial is scored on them."""

    partitions: tuple[Partition, ...] = Field(min_length=1, max_length=100)
    """The folds. A dataset that is in none of them is always fitted."""
    loss_type: Annotated[str, one_of("chi2", "phi2", "chi2p", "logp")] = "chi2"
    """The score that the scan minimises, on held-out data. `phi2` is 1/phi^2, `chi2p` the chi2 of
    the mean with the PDF covariance added, and `logp` the same as a log-likelihood."""
    replica_statistic: Statistic = "average"
    """How the chi2 of a fold's replicas are combined. `best_worst` takes the worst."""
    fold_statistic: Statistic = "average"
    """How the losses of the folds are combined. `best_worst` takes the worst."""
    reduce_proportion: Fraction = 0.85
    """The fraction of the best values that `average_best` averages. `chi2p` and `logp` use this
    fraction of the replicas, the best by validation chi2."""
    threshold: Positive = 50.0
    """A trial fails if a fold's loss, or for `phi2` its chi2, is above this."""
    penalties: Annotated[
        tuple[Annotated[str, one_of("saturation", "patience", "integrability")], ...], listed
    ] = ()
    """Penalties to record with each trial: for a flat small-x limit, for stopping far from the last
    epoch, and for PDFs that are not integrable."""
    penalties_in_loss: bool = False
    """Add the `penalties` to each trial's loss."""


class TrialSpecs(Section):
    """The card's `trial_specs`: fit replicas with the settings of a scan's best trials."""

    hyperscan: str
    """The scan to take trials from: its run directory, or the name, folder or `tries.json` of a
    scan of n3fit."""
    thermalization: Annotated[Whole, Field(ge=0)] = 0
    """How many of the scan's first trials are left out."""
    number_of_trials: Annotated[Whole, Field(ge=1)] = 10
    """The largest number of trials to take. The replicas use them in turn."""
    override: dict[str, Any] = Field(default_factory=dict)
    """Keys of `parameters` to set in every trial. As in n3fit, it also takes `learning_rate`,
    `clipnorm`, `initial` (of positivity), and one name as `optimizer` or
    `activation_per_layer`."""
