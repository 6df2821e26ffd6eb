"""The model's options, against Keras's own layers and against integrals done here."""

from types import SimpleNamespace

import keras
import numpy as np
import pytest
from scipy.integrate import simpson

from nnpdf_tools.card.fitting import BASES, Fitting
from nnpdf_tools.card.parameters import ACTIVATIONS, Parameters
from nnpdf_tools.pdf.bases import PARTONS
from nnpdf_tools.pdf.feature_scaling import feature_scaling
from nnpdf_tools.pdf.sum_rules import RESULT_NODES, TRAINING_NODES
from nnpdf_tools.training import backend, genetic
from nnpdf_tools.training.model import Model, Weights
from nnpdf_tools.training.network import draw_layers, run_network
from nnpdf_tools.training.randomness import uniform

backend.use_device(0)

TABLES = SimpleNamespace(x=np.array([1e-4, 1e-2, 0.1, 0.5]), uses=np.array([1, 2, 2, 5]))
X = np.geomspace(1e-9, 1, 4001)
KEY, STEP = np.int32([7, 7, 8]), np.int32([0, 1, 0])


def model(basis="EVOL", sum_rules=True, **settings):
    large = {} if "feature_scaling_points" in settings else {"largex": [2, 3]}
    flavours = [{"fl": name, "smallx": [0.2, 0.6]} | large for name in reversed(BASES[basis])]
    fitting = Fitting(fitbasis=basis, basis=flavours, sum_rules=sum_rules)
    parameters = Parameters(**{"nodes_per_layer": [6, 5, len(flavours)]} | settings)
    return Model(parameters, fitting, TABLES), fitting


def stack_of(weights, count=1):
    return backend.to_device(keras.tree.map_structure(lambda w: np.stack([w] * count), weights))


def partons(made, fitting, weights):
    xf = made.evaluate(weights, X) @ made.basis.to_partons.T
    return dict(zip(PARTONS, xf.T, strict=True))


@pytest.mark.parametrize("basis", BASES)
def test_each_output_is_the_flavour_that_its_name_says(basis):
    made, fitting = model(basis, sum_rules=False)
    weights = made.draw_weights(0, 1)
    f = partons(made, fitting, weights)
    plus, minus = ({q: f[q] + sign * f[-q] for q in (1, 2, 3, 4)} for sign in (1, -1))
    named = {"g": f[21], "cp": plus[4], "sng": sum(plus.values()), "v": sum(minus.values())}
    named |= {
        name + bar: f[s * q]
        for q, name in enumerate("dusc", 1)
        for s, bar in ((1, ""), (-1, "bar"))
    }
    for kind, q in (("t", plus), ("v", minus)):
        named |= {f"{kind}3": q[2] - q[1], f"{kind}8": q[2] + q[1] - 2 * q[3]}
        named[f"{kind}15"] = q[1] + q[2] + q[3] - 3 * q[4]
    w1, b1, w2, b2, w3, b3 = (w[0] for w in weights.layers)
    outputs = np.tanh(np.tanh(np.c_[X, np.log(X)] @ w1.T + b1) @ w2.T + b2) @ w3.T + b3
    for name, output, (alpha, beta) in zip(
        fitting.flavours, outputs.T, weights.exponents, strict=True
    ):
        assert named[name] == pytest.approx(X ** (1 - alpha) * (1 - X) ** beta * output, abs=2e-6)
    assert np.abs(minus[4]).max() < 1e-12 or "CCBAR" in basis
    assert f[4].any() != (basis.endswith("PC") or basis == "PDF4LHC20")


@pytest.mark.parametrize(
    ("basis", "mode", "imposed"),
    [
        ("FLAVOUR", "yes", "momentum u d s c"),
        ("PDF4LHC20", "ALL", "momentum u d s c"),
        ("NN31PC", "MSR", "momentum c"),
        ("NN31IC", "VSR", "u d s c"),
        ("CCBAR_ASYMM_FLAVOUR", "ALL", "momentum u d s c"),
        ("CCBAR_ASYMM", "ALLBUTCSR", "momentum u-d u+d-2s u+d+s"),
    ],
)
def test_each_mode_imposes_its_sum_rules_and_no_others(basis, mode, imposed):
    made, fitting = model(basis, mode)
    f = partons(made, fitting, made.draw_weights(0, 2))
    d, u, s, c = (simpson(f[q] - f[-q], x=np.log(X)) for q in (1, 2, 3, 4))
    errors = {"momentum": simpson(X * sum(f.values()), x=np.log(X)) - 1, "u": u - 2, "d": d - 1}
    errors |= {"s": s, "c": c}
    if mode == "ALLBUTCSR":  # V = 4 - V15 / 3 says that the light quarks add up to 3
        errors = {k: errors[k] for k in ("momentum", "c")}
        errors |= {"u-d": u - d - 1, "u+d-2s": u + d - 2 * s - 3, "u+d+s": u + d + s - 3}
    assert [name for name, error in errors.items() if abs(error) < 2e-4] == imposed.split()


