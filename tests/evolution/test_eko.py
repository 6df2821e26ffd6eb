"""The coupling and the N3LO kernels against eko's, and evolution with one of its operators."""

import os
import shutil
from dataclasses import replace

import numpy as np
import pytest
from scipy.integrate import simpson
from support import nnpdf, noted, refused, result, rewrite_setup
from toys import les_houches_pdf

from nnpdf_tools.card.loader import load_card
from nnpdf_tools.data.theory_card import find_theory_card
from nnpdf_tools.errors import InputError
from nnpdf_tools.evolution.coupling import coupling
from nnpdf_tools.evolution.flavours import components, heavy, partons_in, rotation
from nnpdf_tools.evolution.kernels import load_kernels
from nnpdf_tools.evolution.lattice import SPACINGS, STEPS
from nnpdf_tools.evolution.logarithms import matching
from nnpdf_tools.evolution.nodes import NODES
from nnpdf_tools.evolution.operators import evolution_operator
from nnpdf_tools.pdf.bases import EVOLUTION, PARTONS, PARTONS_TO_EVOLUTION
from nnpdf_tools.pdf.grids import X_GRID
from nnpdf_tools.rundir.records import read_setup
from nnpdf_tools.storage import hdf5
from nnpdf_tools.theory.locations import find_theory_folder

os.environ["NUMBA_DISABLE_JIT"] = "1"  # compiling would take minutes

import eko
from eko.runner.commons import couplings
from eko_peer import ORDER, apply_operator, eko_cards
from ekore.anomalous_dimensions.unpolarized.space_like import gamma_ns, gamma_singlet
from ekore.operator_matrix_elements.unpolarized.space_like import A_non_singlet, A_singlet

from nnpdf_tools.evolution.eko_operator import EkoEvolution

THEORY = find_theory_card(723)  # N3LO, with eko's own kernels
ABOVE_CHARM = [(4.92, 4), (4.92, 5), (100.0, 5)]
GLUON = PARTONS.index(21)


@pytest.mark.parametrize("order", range(4))
@pytest.mark.parametrize("solution", ["EXA", "TRN"])
@pytest.mark.parametrize("reference", [{}, {"alphas": 0.35, "Qref": 1.4}])
def test_the_coupling_is_that_of_eko(order, solution, reference):
    changes = {"PTO": order, "ModEv": solution, "kcThr": 1.3, "kbThr": 0.7, "MaxNfPdf": 6}
    theory = THEORY.model_copy(update=changes | reference)
    theirs = couplings(*eko_cards(theory, [0.1, 1], ABOVE_CHARM))
    for q, nf in ((1.0, 3), (20.0, 3), (1.65, 4), (2.5, 5), (91.2, 5), (1e5, 6)):
        assert coupling(theory, q, nf) == pytest.approx(theirs.a_s(q**2, nf), rel=2e-5)


def moments(matrix, keys, n):
    """Return Mellin moments, as the convolutions' effect on a power of x."""
    powers = np.exp((1 - n) * SPACINGS[-1] * np.arange(STEPS[-1]))
    return np.array([matrix.entries[key][-1] @ powers for key in keys])


