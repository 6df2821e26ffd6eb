from dataclasses import replace

import numpy as np
import pytest

from nnpdf_tools.card.loader import load_card
from nnpdf_tools.data.fitted import combine
from nnpdf_tools.replicas.workshop import make_workshop
from nnpdf_tools.stages.stored import read_setup
from nnpdf_tools.training.t0 import T0Finder


def test_a_fitted_t0_is_reproducible_and_free_of_the_normalisation_bias(quick_run):
    setup, card = read_setup(quick_run[0] / "setup.h5"), load_card(quick_run[0] / "card.yml")
    workshop = make_workshop(setup.tables, setup.constraint_sizes, setup.correlated)
    finder = T0Finder(workshop, card.model_copy(update={"nnseed": 5}))
    moved = finder.find(lambda t0: combine(setup.data.measurements, t0)) - setup.t0
    assert np.mean(setup.data.whiten(moved) ** 2) < 0.1  # BLAS's threads may round otherwise

    # With 5% of noise and a scale error of 20%, the data's own covariance pulls a fit down.
    noise, fake = np.random.default_rng(0), []
    for m in setup.data.with_central(setup.t0).measurements:
        central = m.central * (1 + 0.05 * noise.standard_normal(len(m.kept)))
        errors, flags = np.c_[0.05 * m.central, 0.2 * central], np.array([False, True])
        fake.append(
            replace(
                m, central=central, errors=errors, multiplicative=flags, nuisances=(None, m.name)
            )
        )
    blocks = [block.points for block in combine(fake).blocks]
    finder = T0Finder(make_workshop(setup.tables, setup.constraint_sizes, blocks), card)
    found, again = (finder.find(lambda t0: combine(fake, t0)) for _ in range(2))
    assert np.array_equal(found, again)
    assert np.median(found / setup.t0) == pytest.approx(1, abs=0.1)  # half the scale error
    assert np.median(finder.find(lambda _: combine(fake)) / found) < 0.97
