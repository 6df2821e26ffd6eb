"""A dataset's weight changes the loss, and no other chi2."""

import numpy as np
import pytest
from support import QUICK_CARD, result, write_card
from toys import WEIGHTS, measurement, toy_card

from nnpdf_tools.data.chi2 import spread_of_loss
from nnpdf_tools.data.fitted import prepare
from nnpdf_tools.replicas.reduction import ReducedData, Reduction, _Group
from nnpdf_tools.replicas.sampling import draw_sample


def test_the_t0_chi2_of_a_set_up_is_that_of_chi2(named_t0, here):
    card = write_card(here / "card.yml", named_t0 | WEIGHTS, QUICK_CARD)
    total = result("chi2", card, "--pdf", named_t0["datacuts.t0pdfset"])["total"]
    setup, t0 = result("setupfit", card), total["chi2_t0"] / 339
    assert setup["t0_chi2_per_point"] == pytest.approx(t0)
    kinds = {"experimental": total["chi2"] / 339, "t0": t0, "loss": 64 * t0}
    assert setup["chi2_of_t0_set"] == pytest.approx(kinds)


@pytest.mark.parametrize("by_modes", [True, False])
def test_the_thresholds_follow_the_loss_of_correlated_data_with_different_weights(by_modes):
    a, b = (
        measurement(name, np.ones(8), np.full((8, 2), [0.1, 0.3]), (None, "N")) for name in "AB"
    )
    card = toy_card("A", "B", **{"dataset_inputs.0.weight": 9, "diagonal_basis": by_modes})
    data = prepare(card, [a, b], None, None)
    noise = np.random.default_rng(0).normal(size=(40000, 17)) @ np.vstack(
        [0.1 * np.eye(16), [0.3] * 16]
    )
    assert spread_of_loss(card, data) == pytest.approx(
        np.mean(data.whiten(noise) ** 2, axis=1).std(), rel=0.03
    )
    reduction = Reduction(None, [_Group(np.arange(16), np.eye(16), np.eye(16))])
    forms = ReducedData(reduction, data, data.central).chi2_forms(draw_sample(card, data, 1))
    validation = np.sum(noise @ forms.validation[0][:16, :16] * noise, axis=1) / forms.points[1]
    assert forms.weight == pytest.approx(validation.mean(), rel=0.03)
