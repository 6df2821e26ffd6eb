"""Evolution, against the Les Houches tables, eko, hoppet's own solver, and conservation laws."""

import hoppet
import numpy as np
import pytest
import yaml
from support import ROOT, read_json
from toys import les_houches_pdf, with_charm

from nnpdf_tools.data.catalogue import Catalogue
from nnpdf_tools.data.commondata import read_kinematics
from nnpdf_tools.data.theory_card import find_theory_card, theory_ids
from nnpdf_tools.data.theory_support import unsupported
from nnpdf_tools.errors import InputError
from nnpdf_tools.evolution import kernels
from nnpdf_tools.evolution.choice import check_evolvable
from nnpdf_tools.evolution.grid import EvolutionGrid
from nnpdf_tools.evolution.nodes import NODES, interpolation
from nnpdf_tools.evolution.operators import evolution_operator
from nnpdf_tools.evolution.replicas import Evolution
from nnpdf_tools.pdf.bases import ANTIQUARKS, PARTONS, QUARKS, in_components
from nnpdf_tools.pdf.grids import X_GRID, interpolate
from nnpdf_tools.pdf.pdf_set import PdfSet
from nnpdf_tools.pdf.reading import read_subgrids
from nnpdf_tools.pdf.sum_rules import quadrature
from nnpdf_tools.rundir.find_sets import find_member

NNLO = find_theory_card(40008005)
X = np.array([1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 0.1, 0.3, 0.5, 0.7, 0.9])
EKO = read_json(ROOT / "tests/stored/eko.json")


def evolved(theory, scales, x=X_GRID, initial=None):
    initial = (with_charm if theory.IC else les_houches_pdf)(X_GRID) if initial is None else initial
    return Evolution(theory, EvolutionGrid.at(theory, scales, x), theory.XIF).evolve(initial)


def difference(ours, theirs):
    """Relative to the larger of the value and 1% of the largest parton."""
    size = np.maximum(np.abs(theirs), 0.01 * np.abs(theirs).max(axis=-1, keepdims=True))
    return np.abs(ours - theirs) / size


def les_houches(order, nf):
    """The columns of those tables: with four flavours throughout, or from three to five."""
    q0 = np.sqrt(2)
    changes = {"PTO": order, "Q0": q0, "Qref": q0, "alphas": 0.35, "IC": False, "MaxNfPdf": nf}
    changes |= {"mc": q0 * (1 + 1e-9) if nf == 5 else 1.0, "mb": 4.5}
    return evolved(NNLO.model_copy(update=changes), [(100.0, nf)], X)[:, 0]


def columns(xf):
    f = dict(zip(PARTONS, xf.T, strict=False))
    return {
        "u_v": f[2] - f[-2],
        "d_v": f[1] - f[-1],
        "L_m": f[-1] - f[-2],
        "L_p": 2 * (f[-1] + f[-2]),
        "s_v": f[3] - f[-3],
        "s_p": f[3] + f[-3],
        "c_p": f[4] + f[-4],
        "b_p": f[5] + f[-5],
        "g": f[21],
    }


@pytest.mark.parametrize(
    ("order", "nf", "table", "part"),
    [(0, 4, 2, 2), (0, 5, 2, 3), (1, 4, 3, 1), (1, 5, 4, 1), (2, 4, 14, 1), (2, 5, 15, 1)],
)
def test_evolution_reproduces_the_les_houches_tables(shared, order, nf, table, part):
    tables = yaml.safe_load((shared / "reference/les_houches.yaml").read_text())
    ours = columns(les_houches(order, nf))
    for name, values in tables[f"table{table}"][f"part{part}"].items():
        assert ours[name] == pytest.approx(np.array(values, float), rel=3e-4, abs=0), name


@pytest.mark.slow
@pytest.mark.parametrize(("nf", "table"), [(4, 2), (5, 7)])
def test_n3lo_evolution_reproduces_the_les_houches_tables(shared, monkeypatch, nf, table):
    """They have earlier kernels and no N3LO matching. The next test covers large x."""
    monkeypatch.setattr(kernels, "N3LO_SPLITTING", "n3lo_splitting_approximation_up_to_2310")
    monkeypatch.setattr(kernels, "N3LO_MATCHING", "n3lo_nfthreshold_off")
    tables = yaml.safe_load((shared / "reference/les_houches_n3lo.yaml").read_text())
    ours = columns(les_houches(3, nf))
    for name, values in tables[f"table{table}"]["part1"].items():
        assert ours[name][:7] == pytest.approx(values[:7], rel=8e-4, abs=0), name


