"""The surrogate against the plain loss, and training on it against direct steps."""

from dataclasses import replace

import keras
import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from own_theory import proton
from plain_training import plain_loss, plain_xf, prepared, smooth_network, stacked
from scipy.special import beta
from support import result, write_card

from nnpdf_tools.pdf.bases import PARTONS, in_components
from nnpdf_tools.pdf.sum_rules import TRAINING_NODES, trapezoids
from nnpdf_tools.theory.convolution import convolve, tangents_at
from nnpdf_tools.training import backend, surrogate, trust
from nnpdf_tools.training.loss import with_indices
from nnpdf_tools.training.trainer import Trainer
from nnpdf_tools.training.trust import Trust

PATIENT = {"parameters.epochs": 2600, "parameters.stopping_patience": 0.4}


@given(st.floats(1e-9, 0.3), st.integers(1, 60))
def test_rough_sum_rules_are_near_the_beta_function_on_any_nodes(least, count):
    given_x = np.geomspace(least, 0.9, count)
    x, dx = trapezoids(given_x)
    assert x[:count].tolist() == given_x.tolist() and len(x) < count + 55
    assert dx @ (x**-0.4 * (1 - x) ** 3) == pytest.approx(beta(0.6, 4), rel=0.02)
    assert dx @ (x**-0.1 * (1 - x) ** 5) == pytest.approx(beta(0.9, 6), rel=0.02)


@pytest.mark.slow
def test_the_surrogate_is_the_loss_to_second_order(shared, tmp_path):
    """On NNPDF's tables, since ours have no hadronic positivity."""
    card = yaml.safe_load((shared / "cards/global.yml").read_bytes())
    datasets = [e for e in card["dataset_inputs"] if e["dataset"].startswith(("NMC", "CDF", "D0"))]
    path = write_card(
        tmp_path / "some.yml", {"dataset_inputs": datasets}, shared / "cards/global.yml"
    )
    result("setupfit", path, "-o", tmp_path / "run")
    fit = prepared(tmp_path / "run", {"diagonal_basis": True})
    problem, task, at = fit.problem, fit.task(1), smooth_network(0)
    # The Hessian of all the data's chi2, from finite differences of the full tables.
    setup, xf = fit.setup, plain_xf(at, fit.setup.tables.x)
    moved = xf[..., None] + 1e-7 * np.eye(xf.size + 1)[1:].reshape(*xf.shape, -1)
    tangents = tangents_at(setup.tables, xf[..., None].astype("f4"))
    predicted = convolve(setup.tables, moved, tangents=tangents)[: len(setup.t0)]
    jacobian, ratios = (
        (predicted[:, 1:] - predicted[:, :1]).T / 1e-7,
        setup.tables.hadronic_ratios(),
    )
    whole = setup.data.whiten(jacobian)
    # The ratios are variables of their own, in the order of the reduced coordinates.
    reduced = problem.objective.tables
    order = [reduced.numerator[reduced.hadronic_ratios()], setup.tables.numerator[ratios]]
    own = np.eye(len(setup.t0))[ratios[np.argsort(order[1])][np.argsort(np.argsort(order[0]))]]
    z = setup.data.whiten(np.vstack([jacobian * (1 - own.sum(axis=0)), own]))
    columns = problem.surrogate.variables()
    assert not np.delete(z, columns, axis=0).any() and len(problem.surrogate.slopes) > 60 + len(own)

    model, multipliers = problem.model, backend.to_device(problem.multipliers(np.zeros(1, int)))
    objective, nodes, tables, curvature, forms, start = backend.to_device((
        problem.objective, model.nodes(setup.tables.x), problem.surrogate,
        (z[columns] @ z[columns].T)[None], stacked([task.forms]), stacked([at]),
    ))  # fmt: skip
    objective = with_indices(objective, problem.objective)
    tables = tables._replace(ratios=problem.surrogate.ratios, terms=problem.surrogate.terms)
    tangents = tangents_at(objective.tables, keras.ops.transpose(model.xf(start, nodes)), keras.ops)
    shared, hadronic = (objective, nodes, tables), surrogate.hadronic_rows(tables, tangents)
    expansion, _ = surrogate.expand(model, start, shared, forms, tangents, hadronic, multipliers)

    def terms(weights):
        ordered = keras.ops.take(multipliers, tables.order, axis=1)
        weights = backend.to_device(stacked([weights]))
        return surrogate.surrogate_terms(
            model, weights, tables, curvature, expansion, hadronic, ordered
        )

    def last_bias(shift):
        return at._replace(layers=(*at.layers[:-1], at.layers[-1] + shift))

    for direction in np.random.default_rng(0).normal(0, 2e-3, (3, 8)):
        near = [last_bias(sign * direction) for sign in (-1, 0, 1)]
        true = np.array([plain_loss(fit, task, weights, 0) for weights in near])
        ours = np.array([(t.loss[0], t.chi2[0, 1]) for t in map(terms, near)])
        assert ours[1] == pytest.approx(true[1], rel=1e-4)
        assert ours[2] - ours[0] == pytest.approx(true[2] - true[0], rel=0.01)
    # With the gradients taken away, what is left is each subset's share of the curvature.
    expansion = expansion._replace(chi2=0 * expansion.chi2, gradients=0 * expansion.gradients)
    shift = (plain_xf(near[0], setup.tables.x) - xf).ravel() @ whole
    assert terms(near[0]).chi2[0].numpy() == pytest.approx(
        shift @ shift * np.array([0.75, 0.25]), rel=0.02
    )


