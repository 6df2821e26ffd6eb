"""A dataset's weight changes the loss, and no other chi2."""

import csv

import numpy as np
import pytest
from support import QUICK_CARD, result, write_card
from toys import measurement, toy_card

from nnpdf_tools.data.catalogue import find_dataset
from nnpdf_tools.data.chi2 import spread_of_loss
from nnpdf_tools.data.commondata import read_measurement
from nnpdf_tools.data.fitted import prepare
from nnpdf_tools.replicas.reduction import ReducedData, Reduction, _Group
from nnpdf_tools.replicas.sampling import draw_sample

WEIGHTS = {f"dataset_inputs.{number}.weight": 64 for number in range(6)}


def test_the_t0_chi2_of_a_set_up_is_that_of_chi2(named_t0, here):
    card = write_card(here / "card.yml", named_t0 | WEIGHTS, QUICK_CARD)
    total = result("chi2", card, "--pdf", named_t0["datacuts.t0pdfset"])["total"]
    setup, t0 = result("setupfit", card), total["chi2_t0"] / 339
    assert setup["t0_chi2_per_point"] == pytest.approx(t0)
    kinds = {"experimental": total["chi2"] / 339, "t0": t0, "loss": 64 * t0}
    assert setup["chi2_of_t0_set"] == pytest.approx(kinds)


def test_a_common_weight_changes_neither_the_stopping_nor_the_vetoes(named_t0, here):
    """A power of 4 changes no rounding, and a clipped gradient has no scale."""
    alone = named_t0 | dict.fromkeys(("positivity", "integrability", "added_filter_rules"))
    alone |= {"parameters.threshold_chi2": 3.5, "replicas": 8}
    fits, chosen = [], []
    for name, changes in (("plain", alone), ("heavy", alone | WEIGHTS)):
        fits.append(
            result("fit", write_card(here / f"{name}.yml", changes, QUICK_CARD))["replicas"]
        )
        chosen.append(result("postfit", name))
    assert [r["best_epoch"] for r in fits[1]] == [r["best_epoch"] for r in fits[0]]
    assert chosen[1]["members"] == chosen[0]["members"]
    assert chosen[1]["chi2_per_point_of_mean"] == pytest.approx(chosen[0]["chi2_per_point_of_mean"])


def test_the_report_says_which_chi2_and_draws_experimental_errors(quick, monkeypatch):
    from matplotlib.axes import Axes

    bars, errorbar = [], Axes.errorbar

    def record(axes, x, y, errors, **style):
        bars.extend([errors] * (style.get("label") == "data"))
        return errorbar(axes, x, y, errors, **style)

    monkeypatch.setattr(Axes, "errorbar", record)
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: None)
    (quick / "report/index.html").unlink()
    result("report", quick)
    name, total = "HERA_CC_318GEV_EM-SIGMARED", result("chi2", quick, "--pdf", quick)
    rows = {r["dataset"]: r for r in csv.DictReader((quick / "report/tables/chi2.csv").open())}
    for row, chi2 in (
        (rows[name], total["datasets"][name]),
        (rows["all fitted data"], total["total"]),
    ):
        for column, key in (("experimental", "chi2"), ("t0", "chi2_t0")):
            shown = float(row[f"{column} chi2/N of the mean"])
            assert shown == pytest.approx(chi2[key] / chi2["ndata"], abs=2e-3)
    entry = find_dataset(name, ("legacy",))
    published = read_measurement(entry, np.arange(entry.size)).errors
    assert bars[0] == pytest.approx(np.sqrt(np.sum(published**2, axis=1)))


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