@pytest.mark.slow
def test_n3lo_evolution_past_the_top_quark_is_that_of_hoppets_own_solver():
    theory = NNLO.model_copy(update={"PTO": 3, "Q0": 1.3, "IC": False, "MaxNfPdf": 6})
    ours = evolved(theory, [(1000.0, 6)], X)[:, 0, :13]
    hoppet.SetSplittingN3LO(hoppet.n3lo_splitting_Nfitav)
    hoppet.SetApproximateDGLAPN3LO(hoppet.n3lo_splitting_approximation_up_to_2410)
    hoppet.SetN3LOnfthresholds(hoppet.n3lo_nfthreshold_libOME_2510)
    hoppet.SetPoleMassVFN(*theory.thresholds)
    hoppet.StartExtended(17, 0.1, 1.3, 2000, 0.02, 4, -6, hoppet.factscheme_MSbar)
    hoppet.Evolve(0.118, 91.2, 4, 1, lambda x, _: [*les_houches_pdf(np.array([x]))[0, :13]], 1.3)
    assert ours == pytest.approx(np.array([hoppet.Eval(x, 1000) for x in X]), rel=5e-5, abs=0)


@pytest.mark.slow
@pytest.mark.parametrize("name", EKO)
def test_evolution_is_that_of_eko_and_keeps_the_sum_rules(name):
    case, (x, dx) = EKO[name], quadrature()
    theory = find_theory_card(case["base"]).model_copy(update=case["changes"])
    xf = evolved(theory, [tuple(scale) for scale in case["scales"]])
    off = difference(interpolate(xf, np.array(case["x"])).swapaxes(0, 1), np.array(case["xf"]))
    print(name, off.max(axis=(1, 2)))
    assert off.max() < 1e-3
    before = (with_charm if theory.IC else les_houches_pdf)(x)[:, None]
    change = interpolate(xf, x) - before
    assert np.abs(dx @ change.sum(axis=2)).max() < 1e-4
    valence = np.tensordot(dx / x, change[..., QUARKS] - change[..., ANTIQUARKS], 1)
    assert np.abs(valence).max() < 5e-4


def test_a_replica_evolves_as_with_the_operator_of_nnpdf(shared):
    stem = shared / "reference/n3fit_replica/nnpdf40-like"
    (theirs,) = read_subgrids(stem.with_suffix(".dat"))
    fitted = yaml.load(stem.with_suffix(".exportgrid").read_bytes(), yaml.CSafeLoader)["pdfgrid"]
    scales = [(q, 4 + (q > 4.93)) for q in theirs.q.tolist()]
    ours = evolved(find_theory_card(40000000), scales, initial=np.array(fitted, float))
    inside = (X_GRID > 1e-7) & (X_GRID < 0.7)
    off = difference(ours[inside], theirs.xf[0, inside]).max(axis=(0, 2))
    assert off[theirs.q == 4.92] < 3e-4 and off[theirs.q > 10].max() < 1e-3 and off.max() < 2e-3


def test_evolution_with_fitted_charm_is_that_of_the_fk_tables(shared):
    """The MSbar positivity sets are PDFs at 5 GeV^2, predicted through the theory's tables."""
    fitted = PdfSet.from_file(find_member("NNPDF40_nnlo_as_01180")).xf(X_GRID, NNLO.Q0)[0]
    reference = read_json(shared / "reference/global_nnpdf40.json")["positivity"]
    for name, parton in (("XGL", 21), ("XUQ", 2), ("XDB", -1), ("XSQ", 3)):
        entry = Catalogue.default().find(f"NNPDF_POS_2P24GEV_{name}")
        theirs = reference[entry.name]
        point = read_kinematics(entry)[theirs["kept"][0]]
        xf = evolved(NNLO, [(point["Q2"] ** 0.5, 4)], np.array([point["x"]]), fitted)
        assert xf[0, 0, PARTONS.index(parton)] == pytest.approx(theirs["prediction"][0], rel=1e-3)


