"""A surrogate of the loss near a PDF a, whose cost does not grow with the data.

    chi2(f) = chi2(a) + g.(f - a) + c (f - a).H.(f - a)

The value and the gradient g at a are the replica's own, for training and for validation. The
curvature H is that of all the data, and c is the share of them in each subset. The constraints are
not approximated, except that hadronic ones are taken to first order. The sum rules are integrated
roughly, on the nodes of the tables, and corrected by the difference at a.

A ratio of hadronic rows, such as that of Drell-Yan on deuterium to that on hydrogen, is far from
linear in f. So each is a variable beside f, and is computed from the replica's own tangents.
"""

from typing import NamedTuple

import numpy as np
from keras import ops

from nnpdf_tools.arrays import Array, Float, Int, Tensor
from nnpdf_tools.replicas.reduction import Chi2Forms
from nnpdf_tools.theory.convolution import (
    FIRST_TABLE_ROW,
    UNIT_ROW,
    ZERO_ROW,
    PackedTables,
    Tangents,
    combined,
)
from nnpdf_tools.training import backend
from nnpdf_tools.training.loss import (
    LossTables,
    LossTerms,
    constraint_terms,
    differentiable,
    loss_terms,
)
from nnpdf_tools.training.model import Model, Nodes, Weights, normalised

# A subset's curvature is at most H. With less than half of that, steps could overshoot and grow.
_LEAST_TRAINING_SHARE = 0.6
# Rough costs in a direct step, counted in multiplications by a matrix that the stack shares.
_COST_OF_A_TANGENT, _COST_OF_SUM_RULES = 30, 500_000


class SurrogateTables(NamedTuple):
    """What the surrogates of all replicas share. Columns go by component, and then by x.

    The constrained points are reordered: the linear ones, and then the hadronic ones.
    """

    nodes: Nodes
    measured: Int[Tensor, "component measured_x"]  # the tables' columns from the data's least x on
    order: Int[Tensor, "constrained_point"]
    linear: Float[Tensor, "linear_point column"]
    transposed: Float[Tensor, "column linear_point"]
    # The hadronic rows are those of the constraints, and then those of the ratios.
    slopes: Int[Tensor, "hadronic_row column"]  # places in the tangents, or past them for a 0
    ratios: Int[Array, "ratio"]  # their coordinates
    terms: Int[Array, "3 ratio"]  # their rows, among 0, 1 and the hadronic ones
    positivity: Float[Tensor, "constrained_point set"]
    integrability: Float[Tensor, "constrained_point set"]

    def variables(self) -> Int[Array, "variable"]:
        """Return the rows of `replicas.curvature` that a surrogate depends on, in its order."""
        return np.append(self.measured, self.linear.shape[1] + np.arange(len(self.ratios)))


class Expansion(NamedTuple):
    """What a replica's surrogate knows of the PDF a."""

    variables: Float[Tensor, "replica variable"]
    chi2: Float[Tensor, "replica 2"]  # for training and validation
    gradients: Float[Tensor, "replica 2 variable"]
    shares: Float[Tensor, "replica 2"]
    integrals: Float[Tensor, "replica component"]  # what the rough ones lack


class HadronicRows(NamedTuple):
    """Each replica's hadronic rows of constraints and ratios, to first order: offset + slopes.f."""

    offset: Float[Tensor, "replica hadronic_row"]
    slopes: Float[Tensor, "replica hadronic_row column"]

    def at(self, xf: Float[Tensor, "replica component x"]) -> Float[Tensor, "replica hadronic_row"]:
        """Return the rows' values for these PDFs."""
        return self.offset + ops.matmul(self.slopes, ops.reshape(xf, (xf.shape[0], -1, 1)))[:, :, 0]


class SurrogateTerms(NamedTuple):
    """The surrogate loss of each replica, and the parts of it that early stopping needs."""

    loss: Float[Tensor, "replica"]
    chi2: Float[Tensor, "replica 2"]
    positivity: Float[Tensor, "replica set"]


