"""The x grid and its spline, against scipy."""

import numpy as np
import pytest
from scipy.interpolate import make_interp_spline
from scipy.special import lambertw

from nnpdf_tools.pdf.grids import X_GRID, interpolate, stretched, unstretched


@pytest.mark.parametrize("stretch", [5.0, 30.0])
def test_the_stretch_is_undone_as_by_lamberts_function(stretch):
    y = np.linspace(0, stretched(1e-10, stretch), 1000)
    expected = lambertw(stretch * np.exp(stretch - y)).real / stretch
    assert unstretched(y, stretch) == pytest.approx(expected, rel=2e-14, abs=0)


def test_the_spline_is_scipys():
    values, x = np.random.default_rng(0).normal(size=(len(X_GRID), 2)), np.geomspace(8e-10, 1, 999)
    expected = make_interp_spline(-stretched(X_GRID), values, k=5)(-stretched(x))
    assert interpolate(values, x) == pytest.approx(expected, abs=1e-11)
