"""The trainer's parts, against plain double-precision formulae and against Keras."""

from dataclasses import replace

import keras
import numpy as np
import pytest
from plain_training import plain_loss, plain_xf, prepared, smooth_network, stacked
from scipy.integrate import quad_vec
from support import card_text, result, run_of

from nnpdf_tools.card.loader import parse_card
from nnpdf_tools.card.parameters import LEARNING_RATES, Multiplier, Optimizer
from nnpdf_tools.fitting.job import FitJob
from nnpdf_tools.pdf.sum_rules import RESULT_NODES, TRAINING_NODES
from nnpdf_tools.training import backend, optimizer, steps, stopping
from nnpdf_tools.training.loss import chi2, loss_terms, multiplier_schedule, with_indices
from nnpdf_tools.training.model import Weights
from nnpdf_tools.training.trainer import Trainer

backend.use_device(0)


def trainer_loss(fit, tasks, step):
    model, objective = fit.problem.model, fit.problem.objective
    stack = stacked([(task.weights, task.forms) for task in tasks])
    multipliers = fit.problem.multipliers(np.full(len(tasks), step))

    def evaluate(weights, forms, nodes, objective, multipliers):
        objective = with_indices(objective, fit.problem.objective)
        gradients, terms = backend.gradient(
            lambda w: loss_terms(model.xf(w, nodes), objective, forms, multipliers), weights
        )
        return gradients, terms, chi2(terms.shift[:, None], forms.validation)[:, 0]

    arguments = backend.to_device((*stack, model.nodes(objective.tables.x), objective, multipliers))
    return backend.to_host(backend.compiled(evaluate)(*arguments))


@pytest.fixture
def global_setup(shared, tmp_path):
    """NNPDF's real tables, which are larger and cancel more than ours."""
    result("setupfit", shared / "cards/global.yml", "-o", tmp_path)
    return tmp_path


@pytest.fixture
def network():
    return smooth_network(0)


@pytest.mark.parametrize(
    ("size", "by_modes", "double"),
    [
        ("small", True, False),
        pytest.param("small", False, True, marks=pytest.mark.slow),
        pytest.param("wide", False, False, marks=pytest.mark.slow),
        pytest.param("global", False, False, marks=pytest.mark.slow),
    ],
)
def test_loss_and_gradient_match_double_precision(network, request, size, by_modes, double):
    folder = request.getfixturevalue(f"{size}_setup")
    fractions = {f"dataset_inputs.{number}.frac": 0.6 for number in range(7)}
    fit = prepared(folder, fractions | {"diagonal_basis": by_modes, "double_precision": double})
    negative = (*network.layers[:-1], network.layers[-1] - [3, 0, 0, 0, 0, 0, 0, 0])
    tasks = [
        replace(fit.task(1), weights=network._replace(layers=negative)),
        replace(fit.task(2), weights=network),
        replace(fit.task(3), weights=smooth_network(1)),
    ]
    gradients, terms, validations = trainer_loss(fit, tasks, step=250)
    backend.use_precision(False)
    assert terms.positivity[0].max() > 1  # so that positivity is tested too
    generator, tolerance = np.random.default_rng(0), 2e-6 if double else 1e-4
    for slot, task in enumerate(tasks):
        loss, validation = plain_loss(fit, task, task.weights, 250)
        assert terms.loss[slot] == pytest.approx(loss, rel=tolerance)
        assert validations[slot] == pytest.approx(validation, rel=tolerance)
        for index, gradient in enumerate(keras.tree.flatten(gradients)):
            direction, flat = (
                generator.normal(size=gradient[slot].shape),
                keras.tree.flatten(task.weights),
            )
            up, down = (
                keras.tree.pack_sequence_as(
                    network, [w + h * direction if i == index else w for i, w in enumerate(flat)]
                )
                for h in (1e-7, -1e-7)
            )
            slope = (plain_loss(fit, task, up, 250)[0] - plain_loss(fit, task, down, 250)[0]) / 2e-7
            assert np.sum(gradient[slot] * direction) == pytest.approx(
                slope, abs=2e-3 * float(np.linalg.norm(gradient[slot]))
            )


@pytest.mark.slow
def test_the_hadronic_tables_are_shared_and_not_copied(wide_setup):
    objective = prepared(wide_setup).problem.objective
    large = [forms.matrices for forms in objective.tables.quadratic if forms.matrices.size > 10**5]
    assert len(large) > 5
    for matrices, tensor in zip(large, backend.to_device(large), strict=True):
        matrices[0, 0, 0] = 7  # the file is mapped copy-on-write, so it stays as it is
        assert tensor[0, 0, 0] == 7


