"""The trainer's parts, against plain double-precision formulae and against Keras."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.integrate import quad_vec
from support import card_text, nnpdf

from nnpdf_tools.card.loader import load_card, parse_card
from nnpdf_tools.card.schema import Multiplier
from nnpdf_tools.pdf.sum_rules import quadrature
from nnpdf_tools.replicas.reduction import reduce_data
from nnpdf_tools.replicas.sampling import draw_sample
from nnpdf_tools.stages.stored import read_replica, read_setup
from nnpdf_tools.theory.convolution import convolve
from nnpdf_tools.training import backend, optimizer, stopping
from nnpdf_tools.training.loss import Terms, loss_terms, multiplier_schedule
from nnpdf_tools.training.model import Model, preprocessing
from nnpdf_tools.training.problem import make_problem, make_task
from nnpdf_tools.training.trainer import Trainer

backend.use_device(0)


def prepared(folder, **changes):
    card = parse_card(card_text(changes, folder / "card.yml"), "card")
    setup = read_setup(folder / "setup.h5")
    reduction = reduce_data(setup.tables, setup.data, setup.t0)
    problem = make_problem(card, reduction, setup.constraint_sizes)

    def task(replica):
        sample = draw_sample(card, setup.data, replica)
        return make_task(problem.model, reduction, sample, card.nnseed, replica)

    return SimpleNamespace(card=card, setup=setup, problem=problem, task=task)


def plain_xf(weights, exponents, x):
    """The NNPDF4.0 model, for the flavours sng, g, v, v3, v8, t3, t8, t15."""

    def raw(x):
        w1, b1, w2, b2, w3, b3 = weights
        network = np.tanh(np.tanh(np.c_[x, np.log(x)] @ w1.T + b1) @ w2.T + b2) @ w3.T + b3
        return x[:, None] ** (1 - exponents[:, 0]) * (1 - x[:, None]) ** exponents[:, 1] * network

    nodes, dx = quadrature()
    momentum, number = dx @ raw(nodes), dx / nodes @ raw(nodes)
    return raw(x) * [1, (1 - momentum[0]) / momentum[1], *([3, 1, 3] / number[2:5]), 1, 1, 1]


def plain_loss(fit, task, weights, step):
    """Return the loss and the validation chi2, from the full tables and covariance."""
    setup, card, sample = fit.setup, fit.card, task.sample
    xf = plain_xf(weights, task.exponents, setup.tables.x)
    predicted = convolve(setup.tables, xf[..., None])[:, 0]
    residual, chi2 = predicted[: len(setup.t0)] - sample.target, np.zeros(2)
    for block in setup.data.blocks:
        pulls, training = residual[block.points] / block.sigma, sample.training[block.points]
        for i, chosen in enumerate([training, ~training]):
            if card.diagonal_basis:
                chi2[i] += np.sum(((pulls @ block.eigenvectors) ** 2 / block.eigenvalues)[chosen])
            else:
                part = block.correlation[np.ix_(chosen, chosen)]
                chi2[i] += pulls[chosen] @ np.linalg.solve(part, pulls[chosen])
    loss, settings = chi2[0], card.parameters
    sets = np.split(predicted[len(setup.t0) :], np.cumsum(setup.constraint_sizes)[:-1])
    for given, values in zip(card.constraints, sets, strict=True):
        positive = "_POS_" in given.dataset
        first = (settings.positivity if positive else settings.integrability).initial
        z = -values * first * (given.maxlambda / first) ** (step // 100 / (settings.epochs // 100))
        loss += np.sum(np.where(z > 0, z, 1e-7 * np.expm1(-np.abs(z))) if positive else z**2)
    return loss, chi2[1]


def stacked(trees):
    import keras

    return keras.tree.map_structure(lambda *arrays: np.stack(arrays), *trees)


def trainer_loss(fit, tasks, step):
    model, objective = fit.problem.model, fit.problem.objective
    nodes = model.nodes(objective.tables.x)
    stack = stacked([(t.weights, preprocessing(t.exponents, nodes), t.forms) for t in tasks])
    multipliers = fit.problem.multipliers(np.full(len(tasks), step))

    def evaluate(weights, prefactor, forms, nodes, objective, multipliers):
        def loss(weights):
            terms = loss_terms(model.xf(weights, prefactor, nodes), objective, forms, multipliers)
            return terms.loss, terms

        return backend.gradient(loss, weights)

    arguments = backend.to_device((*stack, nodes, objective, multipliers))
    return backend.to_host(backend.compiled(evaluate)(*arguments))


@pytest.fixture(scope="module")
def global_setup(shared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("global")
    nnpdf("setupfit", shared / "cards/global.yml", "-o", folder)
    return folder


@pytest.fixture(scope="module")
def trained(small_run):
    folder, result = small_run
    return read_replica(folder / f"replicas/replica_{result['postfit']['members'][0]:04d}.h5")


@pytest.mark.parametrize(("size", "by_modes"), [("small", True), ("small", False), ("all", False)])
def test_loss_and_gradient_match_double_precision(small_run, trained, request, size, by_modes):
    folder = small_run[0] if size == "small" else request.getfixturevalue("global_setup")
    fractions = {f"dataset_inputs.{number}.frac": 0.6 for number in range(7)}
    fit = prepared(folder, diagonal_basis=by_modes, **fractions)
    weights = tuple(tensor.astype(float) for tensor in trained.weights)
    negative = (*weights[:-1], weights[-1] - [3, 0, 0, 0, 0, 0, 0, 0])
    tasks = [
        replace(fit.task(1), weights=negative),
        replace(fit.task(2), weights=weights, exponents=trained.exponents),
        fit.task(3),
    ]
    gradients, terms = trainer_loss(fit, tasks, step=250)
    assert terms.positivity[0].max() > 1  # so that positivity is tested too
    generator = np.random.default_rng(0)
    for slot, task in enumerate(tasks):
        loss, validation = plain_loss(fit, task, task.weights, 250)
        assert terms.loss[slot] == pytest.approx(loss, rel=1e-4)
        assert terms.chi2_validation[slot] == pytest.approx(validation, rel=1e-4)
        for index, gradient in enumerate(gradients):
            direction = generator.normal(size=gradient[slot].shape)
            up, down = (
                [w + h * direction if i == index else w for i, w in enumerate(task.weights)]
                for h in (1e-7, -1e-7)
            )
            slope = (plain_loss(fit, task, up, 250)[0] - plain_loss(fit, task, down, 250)[0]) / 2e-7
            assert np.sum(gradient[slot] * direction) == pytest.approx(
                slope, abs=2e-3 * float(np.linalg.norm(gradient[slot]))
            )


def test_the_hadronic_tables_are_shared_and_not_copied(global_setup):
    objective = prepared(global_setup).problem.objective
    large = [forms.matrices for forms in objective.tables.quadratic if forms.matrices.size > 10**5]
    assert len(large) > 5
    for matrices, tensor in zip(large, backend.to_device(large), strict=True):
        matrices[0, 0, 0] = 7  # the file is mapped copy-on-write, so it stays as it is
        assert tensor[0, 0, 0] == 7


def test_sum_rules_hold_against_an_adaptive_integral(small_run, trained):
    card = load_card(small_run[0] / "card.yml")
    model = Model(card.parameters, card.fitting.basis)
    x = np.geomspace(1e-9, 0.9, 20)
    assert model.evaluate(trained.weights, trained.exponents, x) == pytest.approx(
        plain_xf(trained.weights, trained.exponents, x), rel=1e-4, abs=1e-5
    )

    def integrand(log_x):
        xf = plain_xf(trained.weights, trained.exponents, np.exp([log_x]))[0]
        return np.array([np.exp(log_x) * (xf[0] + xf[1]), *xf[2:5]])

    assert quad_vec(integrand, np.log(1e-9), 0)[0] == pytest.approx([1, 3, 1, 3], abs=1e-4)


def test_nadam_follows_keras_step_for_step():
    import keras

    settings = parse_card(card_text({"parameters.optimizer.clipnorm": 6e-6}), "").parameters
    generator, shapes = np.random.default_rng(0), [(5, 3), (5,)]
    starts = [tuple(generator.normal(size=shape) for shape in shapes) for _ in range(2)]
    variables = [[keras.Variable(w, dtype="float32") for w in start] for start in starts]
    references = [keras.optimizers.Nadam(2.621e-3, clipnorm=6e-6) for _ in starts]
    weights, moments = backend.to_device(
        stacked([(start, optimizer.initial_moments(start)) for start in starts])
    )
    for step in range(150):
        # One replica is always clipped, and the other only sometimes.
        gradients = [
            tuple((scale * generator.normal(1, size=shape)).astype("f4") for shape in shapes)
            for scale in (1e3, 10 ** generator.uniform(-8, -5))
        ]
        steps = np.full(2, step, np.int32)
        weights, moments = optimizer.update(
            settings.optimizer, weights, backend.to_device(stacked(gradients)), moments, steps
        )
        for slot, reference in enumerate(references):
            reference.apply(list(backend.to_device(gradients[slot])), variables[slot])
            for ours, theirs in zip(weights, variables[slot], strict=True):
                assert ours[slot].numpy() == pytest.approx(theirs.numpy(), abs=2e-6)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, (1, 10)),
        ({"initial": 125}, (125, 2)),
        ({"multiplier": 5}, (8, 5)),
        ({"initial": 3, "multiplier": 100}, (3, 100)),
    ],
)
def test_multiplier_schedules(given, expected):
    assert multiplier_schedule(Multiplier(**given), 1000, epochs=399) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("chi2", "positivity", "status", "best", "stop"),
    [
        ([9, 5, 6, 6, 6, 1], 0, "ok", 1, 4),
        ([9, 8, 7, 6, 5, 4, 3, 2, 1, 0.5, 0.2, 0.1], 0, "ok", 10, 10),
        ([20, 20, 20, 20, 20, 9, 9, 9, 9], 0, "ok", 5, 8),
        ([5, 4, 3, 2, 1], [0, 0, 1e-5, 1e-5, 1e-5], "ok", 1, 4),
        ([11] * 11, 0, "never met threshold_chi2", -1, 10),
        ([1] * 11, 1e-5, "never met positivity", -1, 10),
        ([5, np.nan, 1], 0, "ok", 0, 1),
        ([50, np.nan, 1], 0, "diverged", -1, 1),
    ],
)
def test_stopping(chi2, positivity, status, best, stop):
    changes = {"parameters.epochs": 10, "parameters.stopping_patience": 0.35}
    settings = parse_card(card_text(changes), "card").parameters
    record = backend.to_device(stacked([stopping.initial_record((np.array(-1.0),))]))
    for step, (value, term) in enumerate(np.broadcast(chi2, positivity)):
        terms = Terms(*np.full((3, 1), value, float), np.array([[term, 0.0]]))
        state = (np.array([float(step)]),), terms, np.full((1, 2), value, float), np.int32([step])
        record = stopping.judge(settings, record, *backend.to_device(state))
    record = backend.to_host(record)
    assert (stopping.status(record), record.best_step, record.stop_step) == (status, best, stop)
    assert record.weights[0] == best


@pytest.mark.parametrize("width", [3, 8, 32])
def test_a_replica_is_the_same_alone_in_any_slot_and_beside_a_nan(small_run, width):
    fit = prepared(small_run[0], **{"parameters.epochs": 650, "parameters.threshold_chi2": 1e3})
    trainer, tasks = Trainer(fit.problem, width), list(map(fit.task, range(1, width + 5)))
    alone = {task.id: next(trainer.train([task])) for task in tasks[-7:] if task.id != 3}
    tasks[2] = replace(tasks[2], weights=tuple(np.nan * w for w in tasks[2].weights))
    together = {outcome.task.id: outcome for outcome in trainer.train(tasks)}
    assert together.pop(3).status == "diverged" and len(together) == width + 3
    assert sum(outcome.status == "ok" for outcome in together.values()) > width / 2
    for replica in alone:
        outcome = together[replica]
        np.testing.assert_equal(outcome.weights, alone[replica].weights)
        np.testing.assert_equal(outcome.history, alone[replica].history)
        if outcome.status == "ok":
            judged = plain_loss(fit, outcome.task, outcome.weights, outcome.best_epoch)[1]
            points = np.sum(~outcome.task.sample.training)
            assert outcome.chi2[1] == pytest.approx(judged / points, rel=1e-4)


def test_without_validation_points_the_training_chi2_decides(small_run):
    fit = prepared(small_run[0], diagonal_frac=1)
    forms = fit.task(1).forms
    assert forms.points.tolist() == [len(fit.setup.t0)] * 2
    assert all(np.array_equal(matrix[:, 0], matrix[:, 1]) for matrix in forms.matrices)


def test_initial_weights_are_keras_glorot_normal():
    import keras

    card = parse_card(card_text({"parameters.nodes_per_layer": [300, 200, 8]}), "card")
    ours = Model(card.parameters, card.fitting.basis).draw_weights(np.random.default_rng(0))
    theirs = keras.initializers.GlorotNormal(seed=0)((300, 200)).numpy()
    assert (ours[2].std(), ours[2].max()) == pytest.approx((theirs.std(), theirs.max()), rel=0.02)
    assert not ours[3].any()
