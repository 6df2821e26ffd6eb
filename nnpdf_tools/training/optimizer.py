"""Gradient descent on a stack of replicas, each with its own step count and its own clipping.

The formulae and the constants are those of Keras 3. Clipped gradients can be as small as
epsilon, so its place in each formula sets the size of the step.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from keras import ops, tree

from nnpdf_tools.arrays import Float, Int, Tensor
from nnpdf_tools.card.parameters import Optimizer
from nnpdf_tools.training import backend
from nnpdf_tools.training.model import Weights

_BETA_1, _BETA_2, _EPSILON = 0.9, 0.999, 1e-7

Slots = tuple[Tensor, ...]  # what an optimiser remembers of one tensor


class OptimizerState(NamedTuple):
    """What the optimiser carries from step to step, such as its running means of gradients."""

    slots: tuple[Slots, ...]
    momentum_product: Float[Tensor, "replica"]  # Nadam's prod mu, over the steps so far


class _Corrections(NamedTuple):
    """The bias factors, which depend only on the step t."""

    first: Tensor  # 1 - beta_1^t
    second: Tensor  # 1 - beta_2^t
    of_momentum: Tensor  # Nadam's mu' / (1 - mu' prod mu)
    of_gradient: Tensor  # and (1 - mu) / (1 - prod mu)


def _running_mean(old: Tensor, new: Tensor, decay: float) -> Tensor:
    return old + (new - old) * (1 - decay)


def _nadam(t: _Corrections, g: Tensor, m: Tensor, v: Tensor) -> Slots:
    m, v = _running_mean(m, g, _BETA_1), _running_mean(v, g * g, _BETA_2)
    return (t.of_momentum * m + t.of_gradient * g) / (ops.sqrt(v / t.second) + _EPSILON), m, v


def _adam(t: _Corrections, g: Tensor, m: Tensor, v: Tensor) -> Slots:
    m, v = _running_mean(m, g, _BETA_1), _running_mean(v, g * g, _BETA_2)
    return ops.sqrt(t.second) / t.first * m / (ops.sqrt(v) + _EPSILON), m, v


def _amsgrad(t: _Corrections, g: Tensor, m: Tensor, v: Tensor, v_max: Tensor) -> Slots:
    _, m, v = _adam(t, g, m, v)
    v_max = ops.maximum(v_max, v)
    return ops.sqrt(t.second) / t.first * m / (ops.sqrt(v_max) + _EPSILON), m, v, v_max


def _adamax(t: _Corrections, g: Tensor, m: Tensor, u: Tensor) -> Slots:
    m, u = _running_mean(m, g, _BETA_1), ops.maximum(_BETA_2 * u, ops.abs(g))
    return m / (t.first * (u + _EPSILON)), m, u


def _adagrad(_: _Corrections, g: Tensor, total: Tensor) -> Slots:
    total = total + g * g
    return g / ops.sqrt(total + _EPSILON), total


def _adadelta(_: _Corrections, g: Tensor, v: Tensor, steps: Tensor) -> Slots:
    v = _running_mean(v, g * g, 0.95)
    change = ops.sqrt(steps + _EPSILON) * g / ops.sqrt(v + _EPSILON)
    return change, v, _running_mean(steps, change * change, 0.95)


def _rmsprop(_: _Corrections, g: Tensor, v: Tensor) -> Slots:
    v = _running_mean(v, g * g, 0.9)
    return g / ops.sqrt(v + _EPSILON), v


# Each optimiser's rule, and the initial values of its slots. A rule returns the change per unit
# of learning rate, and then the new slots.
_RULES: dict[str, tuple[Callable[..., Slots], tuple[float, ...]]] = {
    "Nadam": (_nadam, (0, 0)),
    "Adam": (_adam, (0, 0)),
    "Amsgrad": (_amsgrad, (0, 0, 0)),
    "Adamax": (_adamax, (0, 0)),
    "Adagrad": (_adagrad, (0.1,)),
    "Adadelta": (_adadelta, (0, 0)),
    "RMSprop": (_rmsprop, (0,)),
    "SGD": (lambda _, g: (g,), ()),
}


def initial_optimizer_state(settings: Optimizer, weights: Weights) -> OptimizerState:
    """Return the state of one replica before its first step."""
    starts = _RULES[settings.optimizer_name][1] if settings.optimizer_name in _RULES else ()
    slots = tuple(tuple(np.full(w.shape, float(s)) for s in starts) for w in tree.flatten(weights))
    return OptimizerState(slots, np.ones(()))


def per_replica(value: Float[Tensor, "replica"], like: Float[Tensor, "replica ..."]) -> Tensor:
    """Reshape one number per replica so that it broadcasts against `like`."""
    return ops.reshape(value, (-1,) + (1,) * (len(like.shape) - 1))


def update(
    settings: Optimizer,
    weights: Weights,
    gradients: Weights,
    optimizer_state: OptimizerState,
    steps_done: Int[Tensor, "replica"],
) -> tuple[Weights, OptimizerState]:
    """Take one step: clip the gradients, and return the new weights and optimiser state."""
    t = backend.floats(steps_done + 1)
    mu, next_mu = (_BETA_1 * (1 - 0.5 * ops.exp(s * np.log(0.96).item())) for s in (t, t + 1))
    product = optimizer_state.momentum_product * mu
    factors = (
        *(-ops.expm1(t * np.log(beta).item()) for beta in (_BETA_1, _BETA_2)),
        next_mu / (1 - product * next_mu),
        (1 - mu) / (1 - product),
    )
    # Keras clips each of its variables alone: a net's kernel, its bias, or one exponent.
    clipped = [_clipped(g, settings.clipnorm, range(2, len(g.shape))) for g in gradients.layers]
    clipped.append(ops.clip(gradients.exponents, -settings.clipnorm, settings.clipnorm))
    rule, stepped, slots = _RULES[settings.optimizer_name][0], [], []
    for w, g, old in zip(tree.flatten(weights), clipped, optimizer_state.slots, strict=True):
        change, *new = rule(_Corrections(*(per_replica(value, w) for value in factors)), g, *old)
        stepped.append(w - settings.rate * change)
        slots.append(tuple(new))
    return Weights(tuple(stepped[:-1]), stepped[-1]), OptimizerState(tuple(slots), product)


def _clipped(gradient: Float[Tensor, "replica net ..."], clipnorm: float, axes: range) -> Tensor:
    """Clip each net's gradient to `clipnorm`. One norm for the stack would couple the replicas."""
    norm = ops.sqrt(ops.sum(gradient * gradient, axis=tuple(axes), keepdims=True))
    return gradient * (clipnorm / ops.maximum(norm, clipnorm))
