"""The chi2 by nuisance parameters, against that by the factorised covariance."""

import numpy as np
import pytest
from support import QUICK_CARD
from toys import measurement

from nnpdf_tools.card.loader import load_card
from nnpdf_tools.data.chi2 import Covariances

DATASETS = [
    measurement("A", [1.0, 2.0], [[0.3, 0.4], [0.5, 0.1]], (None, "ONE")),
    measurement("B", [3.0], [[0.2, 0.6, 0.1]], (None, "TWO", None)),
    measurement("both", [4.0], [[0.2, 0.6, -0.3]], ("ONE", "TWO", None)),
    measurement("all correlated", [1.0, 2.0], [[0.3, 0.4], [0.5, 0.1]], ("P", "Q")),
    measurement("uncorrelated", [2.0], [[0.3]], (None,)),
    measurement("singular", [1.0, 2.0], [[0.3], [0.5]], ("R",)),
]
NAMES = [dataset.name for dataset in DATASETS]


@pytest.mark.parametrize("only", [NAMES[:2], NAMES[:3], NAMES[:5], None])
def test_both_ways_agree(only):
    prediction = np.linspace(1, 3, 9)
    covariances = Covariances(load_card(QUICK_CARD), tuple(DATASETS), prediction)
    expected = only and pytest.approx(
        covariances.data("experimental", only).chi2(prediction), rel=1e-12
    )
    assert covariances.chi2("experimental", prediction, only) == expected
