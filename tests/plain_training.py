"""The model and the loss as plain double-precision formulae, and a trainer to compare with them."""

from types import SimpleNamespace

import keras
import numpy as np
from support import card_text

from nnpdf_tools.card.loader import parse_card
from nnpdf_tools.pdf.sum_rules import TRAINING_NODES, quadrature
from nnpdf_tools.replicas.tables import make_training_tables
from nnpdf_tools.rundir.records import read_setup
from nnpdf_tools.theory.convolution import convolve
from nnpdf_tools.training import backend
from nnpdf_tools.training.ensemble import Ensemble, ReplicaInput
from nnpdf_tools.training.model import Weights

backend.use_device(0)


def prepared(folder, changes=None):
    card = parse_card(card_text(changes, folder / "card.yml"), "card")
    setup = read_setup(folder / "setup.h5")
    tables = make_training_tables(setup.tables, setup.constraint_sizes, setup.correlated)
    ensemble, reduced = Ensemble(tables, card), tables.reduced(setup.data, setup.t0)
    return SimpleNamespace(
        card=card,
        setup=setup,
        problem=ensemble.problem,
        task=lambda replica: ensemble.task(ReplicaInput(replica, setup.data, reduced)),
    )


def plain_xf(weights, x, dropout=1, nodes=TRAINING_NODES):
    """The NNPDF4.0 model, for the flavours sng, g, v, v3, v8, t3, t8, t15."""
    (w1, b1, w2, b2, w3, b3), exponents = (w[0] for w in weights.layers), weights.exponents

    def raw(x, dropout=1):
        network = (
            np.tanh(dropout * np.tanh(np.c_[x, np.log(x)] @ w1.T + b1) @ w2.T + b2) @ w3.T + b3
        )
        return x[:, None] ** (1 - exponents[:, 0]) * (1 - x[:, None]) ** exponents[:, 1] * network

    nodes, dx = quadrature(nodes)
    momentum, number = dx @ raw(nodes), dx / nodes @ raw(nodes)
    return raw(x, dropout) * [
        1,
        (1 - momentum[0]) / momentum[1],
        *([3, 1, 3] / number[2:5]),
        1,
        1,
        1,
    ]


def plain_loss(fit, task, weights, step, xf=None):
    """Return the loss and the validation chi2, from the full tables and covariance."""
    setup, card, sample = fit.setup, fit.card, task.label[1]
    xf = plain_xf(weights, setup.tables.x) if xf is None else xf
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
    return keras.tree.map_structure(lambda *arrays: np.stack(arrays), *trees)


def smooth_network(seed):
    """A PDF of about the proton's shape, that depends on no fit.

    A fitted or a random one may leave the denominator of a ratio or of a sum rule near zero,
    where rounding the weights alone moves the loss by a percent.
    """
    generator = np.random.default_rng(seed)
    shapes = [(25, 2), (25,), (20, 25), (20,), (8, 20)]
    scales = [0.3, 0.3, 0.2, 0.2, 0.02]
    layers = [generator.normal(0, s, (1, *shape)) for s, shape in zip(scales, shapes, strict=True)]
    last = np.array([[1.8, 1, 1, 1, 1, 0.8, 1.2, 1.7]])
    alpha, beta = [1.1, 1, 0.6, 0.4, 0.6, 0.4, 0.7, 1.1], [2.5, 4, 3.4, 3.4, 3.4, 3.2, 2.6, 2.5]
    return Weights((*layers, last), np.c_[alpha, beta])
