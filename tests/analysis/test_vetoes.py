"""The vetoes, by hand and against n3fit's postfit."""

import numpy as np
import pytest
import yaml
from support import read_json
from toys import BASIS

from nnpdf_tools.analysis.vetoes import VetoMetrics, arc_lengths, integrability, veto
from nnpdf_tools.card.thresholds import Thresholds
from nnpdf_tools.pdf.grids import X_GRID

SPREAD = np.sqrt(2 / 3089)


def figures(chi2=1.2, arc=1.0, small_x=0.0):
    return VetoMetrics(chi2, np.array([1, arc, 1, 1, 1]), np.array([0, small_x, 0, 0, 0]))


def test_the_vetoes_reject_what_postfit_rejected(shared):
    reference = read_json(shared / "reference/postfit_110.json")
    replicas = {
        int(key): VetoMetrics(r["chi2"], np.array(r["arc_lengths"]), np.array(r["integrability"]))
        for key, r in reference["replicas"].items()
    }
    assert list(veto(replicas, BASIS, np.sqrt(2 / 4615), Thresholds())) == reference["rejected"]


def test_arc_lengths_and_integrability_match_n3fit(shared):
    folder = shared / "reference/n3fit_replica"
    grid = yaml.safe_load((folder / "nnpdf40-like.exportgrid").read_text())
    theirs, xf = read_json(folder / "nnpdf40-like.json"), np.array(grid["pdfgrid"], float)
    assert np.array(grid["xgrid"], float) == pytest.approx(X_GRID, rel=1e-10)
    assert arc_lengths(xf, BASIS) == pytest.approx(theirs["arc_lengths"], abs=1e-5)
    # n3fit 4.0.10 repeats V where T3 should be.
    assert np.delete(integrability(xf, BASIS), 1) == pytest.approx(
        np.delete(theirs["integrability"], 1), abs=1e-5
    )


def test_an_outlier_cannot_hide_behind_a_worse_one():
    replicas = {i: figures(arc=1 + 0.01 * (i % 3)) for i in range(40)}
    replicas |= {40: figures(arc=1.2), 41: figures(arc=50), 42: figures(small_x=0.6)}
    assert veto(replicas, BASIS, SPREAD, Thresholds()) == {
        40: "arc length of g too large",
        41: "arc length of g too large",
        42: "t3 not integrable",
    }
    assert veto(replicas, BASIS, SPREAD, Thresholds(arclength=10, integrability=1)) == {}


def test_a_stalled_replica_is_rejected_even_among_few():
    replicas = {1: figures(1.15), 2: figures(1.17), 3: figures(1.75), 4: figures(np.nan)}
    assert veto(replicas, BASIS, SPREAD, Thresholds()) == {3: "chi2 too large", 4: "not finite"}
    assert veto({1: figures()}, BASIS, SPREAD, Thresholds()) == {}