@pytest.mark.parametrize("order", [0, 2])
def test_a_set_has_its_threshold_twice_and_keeps_momentum_and_valence(order):
    evolution, (x, dx) = Evolution(NNLO.model_copy(update={"PTO": order})), quadrature()
    grid, xf = evolution.grid, evolution.evolve(les_houches_pdf(X_GRID))
    assert np.bincount(grid.nf)[4:].tolist() == [12, 38] and grid.q[11] == grid.q[12] == 4.92
    bottom = xf[:, :, PARTONS.index(5)]
    assert not bottom[:, :12].any() and bottom[:-1, 13:].all()
    f = interpolate(xf, x)
    assert dx @ f.sum(axis=2) == pytest.approx(1, rel=1e-4)
    assert dx / x @ (f[..., QUARKS[1]] - f[..., ANTIQUARKS[1]]) == pytest.approx(2, rel=3e-4)


def test_a_threshold_may_move_with_an_effect_of_the_next_order():
    def effect(order, alphas):
        theory = NNLO.model_copy(update={"PTO": order, "alphas": alphas, "Qref": 1.65})
        low, high = (
            evolved(theory.model_copy(update={"kbThr": ratio}), [(30.0, 5)], X[3:8])
            for ratio in (0.7, 2.0)
        )
        return np.abs(high - low).max(axis=(1, 2))

    for order in range(3):
        power = np.log2(effect(order, 0.02) / effect(order, 0.01))
        assert power == pytest.approx(order + 1, abs=0.2)


def test_the_operators_of_the_tables_evolve_as_a_set_does():
    """With half the scale, 1.9 GeV lies below Q0. That magnifies the error of the tables' nodes."""
    scales, x, ours, sets = [(1.9, 4), (4.9, 4), (4.92, 5), (300.0, 5)], X[:-2], [], []
    for theory in (NNLO, NNLO.model_copy(update={"XIF": 0.5})):
        operator = evolution_operator(theory)
        initial = in_components(with_charm(NODES), operator.components).T
        on_nodes = np.array([np.tensordot(operator.matrix(q), initial, 2) for q, _ in scales])
        ours.append(np.tensordot(interpolation(x), on_nodes, (1, 2)))
        sets.append(evolved(theory, scales, x))
    assert difference(ours[0], sets[0]).max() < 5e-4 > difference(ours[1], sets[1])[:, 1:].max()
    error, largest = (np.abs(xf[:, 0]).max(axis=1) for xf in (ours[1] - sets[1], sets[1]))
    assert (error < 1e-3 * largest).all()


def test_a_halved_scale_changes_the_gluon_only_a_little(shared):
    fitted = PdfSet.from_file(find_member("NNPDF40_nnlo_as_01180")).xf(X_GRID, NNLO.Q0)[0]
    x, gluon = np.array([1e-4, 1e-3, 1e-2, 0.1, 0.3]), PARTONS.index(21)
    central, halved = (
        evolved(NNLO.model_copy(update={"XIF": xif}), [(20.0, 5)], x, fitted)[:, 0, gluon]
        for xif in (1, 0.5)
    )
    assert halved == pytest.approx(central, rel=0.012) and (halved != central).all()


def test_every_theory_of_nnpdf_evolves_but_for_qed_and_ekos_own_kernels():
    for theory in map(find_theory_card, theory_ids()):
        assert unsupported(theory, "evolve") == ["QED"] * bool(theory.QED)
        if not theory.QED:
            grid = EvolutionGrid.at(theory, [(theory.Q0, theory.active_flavours(theory.Q0))])
            assert 0.15 < grid.alpha_s[0] < 1


@pytest.mark.parametrize(
    "changes", [{"QED": 2}, {"HQ": "MSBAR"}, {"nf0": 3}, {"kbThr": 0.3}, {"mb": 1.65001}]
)
def test_a_theory_that_evolves_otherwise_is_refused(changes):
    with pytest.raises(InputError, match="not supported"):
        check_evolvable(NNLO.model_copy(update=changes), None)


@pytest.mark.parametrize("solution", ["EXA", "TRN"])
def test_a_coupling_near_its_pole_is_refused(solution):
    with pytest.raises(InputError, match="too large for perturbation theory"):
        EvolutionGrid.of(NNLO.model_copy(update={"alphas": 0.2, "ModEv": solution}))
