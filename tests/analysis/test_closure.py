"""The estimators of a closure test, on a linear model."""

import numpy as np
import pytest
from toys import measurement

from nnpdf_tools.analysis.closure import ClosureEstimators
from nnpdf_tools.data.fitted import combine


@pytest.mark.parametrize(("spread", "ratio", "xi"), [(1, 1, 0.683), (0.5, 2, 0.383)])
def test_the_estimators_know_a_linear_model_and_its_halved_errors(spread, ratio, xi):
    random = np.random.default_rng(1)
    data = combine(
        [measurement("A", np.ones(60), np.c_[np.ones(60), random.normal(size=60)], (None, "N"))]
    )
    design, (block,) = random.normal(size=(60, 12)), data.blocks
    solve = design @ np.linalg.pinv(block.whiten(design))  # from whitened noise to predictions
    fits = [
        (random.normal(size=60) + spread * random.normal(size=(25, 60))) @ solve.T
        for _ in range(150)
    ]
    result = ClosureEstimators(fits).on(data)
    assert 0.005 * ratio < result["bias_variance_ratio_error"] < 0.03 * ratio
    assert result["bias_variance_ratio"] == pytest.approx(
        ratio, abs=2.5 * result["bias_variance_ratio_error"]
    )
    assert result["xi_1sigma"] == pytest.approx(xi, abs=2.5 * result["xi_1sigma_error"] + 0.01)
