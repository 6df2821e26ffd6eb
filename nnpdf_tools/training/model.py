"""The PDF at Q0, for a stack of replicas (arXiv:2109.02653, section 3.1):

x f_i(x) = A_i x^(1 - alpha_i) (1 - x)^beta_i NN_i(x, ln x)
"""

from typing import NamedTuple

import numpy as np
from keras import ops

from nnpdf_tools.arrays import Array, Float, Int, Tensor
from nnpdf_tools.card.fitting import Fitting
from nnpdf_tools.card.parameters import Parameters
from nnpdf_tools.pdf.feature_scaling import feature_scaling
from nnpdf_tools.pdf.fit_basis import Basis
from nnpdf_tools.pdf.sum_rules import (
    RESULT_NODES,
    TRAINING_NODES,
    Normalisation,
    quadrature,
    trapezoids,
)
from nnpdf_tools.replicas.seeds import stream
from nnpdf_tools.theory.convolution import PackedTables
from nnpdf_tools.training import backend
from nnpdf_tools.training.network import Layers, draw_layers, dropout_layer, run_network
from nnpdf_tools.training.randomness import uniform

_LOG_OF_ZERO = -1e4


class Weights(NamedTuple):
    """All that training can change: the network's layers and the preprocessing exponents."""

    layers: Layers
    exponents: Float[Tensor, "replica flavour 2"]  # alpha and beta


class Nodes(NamedTuple):
    """The x values that the model runs on. The first are wanted, and the last are summed over."""

    x: Float[Tensor, "x"]  # those at which it is wanted
    inputs: Float[Tensor, "input node"]  # feature scaling adds x = 1 at the end
    logs: Float[Tensor, "2 node"]  # ln x and ln(1 - x)
    rules: Normalisation


