"""Pseudodata, their splits and their seeds."""

import copy

import numpy as np
import pytest
from scipy.stats import truncnorm
from toys import measurement, toy_card

from nnpdf_tools.data.fitted import combine, prepare
from nnpdf_tools.replicas.sampling import closure_data, draw_sample

A = measurement("A", np.ones(10), np.full((10, 2), [0.3, 0.4]), (None, "N"))
B = measurement("B", [5.0], [[2.0]], (None,))
OTHER = measurement("0", np.ones(3), np.full((3, 2), 0.1), (None, "M"))


def test_pseudodata_have_the_mean_and_covariance_of_the_data():
    data, settings = combine([A, B]), toy_card("A", "B")
    targets = np.array([draw_sample(settings, data, replica).target for replica in range(4000)])
    pulls = (targets - data.central) / [*[0.5] * 10, 2.0]
    correlation = np.eye(11)
    correlation[:10, :10] = 0.64 + 0.36 * np.eye(10)
    assert np.abs(pulls.mean(axis=0)).max() < 0.06
    assert np.abs(np.cov(pulls.T) - correlation).max() < 0.08


@pytest.mark.parametrize(("by_modes", "counts"), [(False, {7}), (True, {7, 8})])
def test_splits_take_their_fraction_even_of_a_single_point(by_modes, counts):
    data, settings = combine([A, B]), toy_card("A", "B", diagonal_basis=by_modes)
    training = np.array([draw_sample(settings, data, r).training for r in range(1000)])
    assert set(training[:, :10].sum(axis=1)) == counts
    assert training.mean(axis=0) == pytest.approx([*[np.mean([*counts]) / 10] * 10, 0.75], abs=0.05)


@pytest.mark.parametrize("by_modes", [False, True])
def test_adding_a_dataset_leaves_the_others_as_they_were(by_modes):
    before = draw_sample(toy_card("A", "B", diagonal_basis=by_modes), combine([A, B]), 7)
    after = draw_sample(toy_card("0", "A", "B", diagonal_basis=by_modes), combine([OTHER, A, B]), 7)
    assert np.array_equal(before.target, after.target[3:])
    assert np.array_equal(before.training, after.training[3:])


def test_each_seed_has_its_own_job():
    data = combine([A])
    base, noise, split, central = (
        draw_sample(toy_card("A", **changes), data, 1)
        for changes in ({}, {"mcseed": 1}, {"trvlseed": 1}, {"genrep": False})
    )
    assert (noise.target != base.target).all() and (noise.training == base.training).all()
    assert (split.target == base.target).all() and (split.training != base.training).any()
    assert (central.target == data.central).all()


SCALED = measurement("S", [2.0, 4.0], [[0.1, 1.0], [0.1, 2.0]], (None, "/N/1"), [False, True])
THEORY = {"theorycovmatconfig": {"user_covmat_path": "unused"}}
SHIFT = np.array([[1.0, -1.0], [-1.0, 1.0]])
OWN, T0 = ([[0.01 + a * a, a * b], [a * b, 0.01 + b * b]] for a, b in ((1, 2), (0.5, 0.5)))


def matrix(blocks):
    (block,) = blocks
    return block.correlation * np.outer(block.sigma, block.sigma)


@pytest.mark.parametrize(
    ("changes", "in_loss", "in_noise"),
    [
        ({}, T0, T0),
        ({"use_t0_sampling": False}, T0, OWN),
        ({"dataset_inputs.0.weight": 4}, np.divide(T0, 4), T0),
        (THEORY, T0 + SHIFT, T0 + SHIFT),
        (THEORY | {"theorycovmatconfig.use_thcovmat_in_sampling": False}, T0 + SHIFT, T0),
        (THEORY | {"theorycovmatconfig.use_thcovmat_in_fitting": False}, T0, T0 + SHIFT),
        (THEORY | {"sampling": {"separate_multiplicative": True}}, T0 + SHIFT, None),
        # The eigenvalues of the correlation matrix are 51/26 and 1/26, which is raised to 1/4.
        ({"norm_threshold": 2}, *[[[0.2875, 0.2225], [0.2225, 0.2875]]] * 2),
    ],
)
def test_the_covariances_of_the_loss_and_of_the_noise(changes, in_loss, in_noise):
    settings = toy_card("S", **copy.deepcopy(changes))
    data = prepare(settings, [SCALED], np.ones(2), SHIFT)
    assert matrix(data.blocks) == pytest.approx(np.array(in_loss))
    targets = np.array([draw_sample(settings, data, r).target for r in range(3000)])
    if in_noise is None:  # (D + additive noise) (1 + z / 2), where E (1 + z / 2)^2 = 5/4
        in_noise = 1.25 * (0.01 * np.eye(2) + SHIFT) + np.outer([2, 4], [2, 4]) / 4
    assert np.cov(targets.T) == pytest.approx(np.array(in_noise), abs=0.08 * np.max(in_noise))


def test_negative_pseudodata_are_redrawn_only_on_request():
    data = combine([measurement("B", [1.0], [[2.0]], (None,))])
    plain, redrawn = (
        np.array([draw_sample(settings, data, r).target[0] for r in range(1500)])
        for settings in (toy_card("B"), toy_card("B", resample_negative_pseudodata=True))
    )
    assert plain.min() < 0 < redrawn.min()
    assert redrawn.mean() == pytest.approx(truncnorm.mean(-0.5, np.inf, 1, 2), abs=0.1)


def test_one_split_can_serve_every_replica():
    settings, data = toy_card("A", same_trvl_per_replica=True), combine([A])
    assert len({draw_sample(settings, data, r).training.tobytes() for r in range(9)}) == 1


def test_level_1_noise_is_scaled_to_the_truth_and_independent_between_blocks_and_fits():
    twins = [measurement(name, [5.0], [[1.0]], (None,), True) for name in "AB"]
    settings = toy_card("A", "B", closuretest={"fakepdf": "any", "fakenoise": True})
    truth = np.array([10.0, 10.0])
    drawn = map(closure_data(settings, combine(twins, truth), truth, None), range(4000))
    pulls = (np.array([data.central for data in drawn]) - truth) / 2
    assert np.cov(np.hstack([pulls[1:], pulls[:-1]]).T) == pytest.approx(np.eye(4), abs=0.08)
    assert pulls.mean(axis=0) == pytest.approx(0, abs=0.06)