@pytest.mark.slow
def test_the_shared_curvature_is_that_of_the_data_at_their_t0(small_setup):
    fit = prepared(small_setup)
    setup, curvature = fit.setup, fit.task(1).curvature()
    partons = proton(setup.tables.x)
    xf = np.stack([partons.get(parton, 0 * setup.tables.x) for parton in PARTONS], axis=1)
    xf = in_components(xf, fit.problem.model.basis.components)
    for component in np.eye(8)[:3]:
        shift = 1e-4 * xf * component
        both = convolve(setup.tables, np.stack([xf, xf + shift], axis=2))[: len(setup.t0)]
        expected = np.sum(setup.data.whiten(change := both[:, 1] - both[:, 0]) ** 2)
        variables = np.append(shift, change[setup.tables.hadronic_ratios()])
        assert variables @ curvature @ variables == pytest.approx(expected, rel=0.3)


def test_trust_is_earned_by_settling_and_lost_by_errors():
    def after(trust, *errors):
        for error in errors:
            trust = trust.after_a_round(np.array([0, 0, error, error, -error, 1e9, 1e9]))
        return trust

    flat, falling = (
        [np.array([2.0, 2]), np.array([1.99, 9])],
        [np.array([3.0, 2]), np.array([2.0, 2])],
    )
    new = Trust.at_first(has_hadronic_data=False)
    assert new.wait and not new.after_direct_steps(flat, reached_chi2=True).wait
    assert new.after_direct_steps(flat, False) == new.after_direct_steps(falling, True) == new
    assert Trust.at_first(has_hadronic_data=True).after_direct_steps(flat, True).wait
    assert after(Trust(0), 10).wait and not after(Trust(0), 1, 10).wait
    assert after(Trust(0), 1, 10, 10).wait and after(Trust(0), *[1] * 20, *[10] * 4).wait
    assert after(Trust(0), 1, 1, 100).wait and after(Trust(0), 1, 1, np.nan).wait


def same(one, other):
    np.testing.assert_equal(tuple(one.weights), tuple(other.weights))
    np.testing.assert_equal(one.history, other.history)


@pytest.mark.slow
def test_training_on_the_surrogate(small_setup, monkeypatch):
    """One test, since compiling takes most of its time. The small card would seldom be trusted."""
    monkeypatch.setattr(trust, "_FIRST_WAIT", {True: 1})
    monkeypatch.setattr(trust, "_ACCURATE", 30)
    fit = prepared(small_setup, PATIENT)
    trainer, tasks = Trainer(fit.problem, 3), [replace(fit.task(n + 1), label=n) for n in range(7)]

    def trained(tasks, trainer=trainer):
        return {outcome.label: outcome for outcome in trainer.train(tasks)}

    together, without = trained(tasks), Trainer(replace(fit.problem, surrogate=None), 3)
    without._direct_steps = trainer._direct_steps
    direct = trained(tasks, without)
    moved = [n for n in range(7) if together[n].best_epoch not in (None, direct[n].best_epoch)]
    for n in moved:
        outcome, task = together[n], fit.task(n + 1)
        xf = fit.problem.model.evaluate(outcome.weights, fit.setup.tables.x, TRAINING_NODES)
        exact = plain_loss(fit, task, None, outcome.best_epoch, xf)[1] / task.forms.points[1]
        assert outcome.chi2[1] == pytest.approx(exact, rel=1e-4)
        assert len(outcome.history) == outcome.stop_epoch // 100
    same(trained([tasks[moved[-1]]])[moved[-1]], together[moved[-1]])

    def once_one_is_on_the_surrogate(_):
        return any(progress.state[-1][1] for _, progress in trainer.unfinished())

    list(trainer.train(tasks, once_one_is_on_the_surrogate))
    resumed = [replace(tasks[n], progress=progress) for n, progress in trainer.unfinished()]
    assert resumed
    for n, outcome in trained(resumed[::-1]).items():
        same(outcome, together[n])

    # A surrogate that never serves leaves no trace.
    spoilt = replace(tasks[moved[0]], curvature=lambda: np.nan * tasks[0].curvature())
    same(trained([spoilt])[moved[0]], direct[moved[0]])


def test_no_gradient_is_scattered(small_setup):
    """A GPU would add its terms in an order that changes from run to run."""
    import tensorflow as tf

    from nnpdf_tools.training.loss import loss_terms

    fit = prepared(small_setup)
    problem, task = fit.problem, fit.task(1)
    xf = plain_xf(smooth_network(0), fit.setup.tables.x).T
    objective, forms, multipliers, xf = backend.to_device(
        (problem.objective, stacked([task.forms]), problem.multipliers(np.zeros(1, int)), xf[None])
    )
    objective = with_indices(objective, problem.objective)

    @tf.function(autograph=False)
    def gradient(xf):
        return 1.0 * backend.gradient(lambda f: loss_terms(f, objective, forms, multipliers), xf)[0]

    kinds = {op.type for op in gradient.get_concrete_function(xf).graph.get_operations()}
    assert "GatherV2" in kinds and not [k for k in kinds if "Segment" in k or "Scatter" in k]