def test_sum_rules_hold_against_an_adaptive_integral(small_setup, network):
    model, x = prepared(small_setup).problem.model, np.geomspace(1e-9, 0.9, 20)
    ours = model.evaluate(network, x, TRAINING_NODES)
    assert ours == pytest.approx(plain_xf(network, x), rel=1e-4, abs=1e-5)

    def integrand(log_x):
        xf = plain_xf(network, np.exp([log_x]), nodes=RESULT_NODES)[0]
        return np.array([np.exp(log_x) * (xf[0] + xf[1]), *xf[2:5]])

    assert quad_vec(integrand, np.log(1e-9), 0)[0] == pytest.approx([1, 3, 1, 3], abs=1e-6)


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=[pytest.mark.slow] * (name != "Adam")) for name in LEARNING_RATES],
)
def test_each_optimizer_follows_keras_step_for_step(name):
    clipnorm, count = (6e-6, 150) if name == "Nadam" else (6e-6 if "Adam" in name else 0.1, 25)
    settings = Optimizer(optimizer_name=name, learning_rate=2.621e-3, clipnorm=clipnorm)
    generator = np.random.default_rng(0)

    def draw(scale):
        kernel, bias, exponents = (
            scale * generator.normal(1, size=s) for s in [(2, 5, 3), (2, 5), (1, 2)]
        )
        return Weights((kernel, bias), exponents)

    def variables(weights):
        """Keras has a variable for each net's kernel and bias, and for each exponent."""
        return [*weights.layers[0], *weights.layers[1], *weights.exponents[0]]

    starts = [draw(0.01), draw(0.01)]
    theirs = [[keras.Variable(w, dtype="float32") for w in variables(start)] for start in starts]
    kind, options = ("Adam", {"amsgrad": True}) if name == "Amsgrad" else (name, {})
    references = [
        getattr(keras.optimizers, kind)(2.621e-3, clipnorm=clipnorm, **options) for _ in starts
    ]
    weights, memory = backend.to_device(
        stacked([(start, optimizer.initial_optimizer_state(settings, start)) for start in starts])
    )
    for step in range(count):
        # One replica is always clipped, and the other only sometimes.
        gradients = [draw(1e3), draw(clipnorm * 10 ** generator.uniform(-3, 0))]
        weights, memory = optimizer.update(
            settings, weights, backend.to_device(stacked(gradients)), memory, np.int32([step] * 2)
        )
        for slot, reference in enumerate(references):
            reference.apply(backend.to_device(variables(gradients[slot])), theirs[slot])
            ours = keras.tree.map_structure(lambda w, slot=slot: w.numpy()[slot], weights)
            for mine, variable, start in zip(
                variables(ours), theirs[slot], variables(starts[slot]), strict=True
            ):
                assert mine - start == pytest.approx(
                    variable.numpy() - start, rel=1e-4, abs=2e-8 * (step + 1)
                )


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
    ("values", "positivity", "status", "best", "stop"),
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
def test_stopping(values, positivity, status, best, stop):
    changes = {"parameters.epochs": 10, "parameters.stopping_patience": 0.35}
    settings = parse_card(card_text(changes), "card").parameters
    record = backend.to_device(stacked([stopping.initial_early_stopping()]))
    for step, (value, term) in enumerate(np.broadcast(np.array(values, float), positivity)):
        figures = stopping.StepMetrics(np.int32(step), value, value, np.full(2, value), term == 0)
        record = stopping.update(settings, record, backend.to_device(stacked([figures])))
    record = backend.to_host(record)
    assert (stopping.status(record), record.best_step, record.stop_step) == (status, best, stop)


def test_a_chain_of_improvements_is_not_cut_short_by_skipping_its_steps():
    changes = {"parameters.epochs": 100, "parameters.stopping_patience": 0.1}
    settings = parse_card(card_text(changes), "card").parameters
    record = backend.to_device(stacked([stopping.initial_early_stopping()]))
    for step, value in ((0, 9.0), (24, 8.0), (49, 7.0), (74, 7.5), (99, 1.0)):
        figures = stopping.StepMetrics(np.int32(step), value, value, np.full(2, value), True)
        record = stopping.update(settings, record, backend.to_device(stacked([figures])))
    assert (record.best_step, record.stop_step) == (49, 59)


