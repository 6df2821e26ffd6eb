"""Correlations between datasets, and the t0 covariance."""

import numpy as np
import pytest
from toys import measurement

from nnpdf_tools.data.catalogue import Catalogue
from nnpdf_tools.data.commondata import read_measurement
from nnpdf_tools.data.fitted import combine
from nnpdf_tools.errors import InputError


def test_a_named_nuisance_correlates_datasets():
    a = measurement("A", [1.0, 2.0], [[0.3, 0.4], [0.5, 0.0]], (None, "LUMI"))
    b = measurement("B", [3.0], [[0.2, 0.6]], (None, "LUMI"))
    data = combine([a, b])
    covariance = [[0.25, 0, 0.24], [0, 0.25, 0], [0.24, 0, 0.4]]
    shift = np.array([0.1, -0.2, 0.3])
    assert [block.points.tolist() for block in data.blocks] == [[0, 2], [1]]
    assert data.chi2(data.central + shift) == pytest.approx(
        shift @ np.linalg.solve(covariance, shift)
    )


def test_two_columns_of_one_type_add_in_quadrature():
    entry = Catalogue.default().find("CMS_WCHARM_7TEV_WPWM-TOT", ("legacy_10",))
    data = read_measurement(entry, np.arange(entry.size))
    assert sum("SCALEVAR" in (name or "") for name in data.nuisances) == 2
    (block,) = combine([data]).blocks
    assert block.sigma == pytest.approx(np.linalg.norm(data.errors, axis=1))


def test_t0_removes_the_normalisation_bias():
    """Two equally precise values with a common scale error must average to their mean."""
    data = measurement("A", [9.0, 11.0], [[0.5, 1.8], [0.5, 2.2]], (None, "N"), [False, True])

    def best_constant(t0):
        combined, trials = combine([data], t0), np.linspace(0, 20, 2001)
        return trials[np.argmin([combined.chi2(np.full(2, value)) for value in trials])]

    assert best_constant(None) < 9.0  # D'Agostini's bias
    assert best_constant(np.full(2, 7.0)) == pytest.approx(10.0)


def test_unusable_errors_name_their_dataset():
    with pytest.raises(InputError, match="covariance of A is singular"):
        combine([measurement("A", [1.0, 2.0], [[0.1], [0.2]], ("N",))])
    with pytest.raises(InputError, match="B has a multiplicative error on a value of zero"):
        combine([measurement("B", [0.0], [[0.1]], (None,), True)], np.ones(1))


def test_a_theory_covariance_joins_the_blocks_that_it_links():
    a = measurement("A", [1.0] * 4, [[1, 1], [1, 0], [1, 1], [1, 0]], (None, "N"))
    b, theory = measurement("B", [1.0], [[2.0]], (None,)), np.eye(5)
    theory[[2, 4], [4, 2]] = 0.5
    data, shift = combine([a, b], theory=theory), np.arange(5.0)
    assert [block.points.tolist() for block in data.blocks] == [[0, 2, 4], [1], [3]]
    covariance = theory + np.diag([1, 1, 1, 1, 4]) + np.outer(*[[1, 0, 1, 0, 0]] * 2)
    assert data.chi2(1 + shift) == pytest.approx(shift @ np.linalg.solve(covariance, shift))
