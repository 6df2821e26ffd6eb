import numpy as np
import pytest
from support import card_text
from test_data import measurement

from nnpdf_tools.card.loader import parse_card
from nnpdf_tools.data.covariance import combine
from nnpdf_tools.replicas.sampling import draw_sample

A = measurement("A", np.ones(10), np.full((10, 2), [0.3, 0.4]), (None, "N"))
B = measurement("B", [5.0], [[2.0]], (None,))
OTHER = measurement("0", np.ones(3), np.full((3, 2), 0.1), (None, "M"))


def card(*names, **changes):
    datasets = [{"dataset": name, "frac": 0.75} for name in names]
    return parse_card(card_text({"dataset_inputs": datasets} | changes), "card")


def test_pseudodata_have_the_mean_and_covariance_of_the_data():
    data, settings = combine([A, B]), card("A", "B")
    targets = np.array([draw_sample(settings, data, replica).target for replica in range(4000)])
    pulls = (targets - data.central) / [*[0.5] * 10, 2.0]
    correlation = np.eye(11)
    correlation[:10, :10] = 0.64 + 0.36 * np.eye(10)
    assert np.abs(pulls.mean(axis=0)).max() < 0.06
    assert np.abs(np.cov(pulls.T) - correlation).max() < 0.08


@pytest.mark.parametrize(("by_modes", "counts"), [(False, {7}), (True, {7, 8})])
def test_splits_take_their_fraction_even_of_a_single_point(by_modes, counts):
    data, settings = combine([A, B]), card("A", "B", diagonal_basis=by_modes)
    training = np.array([draw_sample(settings, data, r).training for r in range(1000)])
    assert set(training[:, :10].sum(axis=1)) == counts
    assert training.mean(axis=0) == pytest.approx([*[np.mean([*counts]) / 10] * 10, 0.75], abs=0.05)


@pytest.mark.parametrize("by_modes", [False, True])
def test_adding_a_dataset_leaves_the_others_as_they_were(by_modes):
    before = draw_sample(card("A", "B", diagonal_basis=by_modes), combine([A, B]), 7)
    after = draw_sample(card("0", "A", "B", diagonal_basis=by_modes), combine([OTHER, A, B]), 7)
    assert np.array_equal(before.target, after.target[3:])
    assert np.array_equal(before.training, after.training[3:])


def test_each_seed_has_its_own_job():
    data = combine([A])
    base, noise, split, central = (
        draw_sample(card("A", **changes), data, 1)
        for changes in ({}, {"mcseed": 1}, {"trvlseed": 1}, {"genrep": False})
    )
    assert (noise.target != base.target).all() and (noise.training == base.training).all()
    assert (split.target == base.target).all() and (split.training != base.training).any()
    assert (central.target == data.central).all()
