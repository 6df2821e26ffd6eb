"""The card's `parameters`: the network, the optimiser and the stopping."""

from itertools import pairwise
from math import log10
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from nnpdf_tools.card.values import NotNegative, Positive, Section, Share, Whole, one_of

GENETIC, MUTANTS = "GA", 80
MAX_WEIGHTS = 10**7
STEPS_PER_MULTIPLIER = 100
LEARNING_RATES = {
    "Nadam": 1e-3, "Adam": 1e-2, "Amsgrad": 1e-2, "Adamax": 1e-3, "Adagrad": 1e-3,
    "Adadelta": 1.0, "RMSprop": 1e-2, "SGD": 1e-2,
}  # fmt: skip
ACTIVATIONS = (
    "tanh", "sigmoid", "linear", "relu", "leaky_relu", "elu", "selu", "gelu", "silu", "swish",
    "mish", "softplus", "softsign", "exponential", "hard_sigmoid", "relu6", "square",
    "square_singlet", "modified_tanh", "celu", "hard_silu", "hard_swish", "hard_tanh",
    "hard_shrink", "soft_shrink", "tanh_shrink", "log_sigmoid", "squareplus", "sparse_plus",
    "sparse_sigmoid",
)  # fmt: skip
INITIALIZERS = ("glorot_normal", "glorot_uniform", "random_uniform", "standard_normal")

Activation = Annotated[str, one_of(*ACTIVATIONS)]
Initializer = Annotated[str, one_of(*INITIALIZERS)]
LayerType = Annotated[str, one_of("dense", "dense_per_flavour")]
Epochs = Annotated[Whole, Field(ge=1, le=10**7)]
Width = Annotated[Whole, Field(ge=1, le=1000)]
DropoutRate = Annotated[float, Field(ge=0, lt=1)]


class Optimizer(Section):
    """The algorithm that minimises the loss, and its settings."""

    optimizer_name: Annotated[str, one_of(*LEARNING_RATES, GENETIC)]
    """The algorithm that minimises the loss. `GA` is the genetic algorithm."""
    learning_rate: Positive | None = Field(
        None,
        description="The optimiser's step size. By default: "
        + ", ".join(f"{name} {rate:g}" for name, rate in LEARNING_RATES.items())
        + ".",
    )
    clipnorm: Positive = 1.0
    """The gradient of each kernel, bias and exponent is clipped to this norm."""

    @property
    def rate(self) -> float:
        """The learning rate: the card's, or else this optimiser's default."""
        return self.learning_rate or LEARNING_RATES[self.optimizer_name]


class Multiplier(Section):
    """How the Lagrange multiplier lambda of a constraint grows during training."""

    initial: NotNegative | None = None
    """The Lagrange multiplier lambda of each set at the first step. By default 1, or with a
    `multiplier` the value that ends at `maxlambda`."""
    multiplier: NotNegative | None = None
    """The factor by which lambda grows after every 100th step. By default, that which takes it to
    `maxlambda`. 0 switches the sets off: after 100 steps at `initial`, if that is given."""


class PositivityMultiplier(Multiplier):
    """The growth of the positivity multipliers, and the test that a best state must pass."""

    threshold: Positive = 1e-6
    """A state can be the best only if each positivity set's term of the loss is below this."""


class RegularizerArguments(Section):
    """The strengths of the L1 and L2 penalties on the network's kernels."""

    l1: NotNegative = 0.0
    """The loss gains this factor times the sum of the kernels' absolute values."""
    l2: NotNegative = 0.0
    """The loss gains this factor times the sum of the kernels' squares."""


