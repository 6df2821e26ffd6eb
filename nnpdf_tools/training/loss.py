"""The loss of each replica: chi2 of the training data, positivity and integrability."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from keras import ops

from nnpdf_tools.arrays import Array, Float, Int, Tensor
from nnpdf_tools.card.parameters import STEPS_PER_MULTIPLIER, Multiplier
from nnpdf_tools.replicas.reduction import Chi2Forms
from nnpdf_tools.theory.convolution import ArrayOps, PackedTables, Tangents, block_product, convolve
from nnpdf_tools.training import backend

_ELU_ALPHA = 1e-7


class LossTables(NamedTuple):
    """The tables of the loss, which all replicas share.

    They predict the coordinates of `replicas.reduction`, and then the positivity and integrability
    points.
    """

    tables: PackedTables
    transposed: Float[Tensor, "column row"]  # of `tables.linear`
    positivity: Float[Tensor, "constrained_point set"]  # 1 where a point belongs to a set
    integrability: Float[Tensor, "constrained_point set"]


def with_indices(on_device: LossTables, on_host: LossTables) -> LossTables:
    """Return the device's tables with the host's row and column numbers, as `loss_terms` needs."""
    tables, host = on_device.tables, on_host.tables
    quadratic = (
        ours._replace(columns=theirs.columns)
        for ours, theirs in zip(tables.quadratic, host.quadratic, strict=True)
    )
    return on_device._replace(
        tables=host._replace(linear=tables.linear, quadratic=tuple(quadratic))
    )


class LossTerms(NamedTuple):
    """The total loss of each replica, and the parts of it that early stopping needs."""

    loss: Float[Tensor, "replica"]
    chi2_training: Float[Tensor, "replica"]
    positivity: Float[Tensor, "replica set"]
    shift: Float[Tensor, "replica coordinate"]  # d, from which the validation chi2 follows


def loss_terms(
    xf: Float[Tensor, "replica*candidate component x"],
    objective: LossTables,
    forms: Chi2Forms,
    multipliers: Float[Tensor, "replica constrained_point"],
    tangents: Tangents | None = None,
) -> LossTerms:
    """Return the loss and its parts (arXiv:2109.02653, section 3.1).

        loss = chi2_tr + sum ELU(-lambda O_pos) + sum (lambda O_int)^2

    Each replica may have several candidate PDFs, one after another.
    """
    replicas, coordinates = forms.centre.shape
    array_ops = differentiable(objective.transposed)
    predicted = ops.transpose(convolve(objective.tables, ops.transpose(xf), array_ops, tangents))
    predicted = ops.reshape(predicted, (replicas, -1, predicted.shape[1]))
    shift = predicted[:, :, :coordinates] - forms.centre[:, None]
    training = ops.reshape(chi2(shift, forms.training), (-1,))
    scaled = multipliers[:, None] * predicted[:, :, coordinates:]
    scaled = ops.reshape(scaled, (xf.shape[0], multipliers.shape[1]))
    positivity, penalty = constraint_terms(scaled, objective.positivity, objective.integrability)
    return LossTerms(
        training + penalty, training, positivity, ops.reshape(shift, (-1, coordinates))
    )


def constraint_terms(
    scaled: Float[Tensor, "replica constrained_point"],
    positivity: Float[Tensor, "constrained_point set"],
    integrability: Float[Tensor, "constrained_point set"],
) -> tuple[Float[Tensor, "replica set"], Float[Tensor, "replica"]]:
    """Return each positivity set's term, and the sum of all the terms, from lambda O."""
    elu = ops.where(scaled < 0, -scaled, _ELU_ALPHA * ops.expm1(-ops.maximum(scaled, 0)))
    each = elu * ops.sum(positivity, axis=1) + ops.square(scaled * ops.sum(integrability, axis=1))
    return ops.matmul(elu, positivity), ops.sum(each, axis=1)


def differentiable(transposed: Float[Tensor, "column row"]) -> ArrayOps:
    """Return the array operations for the trainer, with the transpose of its linear tables."""
    return ArrayOps(ops, ops.stop_gradient, partial(_product, transposed), _take)


def _product(transposed: Tensor, matrix: Tensor, f: Float[Tensor, "column replica"]) -> Tensor:
    """Return matrix @ f. On a CPU, its gradient is twice as fast from a stored transpose."""

    @ops.custom_gradient
    def product(f: Tensor) -> tuple[Tensor, Any]:
        def backwards(upstream: Tensor) -> Tensor:
            return ops.matmul(transposed, upstream)

        return ops.matmul(matrix, f), backwards

    return product(f)


def _take(
    rows: Float[Tensor, "row replica"], indices: Int[Array, "taken"], constant: int
) -> Tensor:
    """Return rows[indices]. The first `constant` rows get no gradient.

    The usual gradient scatters, and a GPU then adds in an order that changes from run to run.
    This one gathers each row's copies, and adds them in a fixed order.
    """
    counted = np.flatnonzero(indices >= constant)
    counted = counted[np.argsort(indices[counted], kind="stable")]
    row = indices[counted]
    copy = np.arange(len(row)) - np.searchsorted(row, row)
    copies = np.full((copy.max(initial=0) + 1, rows.shape[0]), len(indices), np.int32)
    copies[copy, row] = counted

    @ops.custom_gradient
    def take(rows: Tensor) -> tuple[Tensor, Any]:
        def backwards(upstream: Tensor) -> Tensor:
            padded = ops.concatenate([upstream, ops.zeros_like(upstream[:1])])
            return ops.sum(backend.gather(padded, copies), axis=0)

        return backend.gather(rows, indices), backwards

    return take(rows)


def chi2(
    shift: Float[Tensor, "replica candidate coordinate"], matrices: tuple[Tensor, ...]
) -> Float[Tensor, "replica candidate"]:
    """Return chi2 = d.G.d, for the shifts d and the blocks of G from `replicas.reduction`.

    G is symmetric, so the gradient is 2 G d. Written this way, it needs no second product with G.
    """
    fixed = ops.stop_gradient(shift)
    return ops.sum(block_product(fixed, matrices, ops) * (2 * shift - fixed), axis=2)


def multiplier_schedule(given: Multiplier, maxlambda: float, epochs: int) -> tuple[float, float]:
    """Return the first lambda of a set, and its factor after every 100th step.

    What the card leaves open is chosen to reach maxlambda at the last epoch.
    """
    updates = epochs // STEPS_PER_MULTIPLIER
    if given.multiplier is None:
        initial = 1.0 if given.initial is None else given.initial
        return initial, initial and (maxlambda / initial) ** (1 / max(updates, 1))
    if given.initial is None:
        return given.multiplier and maxlambda * given.multiplier**-updates, given.multiplier
    return given.initial, given.multiplier
