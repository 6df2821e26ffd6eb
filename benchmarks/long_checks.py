"""Physics checks that take too long for the tests, whose fixtures they use.

make long
"""

# These are tests, which need no annotations.
# ruff: noqa: ANN001, ANN201, ANN202

from functools import partial

import numpy as np
import pytest
from support import run_of

from nnpdf_tools.card.loader import load_card
from nnpdf_tools.data.commondata import Measurement, by_dataset
from nnpdf_tools.data.fitted import combine
from nnpdf_tools.fitting.job import FitJob
from nnpdf_tools.replicas.tables import make_training_tables
from nnpdf_tools.rundir.opening import locate_run
from nnpdf_tools.rundir.records import read_setup
from nnpdf_tools.training.t0 import T0Finder


def test_a_level_0_fit_finds_the_underlying_law(quick_run, tmp_path):
    changes = {"closuretest": {"fakepdf": str(quick_run[0])}, "genrep": False, "mcseed": None}
    run = run_of(tmp_path / "zero", changes | {"parameters.epochs": 10000, "diagonal_frac": 1})
    chi2 = [r["chi2_per_point"] or np.inf for r in FitJob(run).replicas(range(1, 17))["replicas"]]
    print(np.sort(chi2))
    assert np.median(chi2) < 1e-3 and np.sort(chi2)[11] < 0.01  # three quarters of them
    law = locate_run(quick_run[0]).predictions.mean(axis=0)
    data = read_setup(run.files.setup).data
    linear = data.dataset != "NMC_NC_NOTFIXED_EM-F2"  # a ratio of means is no mean of ratios
    assert data.central[linear] == pytest.approx(law[linear], rel=2e-3)


def test_a_fitted_t0_gives_the_normalisation_of_a_fit_with_the_true_one(quick_run):
    """Each point is measured twice with opposite noise, so no fit can gain by following it.

    With a scale error of 10%, the data's own covariance then pulls a fit down by 7%.
    """
    setup, card = read_setup(quick_run[0] / "setup.h5"), load_card(quick_run[0] / "card.yml")
    size, terms = len(setup.t0), setup.tables.terms()
    places = by_dataset(setup.data.measurements, np.arange(size))
    twice = np.concatenate([np.tile(points, 2) for points in places])
    tables = setup.tables.with_rows(setup.tables.linear, np.c_[terms[:, twice], terms[:, size:]])
    truth, random = setup.t0[twice], np.random.default_rng(0)

    def measured(m, points):
        z, true = 0.03 * random.standard_normal(len(points)), np.tile(setup.t0[points], 2)
        central = true * (1 + np.r_[z, -z])
        errors, scaled = np.c_[0.03 * true, 0.1 * central], np.array([False, True])
        return Measurement(m.name, np.arange(len(true)), central, errors, scaled, (None, m.name))

    draws = [list(map(measured, setup.data.measurements, places)) for _ in range(4)]
    blocks = [block.points for block in combine(draws[0]).blocks]
    finder = T0Finder(make_training_tables(tables, setup.constraint_sizes, blocks), card)

    def normalisation(covariance):
        return np.mean([np.median(finder.find(partial(covariance, d))[0] / truth) for d in draws])

    right = normalisation(lambda data, _: combine(data, truth))
    assert normalisation(combine) == pytest.approx(right, abs=0.01)
    assert normalisation(lambda data, _: combine(data)) < right - 0.04
