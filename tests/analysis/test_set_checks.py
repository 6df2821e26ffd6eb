"""A set that is wrong is not written."""

import shutil
from dataclasses import replace

import h5py
import numpy as np
import pytest
import yaml
from support import QUICK_CARD, refused, result

from nnpdf_tools.analysis.set_checks import evolution_fault
from nnpdf_tools.card.loader import load_card
from nnpdf_tools.data.theory_card import find_theory_card
from nnpdf_tools.evolution.grid import EvolutionGrid
from nnpdf_tools.evolution.replicas import Evolution
from nnpdf_tools.pdf.bases import PARTONS
from nnpdf_tools.pdf.fit_basis import Basis
from nnpdf_tools.pdf.grids import X_GRID
from nnpdf_tools.pdf.reading import read_info, read_subgrids

GLUON, CHARM, STRANGE = map(PARTONS.index, (21, 4, 3))
BUMP = X_GRID * (1 - X_GRID) ** 4  # its valence number is 0.2, and its momentum 1/30


def no_charm(layout, xf):
    xf[..., CHARM] = 0


def lost_momentum(layout, xf):
    xf[:, 20:, GLUON] *= 0.98


def strange_number(layout, xf):
    xf[:, 1:, STRANGE] += BUMP[:, None]
    xf[:, 1:, GLUON] -= BUMP[:, None]


def other_coupling(layout, xf):
    layout["alpha_s"][...] = 1.002 * np.asarray(layout["alpha_s"])


FAULTS = {
    "differs from the fit at Q0": no_charm,
    "its momentum goes from 1.000": lost_momentum,
    "its valence number goes from": strange_number,
    "its alpha_s(91.2 GeV) is 0.1182": other_coupling,
}


@pytest.mark.parametrize("fault", FAULTS)
def test_evolve_and_export_refuse_a_wrong_pdf(quick, monkeypatch, fault):
    shutil.rmtree(quick / "lhapdf")
    with h5py.File(path := max(quick.glob("evolved/*.h5")), "r+") as file:
        xf = file["xf"][()]
        FAULTS[fault](file["layout"], xf)
        file["xf"][...] = xf
    assert fault in refused("export", quick, status=1) and not list(quick.glob("lhapdf/*"))
    path.unlink()
    evolve = Evolution.evolve

    def faulty(evolution, initial):
        FAULTS[fault](vars(evolution.grid), xf := evolve(evolution, initial))
        return xf

    monkeypatch.setattr(Evolution, "evolve", faulty)
    assert fault in refused("evolve", quick, status=1) and not path.exists()


def test_a_wrong_evolution_of_an_earlier_release_is_done_again(quick):
    for number, path in enumerate(quick.glob("evolved/*.h5")):
        with h5py.File(path, "r+") as file:
            del file["checked"]
            file.attrs.update(version=1, writer="0.2.0")
            if number == 0:
                file["xf"][:, 0] = 0
    assert result("evolve", quick) == {"members": 7, "evolved": 1}


def test_a_replica_that_breaks_a_sum_rule_on_the_grid_is_vetoed(quick, quick_run):
    first = quick_run[1]["postfit"]["members"][0]
    with h5py.File(quick / f"replicas/replica_{first:04d}.h5", "r+") as file:
        file["xf"][:, GLUON] = 1.02 * file["xf"][:, GLUON]
    assert {"id": first, "reason": "too sharp for the x grid"} in result("postfit", quick)[
        "rejected"
    ]


def test_a_replica_that_evolven3fit_evolved_passes(shared, tmp_path):
    stem = shared / "reference/n3fit_replica/nnpdf40-like"
    (grid,) = read_subgrids(stem.with_suffix(".dat"))
    (tmp_path / f"{tmp_path.name}.info").symlink_to(stem.with_suffix(".info"))
    alpha_s = np.array(read_info(tmp_path).values["AlphaS_Vals"], float)
    layout = EvolutionGrid(grid.x, grid.q, 4 + (grid.q > 4.93), alpha_s, 0.118)
    fitted = yaml.load(stem.with_suffix(".exportgrid").read_bytes(), yaml.CSafeLoader)["pdfgrid"]
    theory, fitting = find_theory_card(40000000), load_card(QUICK_CARD).fitting
    xf, fitted = grid.xf[0], np.array(fitted, float)
    assert evolution_fault(layout, xf, fitted, theory, Basis.of(fitting)) is None
    assert "momentum sum rule" in evolution_fault(
        layout, 1.01 * xf, 1.01 * fitted, theory, Basis.of(fitting)
    )
    free = fitting.model_copy(update={"sum_rules": "NONE"})
    assert evolution_fault(layout, 1.01 * xf, 1.01 * fitted, theory, Basis.of(free)) is None
    assert "alpha_s" in evolution_fault(
        replace(layout, alpha_s_mz=0.119), xf, fitted, theory, Basis.of(free)
    )
