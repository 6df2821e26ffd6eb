"""The loss of each replica: chi2 of the training data, positivity and integrability."""

from typing import Any, NamedTuple

from keras import ops

from nnpdf_tools.arrays import Float, Tensor
from nnpdf_tools.card.parameters import Multiplier
from nnpdf_tools.replicas.reduction import Chi2Forms
from nnpdf_tools.theory.convolution import Algebra, Convolution, convolve

STEPS_PER_MULTIPLIER = 100

_ELU_ALPHA = 1e-7


class Objective(NamedTuple):
    """What all replicas share. The tables predict the coordinates, then the constraints' points."""

    tables: Convolution
    positivity: Float[Tensor, "constrained_point set"]  # 1 where a point belongs to a set
    integrability: Float[Tensor, "constrained_point set"]


class Terms(NamedTuple):
    loss: Float[Tensor, "replica"]
    chi2_training: Float[Tensor, "replica"]
    chi2_validation: Float[Tensor, "replica"]
    positivity: Float[Tensor, "replica set"]


def loss_terms(
    xf: Float[Tensor, "replica*candidate member x"],
    objective: Objective,
    forms: Chi2Forms,
    multipliers: Float[Tensor, "replica constrained_point"],
) -> Terms:
    """Return chi2_tr + sum ELU(-lambda O_pos) + sum (lambda O_int)^2 (arXiv:2109.02653, 3.1).

    Each replica may have several candidate PDFs, one after another.
    """
    (replicas, coordinates), algebra = forms.centre.shape, Algebra(ops, ops.stop_gradient, _product)
    predicted = ops.transpose(convolve(objective.tables, ops.transpose(xf), algebra))
    predicted = ops.reshape(predicted, (replicas, -1, predicted.shape[1]))
    chi2 = _chi2(predicted[:, :, :coordinates] - forms.centre[:, None], forms)
    scaled = multipliers[:, None] * predicted[:, :, coordinates:]
    scaled = ops.reshape(scaled, (xf.shape[0], multipliers.shape[1]))
    elu = ops.where(scaled < 0, -scaled, _ELU_ALPHA * ops.expm1(-ops.maximum(scaled, 0)))
    positivity = ops.matmul(elu, objective.positivity)
    integrability = ops.square(scaled * ops.sum(objective.integrability, axis=1))
    loss = chi2[0] + ops.sum(positivity, axis=1) + ops.sum(integrability, axis=1)
    return Terms(loss, chi2[0], chi2[1], positivity)


def _product(matrix: Float[Tensor, "row column"], f: Float[Tensor, "column replica"]) -> Tensor:
    """Multiply, with a gradient that never transposes the matrix, which is slow on a CPU."""

    @ops.custom_gradient
    def product(f: Tensor) -> tuple[Tensor, Any]:
        def backwards(upstream: Tensor) -> Tensor:
            return ops.transpose(ops.matmul(ops.transpose(upstream), matrix))

        return ops.matmul(matrix, f), backwards

    return product(f)


def _chi2(shift: Float[Tensor, "replica candidate coordinate"], forms: Chi2Forms) -> list[Tensor]:
    """Return d.G.d for training and for validation. As G is symmetric, its gradient is 2 G d."""
    total, start = [0.0, 0.0], 0
    for matrices in forms.matrices:
        replicas, size = matrices.shape[:2]
        stop = start + size - 1
        d = ops.concatenate([shift[:, :, start:stop], ops.ones_like(shift[:, :, :1])], axis=2)
        fixed = ops.stop_gradient(d)
        u = ops.matmul(fixed, ops.reshape(matrices, (replicas, size, 2 * size)))
        u = ops.reshape(u, (replicas, -1, 2, size))
        total = [total[i] + ops.sum(u[:, :, i] * (2 * d - fixed), axis=2) for i in range(2)]
        start = stop
    return [ops.reshape(part, (-1,)) for part in total]


def multiplier_schedule(given: Multiplier, maxlambda: float, epochs: int) -> tuple[float, float]:
    """Return the first lambda of a set, and its factor after every 100th step.

    What the card leaves open is chosen to reach maxlambda at the last epoch.
    """
    updates = epochs // STEPS_PER_MULTIPLIER
    if given.multiplier is None:
        initial = given.initial or 1.0
        return initial, (maxlambda / initial) ** (1 / max(updates, 1))
    return given.initial or maxlambda * given.multiplier**-updates, given.multiplier
