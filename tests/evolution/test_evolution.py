"""Exact evolution, against the Les Houches table and its conservation laws."""

from functools import partial

import numpy as np
import pytest
import yaml
from scipy.interpolate import CubicSpline
from support import read_json
from toys import les_houches_pdf

from nnpdf_tools.data.catalogue import Catalogue
from nnpdf_tools.data.commondata import read_kinematics
from nnpdf_tools.data.theory_card import find_theory_card
from nnpdf_tools.errors import InputError
from nnpdf_tools.evolution import exact
from nnpdf_tools.evolution.choice import check_evolvable
from nnpdf_tools.evolution.exact import Evolution
from nnpdf_tools.evolution.matrices import EvolutionMatrices
from nnpdf_tools.pdf.bases import PARTONS
from nnpdf_tools.pdf.grids import X_GRID, interpolate, q_grids
from nnpdf_tools.pdf.pdf_set import PdfSet
from nnpdf_tools.rundir.find_sets import find_member

NNLO = find_theory_card(40008005)


def evolved(theory):
    evolution = Evolution(theory)
    return evolution.grid, evolution.evolve(partial(interpolate, les_houches_pdf(X_GRID)))


def test_nnlo_evolution_reproduces_the_les_houches_table(shared):
    q0 = np.sqrt(2)
    masses = {"mc": q0 * (1 + 1e-7), "mb": 4.5, "mt": 175.0, "MaxNfPdf": 6, "IC": False}
    layout, xf = evolved(NNLO.model_copy(update={"Q0": q0, "Qref": q0, "alphas": 0.35} | masses))
    five = layout.nf == 5
    at_100 = CubicSpline(np.log(np.log(layout.q[five])), xf[:, five], axis=1)(np.log(np.log(100)))
    x = np.array([1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 0.1, 0.3, 0.5, 0.7, 0.9])
    f = dict(zip(PARTONS, interpolate(at_100, x).T, strict=True))
    ours = {
        "u_v": f[2] - f[-2],
        "d_v": f[1] - f[-1],
        "L_m": f[-1] - f[-2],
        "L_p": 2 * (f[-1] + f[-2]),
        "s_p": f[3] + f[-3],
        "c_p": f[4] + f[-4],
        "b_p": f[5] + f[-5],
        "g": f[21],
    }
    table = yaml.safe_load((shared / "reference/les_houches.yaml").read_text())["table15"]["part1"]
    for name, values in ours.items():
        assert values == pytest.approx(np.array(table[name], float), rel=3e-4, abs=0), name


def test_evolution_with_fitted_charm_is_that_of_the_fk_tables(shared):
    """The MSbar positivity sets are PDFs at 5 GeV^2, predicted through the theory's tables."""
    evolution, pdf = Evolution(NNLO), PdfSet.from_file(find_member("NNPDF40_nnlo_as_01180"))
    xf = evolution.evolve(partial(interpolate, pdf.xf(X_GRID, NNLO.Q0)[0]))
    reference = read_json(shared / "reference/global_nnpdf40.json")["positivity"]
    for name, parton in (("XGL", 21), ("XUQ", 2), ("XDB", -1), ("XSQ", 3)):
        entry = Catalogue.default().find(f"NNPDF_POS_2P24GEV_{name}")
        theirs = reference[entry.name]
        point = read_kinematics(entry)[theirs["kept"][0]]
        in_q = CubicSpline(evolution.grid.q[:12], xf[:, :12, PARTONS.index(parton)], axis=1)
        ours = interpolate(in_q(point["Q2"] ** 0.5), point["x"])
        assert ours == pytest.approx(theirs["prediction"][0], rel=1e-3), name


@pytest.mark.parametrize("order", [0, 2])
def test_evolution_conserves_momentum_and_valence_across_the_threshold(order):
    layout, xf = evolved(NNLO.model_copy(update={"PTO": order}))
    assert np.bincount(layout.nf)[4:].tolist() == [12, 38]
    assert layout.q[11] == layout.q[12] == 4.92
    bottom = xf[:, :, PARTONS.index(5)]
    assert not bottom[:, :12].any() and bottom[:-1, 13:].all()
    up_valence = xf[:, :, PARTONS.index(2)] - xf[:, :, PARTONS.index(-2)]
    for integrand, total in ((X_GRID[:, None] * xf.sum(axis=2), 1), (up_valence, 2)):
        integral = CubicSpline(np.log(X_GRID), integrand).integrate(np.log(1e-9), 0)
        assert integral == pytest.approx(total, rel=3e-4)


@pytest.mark.parametrize(
    "changes",
    [{"PTO": 3}, {"XIF": 2}, {"kbThr": 2}, {"HQ": "MSBAR"}, {"nf0": 3}],
)
def test_a_theory_that_evolves_otherwise_is_refused(changes):
    with pytest.raises(InputError, match="not supported"):
        check_evolvable(NNLO.model_copy(update=changes))


@pytest.mark.parametrize("theory", [41007001, 41007002])
def test_fitted_charm_below_its_threshold_is_refused(theory):
    with pytest.raises(InputError, match="fitted charm below its threshold"):
        check_evolvable(find_theory_card(theory))


@pytest.mark.slow
@pytest.mark.parametrize("changes", [{}, {"Q0": 1.0, "IC": False, "MaxNfPdf": 6}])
def test_the_matrices_evolve_as_hoppet_does(changes, monkeypatch):
    monkeypatch.setattr(exact, "_DY", 0.3)  # a coarse grid is quick, and as linear as a fine one
    monkeypatch.setattr(exact, "q_grids", lambda *a: [q[[0, -1]] for q in q_grids(*a)])
    evolution, random = Evolution(NNLO.model_copy(update=changes)), np.random.default_rng(0)
    small, large = random.uniform([[-0.2], [3]], [[0.5], [6]], (3, 2, 14)).swapaxes(0, 1)[
        :, :, None
    ]
    x = X_GRID[:, None]
    initial = list(x**small * (1 - x) ** large * evolution.grid.active[0])
    matrices = EvolutionMatrices(evolution)
    together = matrices.evolve_all(initial)
    for pdf, found in zip(initial, together, strict=True):
        expected = evolution.evolve(partial(interpolate, pdf))
        size = np.abs(expected).max(axis=2, keepdims=True)
        assert (np.abs(found - expected) <= 6e-8 * np.abs(expected) + 1e-12 * size).all()
    assert (matrices.evolve_all(initial[2:]) == together[2:]).all()
