"""DIS cross sections, against kinematics and an independent calculation."""

import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from toys import les_houches_pdf

from nnpdf_tools.data.catalogue import Catalogue
from nnpdf_tools.data.observables import DisObservable
from nnpdf_tools.data.theory_card import find_theory_card
from nnpdf_tools.pdf.bases import PARTONS, PARTONS_TO_EVOLUTION
from nnpdf_tools.theory.building.cross_sections import cross_section_factors
from nnpdf_tools.theory.convolution import convolve
from nnpdf_tools.theory.locations import find_theory_folder
from nnpdf_tools.theory.observables import apply_operation, read_operands
from nnpdf_tools.theory.packing import pack

NNLO = find_theory_card(40008005)
BEAMS = {"neutrino": "antineutrino", "electron": "positron"}


def factors(kind, projectile, x, q2, y, mass=NNLO.MP):
    observable = DisObservable(kind, projectile=projectile)
    return cross_section_factors(observable, NNLO, x, q2, y, mass**2 / q2)


@pytest.mark.parametrize("kind", ["XSCHORUSCC", "XSNUTEVCC", "XSHERACC", "XSHERANC"])
@given(x=st.floats(0.01, 0.9), q2=st.floats(2, 100))
def test_opposite_helicities_never_scatter_backwards(kind, x, q2):
    """The lepton turns round at y = 1 / (1 + M x / 2 E). There spin 1/2 partons have FL = 0."""
    lepton, mass = ("electron", 0) if "HERA" in kind else ("neutrino", NNLO.MP)
    r = np.sqrt(1 + 4 * mass**2 * x**2 / q2)
    y, left_handed_quark = 2 / (1 + r), [1, 0, r]
    same, opposite = (
        factors(kind, beam, x, q2, y, mass) @ left_handed_quark for beam in (lepton, BEAMS[lepton])
    )
    assert same > 0 and opposite == pytest.approx(0, abs=1e-12 * same)


def test_each_cross_section_has_its_units_in_the_parton_model():
    quark, y = np.array([2, 0, 2]), 0.3  # F2 = x F3 = 2 x d, with x d = 1

    def value(kind, beam):
        return factors(kind, beam, 0.2, 1e-3, y, mass=0) @ quark

    # G_F^2 M / pi is 1.583e-38 cm^2 / GeV.
    assert value("XSCHORUSCC", "neutrino") == pytest.approx(2 * 1.583, rel=1e-3)
    assert value("XSNUTEVCC", "antineutrino") == pytest.approx(200 * (1 - y) ** 2)
    assert value("XSHERACC", "positron") == pytest.approx((1 - y) ** 2)
    assert value("XSHERANCAVG", "electron") == 2
    assert factors("XSHERANC", "positron", 0.2, 9, 1) == pytest.approx([1, -1, -1])


def test_the_bundled_theory_agrees_with_apfel(shared):
    lines = (shared / "reference/dis_apfel.tsv").read_text().splitlines()
    rows = list(csv.DictReader((line for line in lines if line[0] != "#"), delimiter="\t"))
    assert len(rows) == 36
    for name in dict.fromkeys(row["dataset"] for row in rows):
        recipe, own = (
            Catalogue.default().find(name).recipe,
            [row for row in rows if row["dataset"] == name],
        )
        operands = read_operands(recipe, (), find_theory_folder("nnlo-dis"), NNLO.Q0)
        points = np.array([int(row["index"]) for row in own])
        tables = pack([apply_operation(name, "NULL", operands, points)], PARTONS_TO_EVOLUTION)
        x, xf = tables.x, les_houches_pdf(tables.x)
        charm = xf[:, PARTONS.index(3)] / 4 + 0.3 * x**2 * (1 - x) ** 4
        xf[:, [PARTONS.index(4), PARTONS.index(-4)]] = charm[:, None]
        off = convolve(tables, xf[..., None])[:, 0] / [float(row["value"]) for row in own] - 1
        print(f"{name}: {len(own)} points, at most {np.abs(off).max():.3%}")
        assert np.abs(off).max() < {"CHORU": 1e-3, "NUTEV": 6e-3}.get(name[:5], 2e-3), name