class Model:
    """The parametrisation of the PDF: from weights to x f at Q0, with the sum rules imposed."""

    def __init__(self, settings: Parameters, fitting: Fitting, tables: PackedTables) -> None:
        self.settings, self.basis = settings, Basis.of(fitting)
        points = settings.feature_scaling_points
        self._scaling = feature_scaling(tables.x, tables.uses, points) if points else None
        self._limits = np.array([(fl.smallx, fl.largex or (0, 0)) for fl in fitting.basis], float)
        self._trainable = np.array([[fl.trainable] for fl in fitting.basis])

    def draw_weights(self, seed: int, replica: int) -> Weights:
        """Draw one replica's network, and its exponents uniformly from their ranges."""
        random = stream(seed, "weights", replica)
        return Weights(
            draw_layers(self.settings, 1 if self._scaling else 2, random),
            stream(seed, "exponents", replica).uniform(*self._limits.transpose(2, 0, 1)),
        )

    def needed(self, gradients: Weights) -> Weights:
        """Leave out the gradient of exponents that are all fixed, so that it is not computed."""
        if self._trainable.any():
            return gradients
        return gradients._replace(exponents=ops.zeros_like(gradients.exponents))

    def constrained(self, new: Weights, old: Weights) -> Weights:
        """Undo a step's change to fixed exponents, and clamp the others to their ranges."""
        if not self._trainable.any():
            return new._replace(exponents=old.exponents)
        low, high = backend.rounded(self._limits).transpose(2, 0, 1)
        clamped = ops.minimum(ops.maximum(new.exponents, low), high)
        return new._replace(exponents=ops.where(self._trainable, clamped, old.exponents))

    def nodes(self, x: Float[Array, "x"], count: int = TRAINING_NODES) -> Nodes:
        """Prepare the model's inputs at these x, followed by `count` nodes for the sum rules."""
        rules = self.basis.normalisation(quadrature(count))
        return self._nodes(x, np.concatenate([x, rules.x]), rules)

    def few_nodes(self, x: Float[Array, "x"]) -> Nodes:
        """Prepare the model's inputs at these x, which also serve for rough sum rules."""
        rules = self.basis.normalisation(trapezoids(x))
        return self._nodes(x, rules.x, rules)

    def _nodes(
        self, wanted: Float[Array, "x"], x: Float[Array, "node"], rules: Normalisation
    ) -> Nodes:
        logs = np.stack([np.log(x), np.log1p(-x, where=x < 1, out=np.full_like(x, _LOG_OF_ZERO))])
        inputs = self._scaling(np.append(x, 1))[None] if self._scaling else np.stack([x, logs[0]])
        return Nodes(wanted, inputs, logs, rules)

    def dropout(
        self, weights: Weights, nodes: Nodes, key: Int[Tensor, "replica"], step: Tensor
    ) -> Float[Tensor, "replica net unit node"]:
        """Return the dropout mask of a step: 0 or 1 / (1 - rate) for each unit at each x.

        No unit is dropped at the nodes of the sum rules. They are too few to average the noise out,
        as the thousands of nodes of a plain integral would.
        """
        rate, units = self.settings.dropout, weights.layers[2 * dropout_layer(self.settings) + 1]
        first = nodes.x.shape[0]
        kept = backend.floats(uniform(key, step, 0, (*units.shape[1:], first)) >= rate) / (1 - rate)
        spared = backend.floats(ops.ones((*units.shape, nodes.inputs.shape[1] - first)))
        return ops.concatenate([kept, spared], axis=3)

    def xf(
        self, weights: Weights, nodes: Nodes, dropout: Tensor | None = None
    ) -> Float[Tensor, "replica component x"]:
        """Return the normalised PDF in the evolution basis, at the x that `nodes` was made for."""
        return normalised(*self.unnormalised(weights, nodes, dropout), nodes.rules)

    def unnormalised(
        self, weights: Weights, nodes: Nodes, dropout: Tensor | None = None
    ) -> tuple[Float[Tensor, "replica component x"], Float[Tensor, "replica component"]]:
        """Return the PDF without the factors A, and its integrals for the sum rules."""
        network = run_network(self.settings, weights.layers, nodes.inputs, dropout)
        if self._scaling:
            network = network[:, :, :-1] - network[:, :, -1:]
        alpha, beta = weights.exponents[:, :, :1], weights.exponents[:, :, 1:]
        unnormalised = ops.exp((1 - alpha) * nodes.logs[0] + beta * nodes.logs[1]) * network
        if not np.array_equal(self.basis.rotation, np.eye(len(self.basis.rotation))):
            unnormalised = ops.matmul(backend.rounded(self.basis.rotation), unnormalised)
        summed = unnormalised[:, :, -nodes.rules.x.shape[0] :] * nodes.rules.weights
        return unnormalised[:, :, : nodes.x.shape[0]], ops.sum(summed, axis=2)

    def penalty(self, weights: Weights) -> Float[Tensor, "replica"] | float:
        """Return the regulariser's term in the loss: l1 sum |w| + l2 sum w^2 over the kernels."""
        if (args := self.settings.regularizer_args) is None:
            return 0.0
        kernels = weights.layers[::2]
        return sum(ops.sum(args.l1 * ops.abs(w) + args.l2 * w * w, axis=(1, 2, 3)) for w in kernels)

    def evaluate(
        self, weights: Weights, x: Float[Array, "x"], count: int = RESULT_NODES
    ) -> Float[Array, "x component"]:
        """Return the PDF of one replica, with its sum rules imposed on `count` nodes."""
        stack_of_one = Weights(tuple(w[None] for w in weights.layers), weights.exponents[None])
        xf = self.xf(*backend.to_device((stack_of_one, self.nodes(x, count))))
        return np.asarray(xf, float)[0].T


def normalised(
    xf: Float[Tensor, "replica component x"],
    integrals: Float[Tensor, "replica component"],
    rules: Normalisation,
) -> Float[Tensor, "replica component x"]:
    """Scale a PDF with these integrals so that it meets the sum rules."""
    wanted = rules.target - ops.sum(rules.others * integrals[:, None], axis=2)
    return (wanted / (rules.has_rule * integrals + (1 - rules.has_rule)))[:, :, None] * xf