TRAINABLE = {f"fitting.basis.{number}.trainable": True for number in (0, 2, 5)}
SCALED = {f"fitting.basis.{n}.largex": None for n in range(8)} | {
    "parameters.feature_scaling_points": 20
}
GENETIC = {
    "parameters.optimizer": {"optimizer_name": "GA"},
    "parameters.layer_type": "dense_per_flavour",
    "parameters.nodes_per_layer": [5, 3, 8],
    "parameters.epochs": 210,
    "parameters.stopping_patience": 1,
    "parameters.positivity": {"initial": 10, "threshold": 1e9},
}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("width", "changes"),
    [
        (3, TRAINABLE | SCALED | {"parameters.dropout": 0.1}),
        (2, GENETIC),
        (8, {}),
        (32, {"exact_hadronic": True}),
    ],
)
def test_a_replica_is_the_same_alone_in_any_slot_and_beside_a_nan(small_setup, width, changes):
    fit = prepared(
        small_setup, {"parameters.epochs": 450, "parameters.threshold_chi2": 1e6} | changes
    )
    trainer, tasks = Trainer(fit.problem, width), list(map(fit.task, range(1, width + 5)))
    alone = {task.key: next(trainer.train([task])) for task in tasks[3:][-4:]}
    tasks[2] = replace(
        tasks[2], weights=keras.tree.map_structure(lambda w: np.nan * w, tasks[2].weights)
    )
    together = {outcome.label[0].replica: outcome for outcome in trainer.train(tasks)}
    assert together.pop(3).status == "diverged" and len(together) == width + 3
    assert sum(o.status == "ok" and o.best_epoch > 0 for o in together.values()) > width / 2
    for replica, outcome in together.items():
        task = tasks[replica - 1]
        if task.key in alone:
            np.testing.assert_equal(tuple(outcome.weights), tuple(alone[task.key].weights))
            np.testing.assert_equal(outcome.history, alone[task.key].history)
        if outcome.status == "ok":
            xf = fit.problem.model.evaluate(outcome.weights, fit.setup.tables.x, TRAINING_NODES)
            judged = plain_loss(fit, task, None, outcome.best_epoch, xf)[1]
            assert outcome.chi2[1] == pytest.approx(judged / task.forms.points[1], rel=1e-4)
            moved = (outcome.weights.exponents != task.weights.exponents.astype("f4"))[:, 0]
            trained = outcome.best_epoch > 0  # a replica may never improve on its first weights
            assert moved.tolist() == [trained and e.trainable for e in fit.card.fitting.basis]
            for entry, (alpha, _) in zip(
                fit.card.fitting.basis, outcome.weights.exponents, strict=True
            ):
                assert entry.smallx[0] - 1e-6 <= alpha <= entry.smallx[1] + 1e-6


def test_a_step_with_dropout_follows_the_gradient_of_the_thinned_network(small_setup, network):
    """One step of SGD, against finite differences with the same units dropped."""
    descent = {"optimizer_name": "SGD", "learning_rate": 1e-7, "clipnorm": 1e30}
    changes = {"parameters.dropout": 0.3, "parameters.optimizer": descent, "double_precision": True}
    fit = prepared(small_setup, changes)
    problem, task = fit.problem, replace(fit.task(1), weights=network)
    model, x = problem.model, problem.objective.tables.x
    train_state, targets, multipliers, objective, nodes = backend.to_device((
        stacked([steps.initial_state(problem, network).train_state]),
        stacked([steps.Targets(task.forms, np.int32(task.key))]),
        problem.multipliers(np.zeros(1, int)),
        problem.objective,
        model.nodes(x),
    ))  # fmt: skip
    objective = with_indices(objective, problem.objective)
    after, terms = steps._Steps(problem, targets, multipliers, objective, nodes)._step(
        train_state, None
    )
    mask = model.dropout(train_state.weights, nodes, targets.key, train_state.step).numpy()[
        0, 0, :, : len(x)
    ]
    backend.use_precision(False)
    # What is judged is the whole network.
    assert terms.loss.numpy()[0] == pytest.approx(plain_loss(fit, task, network, 0)[0], rel=1e-5)
    direction = np.random.default_rng(0).normal(size=network.layers[0].shape)
    up, down = (
        plain_loss(fit, task, None, 0, plain_xf(network._replace(layers=layers), x, mask.T))[0]
        for h in (1e-7, -1e-7)
        for layers in [(network.layers[0] + h * direction, *network.layers[1:])]
    )
    gradient = (network.layers[0] - after.weights.layers[0].numpy()[0]) / 1e-7
    assert np.sum(gradient * direction) == pytest.approx(
        (up - down) / 2e-7, abs=1e-4 * np.linalg.norm(gradient)
    )


def test_an_ensemble_with_dropout_fits_the_data(named_t0, tmp_path):
    """With no dropout the median is 0.85, and an untrained network has hundreds."""
    run = run_of(tmp_path / "run", named_t0 | {"parameters.dropout": 0.1})
    replicas = FitJob(run).replicas(range(1, 17))["replicas"]
    assert np.median([replica["chi2_per_point"] or np.inf for replica in replicas]) < 0.95


def test_without_validation_points_the_training_chi2_decides(small_setup):
    fit = prepared(small_setup, {"diagonal_frac": 1})
    forms = fit.task(1).forms
    assert forms.points.tolist() == [len(fit.setup.t0)] * 2 and forms.shares.tolist() == [1, 1]
    np.testing.assert_equal(forms.training, forms.validation)
