"""The PDF at Q0, for a stack of replicas (arXiv:2109.02653, section 3.1):

x f_i(x) = A_i x^(1 - alpha_i) (1 - x)^beta_i NN_i(x, ln x)
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from keras import ops

from nnpdf_tools.arrays import Array, Float, Tensor
from nnpdf_tools.card.schema import BasisFlavour, Parameters
from nnpdf_tools.pdf.sum_rules import SumRules, sum_rules
from nnpdf_tools.training import backend

_INPUTS = 2
_ACTIVATIONS = {"tanh": ops.tanh, "sigmoid": ops.sigmoid, "linear": lambda z: z}
_STD_OF_TRUNCATED_NORMAL = 0.8796256610342398  # of a unit normal, cut at two sigma

# A kernel [replica, output, input] and a bias [replica, output] for each layer, in turn.
Weights = tuple[Tensor, ...]


class Nodes(NamedTuple):
    """The x values that the network runs on. Those of the sum rules come last."""

    inputs: Float[Tensor, "2 node"]
    rules: SumRules


@dataclass(frozen=True)
class Model:
    settings: Parameters
    basis: tuple[BasisFlavour, ...]

    def draw_weights(self, random: np.random.Generator) -> Weights:
        """Draw one replica's weights: Glorot's normal, truncated, and biases of zero."""
        weights = []
        for inputs, outputs in pairwise((_INPUTS, *self.settings.nodes_per_layer)):
            kernel = random.standard_normal((outputs, inputs))
            while (outside := np.abs(kernel) > 2).any():
                kernel[outside] = random.standard_normal(outside.sum())
            scale = np.sqrt(2 / (inputs + outputs)) / _STD_OF_TRUNCATED_NORMAL
            weights += [scale * kernel, np.zeros(outputs)]
        return tuple(weights)

    def draw_exponents(self, random: np.random.Generator) -> Float[Array, "flavour 2"]:
        """Draw alpha and beta uniformly from their ranges."""
        limits = np.array([(flavour.smallx, flavour.largex) for flavour in self.basis])
        return np.asarray(random.uniform(limits[..., 0], limits[..., 1]))

    def nodes(self, x: Float[Array, "x"]) -> Nodes:
        rules = sum_rules([flavour.fl for flavour in self.basis])
        x = np.concatenate([x, rules.x])
        return Nodes(np.stack([x, np.log(x)]), rules)

    def xf(
        self, weights: Weights, prefactor: Float[Tensor, "replica flavour node"], nodes: Nodes
    ) -> Float[Tensor, "replica flavour x"]:
        """Return the normalised PDF at the x that `nodes` was made for."""
        # The nodes are the last axis because they fill whole SIMD registers.
        signal = ops.broadcast_to(nodes.inputs, (prefactor.shape[0], *nodes.inputs.shape))
        layers = zip(weights[::2], weights[1::2], self.settings.activation_per_layer, strict=True)
        for kernel, bias, activation in layers:
            signal = _ACTIVATIONS[activation](ops.matmul(kernel, signal) + bias[:, :, None])
        unnormalised, rules = prefactor * signal, nodes.rules
        first = nodes.inputs.shape[1] - rules.x.shape[0]
        integrals = ops.sum(unnormalised[:, :, first:] * rules.weights, axis=2)
        wanted = rules.target - ops.sum(rules.others * integrals[:, None], axis=2)
        norm = wanted / (rules.ruled * integrals + (1 - rules.ruled))
        return norm[:, :, None] * unnormalised[:, :, :first]

    def evaluate(
        self, weights: Weights, exponents: Float[Array, "flavour 2"], x: Float[Array, "x"]
    ) -> Float[Array, "x flavour"]:
        """Return the PDF of one replica."""
        nodes = self.nodes(x)
        stack_of_one = (
            tuple(tensor[None] for tensor in weights),
            preprocessing(exponents, nodes)[None],
        )
        xf = self.xf(*backend.to_device((*stack_of_one, nodes)))
        return np.asarray(xf, float)[0].T


def preprocessing(
    exponents: Float[Array, "flavour 2"], nodes: Nodes
) -> Float[Array, "flavour node"]:
    x = nodes.inputs[0]
    return np.asarray(x ** (1 - exponents[:, :1]) * (1 - x) ** exponents[:, 1:])