def surrogate_tables(model: Model, objective: LossTables, full: PackedTables) -> SurrogateTables:
    """Take the constraints out of the tables of the loss. `full` are those before the reduction."""
    tables, constraints = objective.tables, len(objective.positivity)
    rows = tables.numerator[len(tables.numerator) - constraints :] - FIRST_TABLE_ROW
    order = np.argsort(rows >= len(tables.linear), kind="stable")
    linear, hadronic = np.split(rows[order], [np.sum(rows < len(tables.linear))])
    columns = np.arange(tables.linear.shape[1], dtype=np.int32).reshape(len(tables.x), -1).T
    matrix = tables.linear[linear][:, columns.ravel()]
    terms = tables.terms()[:, (ratios := tables.hadronic_ratios())]
    of_ratios = np.setdiff1d(terms, ZERO_ROW)
    renumbered = FIRST_TABLE_ROW + len(hadronic) + np.searchsorted(of_ratios, terms)
    hadronic = np.append(hadronic, of_ratios - FIRST_TABLE_ROW)
    return SurrogateTables(
        model.few_nodes(tables.x),
        columns[:, _first_column(full, len(full.numerator) - constraints) // len(columns) :],
        order.astype(np.int32),
        matrix,
        matrix.T,
        _places_in_tangents(tables)[hadronic - len(tables.linear)][:, columns.ravel()],
        ratios,
        np.where(terms == ZERO_ROW, ZERO_ROW, renumbered).astype(np.int32),
        objective.positivity[order],
        objective.integrability[order],
    )


def suits(objective: LossTables) -> bool:
    """Tell whether a surrogate is possible, and would be faster than the loss.

    Every constraint must be a plain row. And H grows as the square of the nodes, of which tables
    on different x grids have many.
    """
    tables = objective.tables
    _, subtracted, denominator = tables.terms()[:, ::-1][:, : len(objective.positivity)]
    tangents = sum(len(matrices) * len(columns) for columns, matrices in tables.quadratic)
    saved = 2 * tables.linear.size + _COST_OF_A_TANGENT * tangents + _COST_OF_SUM_RULES
    is_plain = np.all((subtracted == ZERO_ROW) & (denominator == UNIT_ROW))
    return bool(is_plain and tables.linear.shape[1] ** 2 < saved)


def _first_column(tables: PackedTables, points: int) -> int:
    """Return the first column on which any of the first `points` depends."""
    is_used = [tables.linear != 0] + [
        np.tile(np.arange(tables.linear.shape[1]) == columns.min(), (len(matrices), 1))
        for columns, matrices in tables.quadratic
    ]
    rows = np.setdiff1d(tables.terms()[:, :points], [ZERO_ROW, UNIT_ROW]) - FIRST_TABLE_ROW
    return int(np.argmax(np.vstack(is_used)[rows].any(axis=0)))


def _places_in_tangents(tables: PackedTables) -> Int[Array, "hadronic_row column"]:
    sizes = [len(matrices) * len(columns) for columns, matrices in tables.quadratic]
    places, first = [np.empty((0, tables.linear.shape[1]), np.int32)], 0
    for (columns, matrices), size in zip(tables.quadratic, sizes, strict=True):
        places.append(np.full((len(matrices), tables.linear.shape[1]), sum(sizes), np.int32))
        places[-1][:, columns] = first + np.arange(size).reshape(len(matrices), -1)
        first += size
    return np.vstack(places)


def hadronic_rows(shared: SurrogateTables, tangents: Tangents) -> HadronicRows:
    """Pick the tangents of constraints and ratios from those of all the hadronic rows."""
    width = tangents.anchor.shape[-1]
    flat = [ops.reshape(slopes, (width, -1)) for slopes in tangents.slopes]
    flat.append(ops.zeros_like(flat[0][:, :1]))
    slopes = ops.take(ops.concatenate(flat, axis=1), shared.slopes, axis=1)
    anchor = ops.reshape(ops.transpose(tangents.anchor), (width, 1, -1))
    return HadronicRows(-ops.sum(slopes * anchor, axis=2), 2 * slopes)


def surrogate_terms(
    model: Model,
    weights: Weights,
    shared: SurrogateTables,
    curvature: Float[Tensor, "fold variable variable"],
    at: Expansion,
    hadronic: HadronicRows | None,
    multipliers: Float[Tensor, "replica constrained_point"],
) -> SurrogateTerms:
    """Return the surrogate loss. There is one curvature for all replicas, or one for each."""
    unnormalised, integrals = model.unnormalised(weights, shared.nodes)
    xf = normalised(unnormalised, integrals + at.integrals, shared.nodes.rules)
    rows = hadronic.at(xf) if hadronic else xf[:, 0, :0]
    shift = ops.concatenate([_measured(xf, shared), _ratios(rows, shared)], axis=1) - at.variables
    width, used = shift.shape
    fixed = ops.stop_gradient(shift)
    bent = ops.reshape(
        ops.matmul(ops.reshape(fixed, (curvature.shape[0], -1, used)), curvature), shift.shape
    )
    # As in `loss.chi2`, the gradient needs no second product with the matrix.
    training = at.gradients[:, 0] * shift + at.shares[:, :1] * bent * (2 * shift - fixed)
    validation = (at.gradients[:, 1] + at.shares[:, 1:] * bent) * fixed
    training = at.chi2[:, 0] + ops.sum(training, axis=1)
    validation = at.chi2[:, 1] + ops.sum(validation, axis=1)

    values = [rows[:, : shared.order.shape[0] - shared.linear.shape[0]]]
    if shared.linear.shape[0]:  # XLA cannot differentiate an empty product
        f = ops.transpose(ops.reshape(xf, (width, -1)))
        values.insert(0, ops.transpose(differentiable(shared.transposed).product(shared.linear, f)))
    scaled = multipliers * ops.concatenate(values, axis=1)
    positivity, penalty = constraint_terms(scaled, shared.positivity, shared.integrability)
    loss = training + penalty + model.penalty(weights)
    return SurrogateTerms(loss, ops.stack([training, validation], axis=1), positivity)


def expand(
    model: Model,
    weights: Weights,
    tables: tuple[LossTables, Nodes, SurrogateTables],
    forms: Chi2Forms,
    tangents: Tangents | None,
    hadronic: HadronicRows | None,
    multipliers: Float[Tensor, "replica constrained_point"],
) -> tuple[Expansion, SurrogateTerms]:
    """Return the expansion at these weights, and the true terms there."""
    objective, nodes, shared = tables
    unnormalised, integrals = model.unnormalised(weights, nodes)
    xf = normalised(unnormalised, integrals, nodes.rules)

    def ratios(xf: Tensor) -> Float[Tensor, "replica ratio"]:
        return _ratios(hadronic.at(xf) if hadronic else xf[:, 0, :0], shared)

    def gradient(matrices: tuple[Tensor, ...]) -> tuple[Tensor, tuple[Tensor, LossTerms]]:
        """Return the gradient of a subset's chi2 by the variables, with that chi2 and the terms."""

        def of_subset(at: tuple[Tensor, Tensor]) -> tuple[Tensor, LossTerms]:
            subset = forms._replace(training=matrices, centre=at[1])
            terms = loss_terms(at[0], objective, subset, multipliers, tangents)
            return terms.chi2_training, terms

        (by_xf, by_centre), results = backend.gradient(of_subset, (xf, forms.centre))
        if not len(shared.ratios):
            return _measured(by_xf, shared), results
        by_ratios = -ops.take(by_centre, shared.ratios, axis=1)
        through_ratios, _ = backend.gradient(lambda xf: (by_ratios * ratios(xf),), xf)
        return ops.concatenate([_measured(by_xf - through_ratios, shared), by_ratios], 1), results

    of_training, (training, terms) = gradient(forms.training)
    of_validation, (validation, _) = gradient(forms.validation)
    both = ops.stack([training, validation], axis=1)
    expansion = Expansion(
        ops.concatenate([_measured(xf, shared), ratios(xf)], axis=1),
        both,
        ops.stack([of_training, of_validation], axis=1),
        ops.maximum(forms.shares, backend.rounded(np.array([_LEAST_TRAINING_SHARE, 0]))),
        integrals - model.unnormalised(weights, shared.nodes)[1],
    )
    return expansion, SurrogateTerms(terms.loss + model.penalty(weights), both, terms.positivity)


def _measured(
    xf: Float[Tensor, "replica component x"], shared: SurrogateTables
) -> Float[Tensor, "replica measured_column"]:
    return ops.reshape(xf[:, :, -shared.measured.shape[1] :], (xf.shape[0], -1))


def _ratios(
    rows: Float[Tensor, "replica hadronic_row"], shared: SurrogateTables
) -> Float[Tensor, "replica ratio"]:
    if not len(shared.ratios):
        return rows[:, :0]
    constants = [ops.zeros_like(rows[:, :1]), ops.ones_like(rows[:, :1])]
    rows = ops.transpose(ops.concatenate([*constants, rows], axis=1))
    return ops.transpose(combined(rows, shared.terms, differentiable(shared.transposed)))