def test_a_result_meets_the_sum_rules_with_a_feature_too_sharp_for_the_training_nodes():
    made, _ = model()
    weights = made.draw_weights(0, 2)
    weights.layers[0][0, 0], weights.layers[1][0, 0] = [0, 6], 24  # a step at x = 0.018
    number = [
        simpson(made.evaluate(weights, X, nodes)[:, made.basis.components.index("v")], x=np.log(X))
        for nodes in (TRAINING_NODES, RESULT_NODES)
    ]
    assert abs(number[1] - 3) < 1e-5 < 1e-4 < abs(number[0] - 3)


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_each_activation_and_a_net_for_each_flavour_match_keras_layers(name):
    own = {
        "square": lambda z: z**2,
        "square_singlet": lambda z: z ** np.float32([2, 2, 1, 1]),
        "modified_tanh": lambda z: abs(z) * keras.ops.tanh(z),
        "leaky_relu": keras.layers.LeakyReLU(0.2),
    }
    kind = "dense" if name == "square_singlet" else "dense_per_flavour"
    settings = Parameters(
        nodes_per_layer=[4, 3],
        activation_per_layer=[name, "linear"],
        layer_type=kind,
        initializer="standard_normal",
    )
    layers = draw_layers(settings, 2, np.random.default_rng(0))
    inputs, columns = np.float32([[0.1, -2], [0.7, 0.3]]), []
    for w1, b1, w2, b2 in zip(*layers, strict=True):
        dense = [keras.layers.Dense(4, own.get(name, name)), keras.layers.Dense(len(b2))]
        net = keras.Sequential([keras.Input((2,)), *dense])
        net.set_weights([w1.T, b1, w2.T, b2])
        columns.append(net(inputs).numpy())
    ours = run_network(settings, stack_of(layers), inputs.T).numpy()[0]
    assert pytest.approx(np.hstack(columns), rel=1e-5, abs=1e-6) == ours.T


@pytest.mark.parametrize(
    ("name", "theirs"),
    [
        ("glorot_normal", keras.initializers.GlorotNormal(seed=0)),
        ("glorot_uniform", keras.initializers.GlorotUniform(seed=0)),
        ("random_uniform", keras.initializers.RandomUniform(-0.5, 0.5, seed=0)),
    ],
)
def test_initial_weights_are_those_of_keras(name, theirs):
    settings = Parameters(nodes_per_layer=[300, 200, 8], initializer=name)
    ours, expected = draw_layers(settings, 2, np.random.default_rng(0)), theirs((300, 200)).numpy()
    assert (ours[2].std(), ours[2].max()) == pytest.approx(
        (expected.std(), expected.max()), rel=0.02
    )
    assert not ours[3].any()


def test_the_regulariser_is_that_of_keras():
    made, _ = model(regularizer="l1_l2", regularizer_args={"l1": 0.3, "l2": 0.02})
    weights, theirs = made.draw_weights(0, 1), keras.regularizers.L1L2(0.3, 0.02)
    expected = sum(float(theirs(kernel.astype("f4"))) for kernel in weights.layers[::2])
    assert float(made.penalty(stack_of(weights))[0]) == pytest.approx(expected, rel=1e-5)


def test_feature_scaling_is_the_distribution_function_and_the_pdf_vanishes_at_one():
    x = np.array([1e-9, *TABLES.x, 1])
    assert feature_scaling(TABLES.x, TABLES.uses, 99)(x) == pytest.approx(
        2 * np.array([0, 1, 3, 5, 10, 15]) / 15 - 1
    )
    assert (np.diff(feature_scaling(TABLES.x, TABLES.uses, 3)(X)) > 0).all()
    made, fitting = model(sum_rules=False, feature_scaling_points=99)
    weights = made.draw_weights(0, 1)
    w1, b1, w2, b2, w3, _ = (w[0] for w in weights.layers)
    at_tenth, at_one = np.tanh(np.tanh(np.c_[[-1 / 3, 1]] @ w1.T + b1) @ w2.T + b2) @ w3.T
    expected = 0.1 ** (1 - weights.exponents[:, 0]) * (at_tenth - at_one)
    xf = made.evaluate(weights, np.array([0.1, 1]))[
        :, list(map(made.basis.components.index, fitting.flavours))
    ]
    assert xf == pytest.approx(np.array([expected, 0 * expected]), abs=1e-6)


def test_numbers_drawn_in_the_loop_are_uniform_and_independent():
    numbers = np.vstack([uniform(KEY, STEP, purpose, (20000,)) for purpose in (0, 1)])
    assert np.quantile(numbers, [0, 0.1, 0.5, 1]) == pytest.approx([0, 0.1, 0.5, 1], abs=0.005)
    rows = np.vstack([numbers[:5, 1:], numbers[:1, :-1]])
    assert np.corrcoef(rows) == pytest.approx(np.eye(6), abs=0.03)


def test_dropout_zeroes_its_share_of_the_second_to_last_hidden_layer_and_keeps_the_mean():
    made, _ = model(dropout=0.2, nodes_per_layer=[3, 9, 4, 8], activation_per_layer=["tanh"] * 4)
    nodes = made.nodes(X[:-1])
    mask = made.dropout(stack_of(made.draw_weights(0, 1), 3), nodes, KEY, STEP).numpy()
    assert mask.shape == (3, 1, 9, nodes.logs.shape[1])
    assert ((mask[..., :4000] == 0).mean(), mask.mean()) == pytest.approx((0.2, 1), abs=0.01)


def test_mutations_have_the_published_rate_and_size():
    parent = Weights((np.zeros((8, 50, 2)), np.zeros((8, 50))), np.ones((8, 2)))
    kernel, bias = genetic.mutants(stack_of(parent, 3), KEY, np.int32([0, 99, 0])).layers
    moves = np.concatenate([kernel, bias[..., None]], axis=4)
    mutated = (moves != 0).all(axis=4)
    assert moves.shape[1] == 81 and not moves[:, 0].any() and not moves[~mutated].any()
    assert mutated[:, 1:].mean() == pytest.approx(0.05, abs=0.003)
    sizes = [np.abs(moves[slot][mutated[slot]]).mean() for slot in (0, 1)]
    assert sizes == pytest.approx([7.5, 7.5 * 0.99 / np.log(100)], rel=0.1)