class Parameters(Section):
    """The hyperparameters of a fit.

    A card must give the keys in REQUIRED, unless it has `trial_specs`. The defaults of those keys
    are NNPDF4.0's.
    """

    nodes_per_layer: tuple[Width, ...] = Field((25, 20, 8), min_length=1, max_length=20)
    """The number of nodes in each layer. The last has one for each flavour."""
    activation_per_layer: tuple[Activation, ...] = ("tanh", "tanh", "linear")
    """The activation function of each layer. `leaky_relu` has the slope 0.2, `square_singlet`
    squares the first two nodes, and `modified_tanh` is abs(x) tanh(x)."""
    optimizer: Optimizer = Field(
        default_factory=lambda: Optimizer(
            optimizer_name="Nadam", learning_rate=2.621e-3, clipnorm=6.073e-6
        )
    )
    """The optimiser and its settings."""
    epochs: Epochs = 17000
    """The largest number of training steps."""
    initializer: Initializer = "glorot_normal"
    """How the first weights are drawn. `random_uniform` is from -0.5 to 0.5. `standard_normal`
    draws the biases too."""
    layer_type: LayerType = "dense"
    """One network for all the flavours, or one for each."""
    dropout: DropoutRate = 0.0
    """The dropout rate, applied after the second-to-last hidden layer or the only one."""
    regularizer: Annotated[str, one_of("l1_l2")] | None = None
    """Add a penalty on large weights to the loss. It needs `regularizer_args`."""
    regularizer_args: RegularizerArguments | None = None
    """The strengths of the penalties of `regularizer`."""
    feature_scaling_points: Annotated[Whole, Field(ge=2, le=10**4)] | None = None
    """Give the network one input, in which the FK tables' x nodes are spread evenly, interpolated
    on this many nodes. No flavour then has a `largex`."""
    stopping_patience: Share = 1.0
    """A replica stops after this fraction of `epochs` without a new best state."""
    stopping_delta: NotNegative = 0.0
    """A new best state must lower the validation chi2 plus the positivity terms by more than
    this."""
    threshold_chi2: Positive = 10.0
    """The first best state must have a validation chi2 per point below this. Weights of datasets
    raise the limit as they raise that chi2."""
    positivity: PositivityMultiplier = Field(default_factory=PositivityMultiplier)
    """How the positivity terms of the loss grow during training."""
    integrability: Multiplier = Field(default_factory=Multiplier)
    """How the integrability terms of the loss grow during training."""

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if len(self.activation_per_layer) != len(self.nodes_per_layer):
            raise ValueError("needs one activation_per_layer for each of nodes_per_layer")
        if (self.regularizer is None) != (self.regularizer_args is None):
            raise ValueError("needs both regularizer and regularizer_args, or neither")
        if self.dropout and (self.is_genetic or len(self.nodes_per_layer) == 1):
            raise ValueError("cannot have dropout without gradients or hidden layers; set it to 0")
        if self.layer_type != "dense" and "square_singlet" in self.activation_per_layer:
            raise ValueError("cannot have square_singlet with a network per flavour; change one")
        for name, schedule in (
            ("positivity", self.positivity),
            ("integrability", self.integrability),
        ):
            decades = abs(log10(schedule.multiplier or 1)) * self.epochs / STEPS_PER_MULTIPLIER
            if schedule.initial is None and decades > 300:  # it is worked out from the last epoch
                raise ValueError(f"has a {name}.multiplier that overflows; bring it nearer to 1")
        if self.weights > MAX_WEIGHTS:
            raise ValueError(
                f"has more than the limit of {MAX_WEIGHTS:,} weights for a replica and any mutants "
                "of it; lower nodes_per_layer"
            )
        return self

    def kernel_shapes(self, inputs: int) -> list[tuple[int, int, int]]:
        """Return the shape (networks, outputs, inputs) of each layer's kernel."""
        *hidden, flavours = self.nodes_per_layer
        nets = 1 if self.layer_type == "dense" else flavours
        return [(nets, n, m) for m, n in pairwise((inputs, *hidden, flavours // nets))]

    @property
    def weights(self) -> int:
        """The number of weights and biases of a replica, and of any mutants of it."""
        one = sum(nets * n * (m + 1) for nets, n, m in self.kernel_shapes(2))
        return one * (1 + MUTANTS * self.is_genetic)

    @property
    def patience(self) -> int:
        """The steps without a new best after which a replica stops."""
        return max(1, int(self.epochs * self.stopping_patience))

    @property
    def is_genetic(self) -> bool:
        """Whether the genetic algorithm takes the place of gradient descent."""
        return self.optimizer.optimizer_name == GENETIC

    def changed(self, *changes: dict[str, Any]) -> "Parameters":
        """Return a copy with these changes applied in turn.

        A section is merged key by key, except that a different optimiser replaces the old one.
        """
        merged = self.model_dump(exclude_unset=True)
        for key, new in (item for change in changes for item in change.items()):
            old = merged.get(key)
            if isinstance(old, dict) and isinstance(new, dict):
                name = str(old.get("optimizer_name")).lower()
                new = old | new if str(new.get("optimizer_name", name)).lower() == name else new
            merged[key] = new
        return Parameters.model_validate(merged)


REQUIRED = ("nodes_per_layer", "activation_per_layer", "optimizer", "epochs")