@pytest.mark.slow
@pytest.mark.parametrize("nf", [3, 4, 5])
def test_the_n3lo_splitting_functions_and_their_variations_are_those_of_eko(nf):
    keys = [(a, b) for a in ("sng", "g") for b in ("sng", "g")]
    keys += [(name, name) for name in ("plus", "minus", "v")]
    ours, theirs, n = [], [], 2.5
    for variation in ((0,) * 7, (1, 0, 1, 0, 1, 0, 0), (0, 1, 1, 1, 0, 1, 1)):
        ours.append(moments(load_kernels(3, variation).splitting[nf][3], keys, n))
        singlet = gamma_singlet((4, 0), complex(n), nf, variation)[3].ravel()
        others = [gamma_ns((4, 0), i, complex(n), nf, variation)[3] for i in (10101, 10201, 10200)]
        theirs.append(-np.append(singlet, others).real)
    assert ours[0] == pytest.approx(theirs[0], rel=1e-3)
    assert ours[1:] - ours[0] == pytest.approx(theirs[1:] - theirs[0], rel=0.05, abs=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize(("nf", "logarithm"), [(3, 0.0), (3, 1.0), (4, -0.7)])
def test_the_matching_up_to_n3lo_is_that_of_eko(nf, logarithm):
    """eko has a fit in the place of the three-loop A_hg, which is good to 0.2 at this moment."""
    down = rotation(components(nf), partons_in(nf + 1))
    ours = matching(load_kernels(3, (0,) * 7), nf, logarithm, upwards=True)
    keys = [(a, b) for a in ("g", "sng", heavy(nf + 1)[0]) for b in ("g", "sng")] + [("v", "v")]
    singlet = A_singlet((3, 0), 4 + 0j, nf, logarithm, False)[:, :, :2].reshape(3, -1)
    theirs = np.c_[singlet, A_non_singlet((3, 0), 4 + 0j, nf, logarithm)[:, 0, 0]].real
    for order, tolerance in ((2, 0.005), (3, [0.02, 0.02, 0.02, 0.02, 0.2, 0.02, 0.02])):
        assert (abs(moments(down @ ours[order], keys, 4) - theirs[order - 1]) < tolerance).all()


def write_operator(theory, scales, path, x=NODES):
    """An operator with this theory's cards. It holds our own evolution at leading order."""
    ours = evolution_operator(theory.model_copy(update={"PTO": 0}))
    members = PARTONS_TO_EVOLUTION[list(map(EVOLUTION.index, ours.components))]
    kept = np.isin(NODES, x)
    path.parent.mkdir(exist_ok=True)
    with eko.EKO.create(path) as builder:
        operators = builder.load_cards(*eko_cards(theory, np.append(1, x)[::-1], scales)).build()
        for q, nf in scales:
            inside = max(theory.Q0, q * (1 - 1e-9 * (nf < theory.active_flavours(q))))
            matrix = np.einsum("axmy,mb,x,y->axby", ours.matrix(inside), members, 1 / NODES, NODES)
            matrix = matrix[ORDER][:, :, ORDER][:, kept][..., kept][:, ::-1, :, ::-1]
            operators[q**2, nf] = eko.io.struct.Operator(np.pad(matrix, [(0, 0), (0, 1)] * 2))
    return path


@pytest.fixture(scope="module")
def operator(tmp_path_factory):
    path = tmp_path_factory.mktemp("share") / "ekos" / f"eko_{THEORY.ID}.tar"
    return write_operator(THEORY, [(1.65, 4), *ABOVE_CHARM], path)


def test_we_apply_an_operator_as_eko_lays_it_out(operator):
    evolution, x = EkoEvolution(THEORY, operator), np.append(1, NODES)[::-1]
    _, ours = evolution.evolve_each([2 * les_houches_pdf(X_GRID), les_houches_pdf(X_GRID)])
    assert evolution.grid.nf.tolist() == [4, 4, 5, 5]
    for place, scale in enumerate(ABOVE_CHARM, start=1):
        theirs = apply_operator(operator, les_houches_pdf(x), scale)[0]
        assert ours[0, place] == pytest.approx(theirs, rel=1e-5, abs=1e-9)


@pytest.mark.parametrize(
    ("change", "name"),
    [
        ({"alphas": 0.119}, "alphas"),
        ({"PTO": 2}, "order"),
        ({"mc": 1.4}, "masses"),
        ({"Q0": 2.0}, "Q0"),
        ({"ModEv": "EXA"}, "ModEv"),
        ({"n3lo_ad_variation": [0, 0, 0, 0, 0, 0, 9]}, "n3lo_ad_variation"),
    ],
)
def test_an_operator_of_another_theory_is_refused(operator, change, name):
    with pytest.raises(InputError, match=f"in {name}. "):
        EkoEvolution(THEORY.model_copy(update=change), operator)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("changes", "low"),
    [
        ({}, [(1.0, 3), (1.51, 3), (1.51, 4), (1.6499999999999997, 4)]),
        ({"Q0": 1.0, "IC": False}, [(1.0, 3), (1.51, 3), (1.51, 4), (1.0, 3)]),
    ],
)
def test_an_operator_of_evolven3fit_gives_a_set_that_is_the_fit_at_q0(tmp_path, changes, low):
    theory = THEORY.model_copy(update=changes)
    path = write_operator(theory, low + ABOVE_CHARM, tmp_path / "a.tar")
    evolution, fitted = EkoEvolution(theory, path), les_houches_pdf(X_GRID)
    fitted[:, [PARTONS.index(4), PARTONS.index(-4)]] = 0.01 * theory.IC * fitted[:, [GLUON]]
    (xf,), q = evolution.evolve_each([fitted]), evolution.grid.q
    assert q[0] == theory.Q0 < q[1] and xf[:, 0] == pytest.approx(fitted, rel=1e-6)
    momentum = simpson(X_GRID[:, None] * xf.sum(axis=2), x=np.log(X_GRID), axis=0)
    assert momentum == pytest.approx(momentum[0], rel=1e-3)


def test_only_ekos_own_kernels_take_the_installed_operator(operator, quick, here, monkeypatch):
    def use(theory, folder):
        shutil.rmtree(quick / "evolved", ignore_errors=True)
        rewrite_setup(quick / "setup.h5", card, replace(setup, theory=theory))
        monkeypatch.setenv("NNPDF_THEORY_PATH", str(folder / "theories"))

    setup, card = read_setup(quick / "setup.h5"), load_card(quick / "card.yml")
    use(THEORY, here)
    assert f"nnpdf get eko {THEORY.ID}" in refused("evolve", quick)
    write_operator(THEORY, ABOVE_CHARM, here / "ekos" / operator.name, NODES[19::20])
    assert "momentum goes from" in refused("evolve", quick, status=1)
    for theory, by, scales in (
        (THEORY, operator.name, 4),
        (find_theory_card(41000100), "nnpdf-tools", 50),
    ):
        use(theory, operator.parents[1])
        assert nnpdf("evolve", quick, ranks=2)["evolved"] == 7
        assert result("export", quick)["members"] == 8
        stored = hdf5.read(next(quick.glob("evolved/*.h5")), "evolved")
        assert stored["evolved_by"] == by and stored["xf"].shape == (196, scales, 14)


def test_a_card_that_cannot_be_evolved_is_told_so_before_it_trains(card, here, monkeypatch):
    (here / f"theory_{THEORY.ID}").symlink_to(find_theory_folder("nnlo-dis"))
    monkeypatch.setenv("NNPDF_THEORY_PATH", str(here))
    path, cure = card(theory={"theoryid": THEORY.ID}), f"nnpdf get eko {THEORY.ID}"
    assert cure in refused("run", path) and not (here / "card/setup.h5").exists()
    assert cure in noted("setupfit", path)[1]
    listed = next(t for t in result("theory", "list")["theories"] if t["id"] == THEORY.ID)
    assert listed["can"] == {"fit": True, "evolve": False, "build": False}
    assert cure in listed["why_not"]["evolve"][0]
