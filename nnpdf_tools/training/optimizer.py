"""Nadam on a stack of replicas, each with its own step count and its own clipping."""

from typing import NamedTuple

import numpy as np
from keras import ops

from nnpdf_tools.arrays import Float, Int, Tensor
from nnpdf_tools.card.schema import Optimizer
from nnpdf_tools.training.model import Weights

_BETA_1, _BETA_2, _EPSILON, _MOMENTUM_DECAY = 0.9, 0.999, 1e-7, 0.96


class Moments(NamedTuple):
    first: Weights
    second: Weights
    momentum_product: Float[Tensor, "replica"]


def initial_moments(weights: Weights) -> Moments:
    """Return the state of one replica before its first step."""
    zeros = tuple(np.zeros_like(tensor) for tensor in weights)
    return Moments(zeros, zeros, np.ones(()))


def per_replica(value: Float[Tensor, "replica"], like: Float[Tensor, "replica ..."]) -> Tensor:
    return ops.reshape(value, (-1,) + (1,) * (len(like.shape) - 1))


def update(
    settings: Optimizer,
    weights: Weights,
    gradients: Weights,
    moments: Moments,
    steps_done: Int[Tensor, "replica"],
) -> tuple[Weights, Moments]:
    """Take one step of Nadam (Dozat, ICLR 2016 workshop), with the constants of Keras 3.

        w -= rate (mu' m / (1 - mu' prod mu) + (1 - mu) g / (1 - prod mu)) / (sqrt(v^) + epsilon)

    Clipped gradients are about as small as epsilon, so its place sets the size of the step.
    """
    t = ops.cast(steps_done + 1, "float32")
    mu, next_mu = (_BETA_1 * (1 - 0.5 * ops.power(_MOMENTUM_DECAY, s)) for s in (t, t + 1))
    product = moments.momentum_product * mu
    factors = (
        next_mu / (1 - product * next_mu),
        (1 - mu) / (1 - product),
        1 - ops.power(_BETA_2, t),
    )

    def step(w: Tensor, g: Tensor, m: Tensor, v: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        of_m, of_g, of_v = (per_replica(factor, w) for factor in factors)
        g = _clipped(g, settings.clipnorm)
        m = m + (g - m) * (1 - _BETA_1)
        v = v + (g * g - v) * (1 - _BETA_2)
        change = settings.learning_rate * (of_m * m + of_g * g) / (ops.sqrt(v / of_v) + _EPSILON)
        return w - change, m, v

    stepped = map(step, weights, gradients, moments.first, moments.second)
    weights, first, second = zip(*stepped, strict=True)
    return weights, Moments(first, second, product)


def _clipped(gradient: Float[Tensor, "replica ..."], clipnorm: float) -> Tensor:
    """Clip each replica's tensor alone: one norm over the stack would couple the replicas."""
    axes = tuple(range(1, len(gradient.shape)))
    norm = ops.sqrt(ops.sum(gradient * gradient, axis=axes, keepdims=True))
    return gradient * (clipnorm / ops.maximum(norm, clipnorm))
