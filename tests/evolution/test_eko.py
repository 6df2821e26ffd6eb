"""Truncated evolution with eko's operators, ours and evolven3fit's."""

import os
import shutil
from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pytest
from scipy.integrate import simpson
from support import refused, result, rewrite_setup
from toys import les_houches_pdf

from nnpdf_tools.card.loader import load_card
from nnpdf_tools.data.theory_card import find_theory_card
from nnpdf_tools.errors import InputError
from nnpdf_tools.evolution.nodes import NODES as OUR_NODES
from nnpdf_tools.evolution.operators import evolution_operator
from nnpdf_tools.pdf.bases import EVOLUTION, PARTONS, PARTONS_TO_EVOLUTION
from nnpdf_tools.pdf.grids import X_GRID
from nnpdf_tools.rundir.records import read_setup
from nnpdf_tools.storage import hdf5

os.environ["NUMBA_DISABLE_JIT"] = "1"  # on a grid this small, compiling would take longer

import eko
from eko.basis_rotation import flavor_basis_pids
from ekobox.apply import apply_pdf

from nnpdf_tools.evolution.truncated import EkoEvolution, compute_operator

THEORY = find_theory_card(40000000).model_copy(update={"PTO": 0})
NODES = [0, 60, 130, 195]
GLUON = PARTONS.index(21)


@pytest.fixture(scope="module")
def operator(tmp_path_factory):
    path = tmp_path_factory.mktemp("share") / "ekos" / "eko_40000000.tar"
    with patch("nnpdf_tools.evolution.truncated.q_grids", lambda *_: [[1.65, 4.92], [4.92, 100]]):
        compute_operator(THEORY, X_GRID[NODES], path, 1)
    return path


def test_we_apply_an_operator_as_eko_does(operator):
    evolution = EkoEvolution(THEORY, operator)
    _, ours = evolution.evolve_all([2 * les_houches_pdf(X_GRID), les_houches_pdf(X_GRID)])
    pdf = SimpleNamespace(
        hasFlavor=lambda _: True,
        xfxQ2=lambda pid, x, _: les_houches_pdf(np.array([x]))[0, PARTONS.index(pid)],
    )
    with eko.EKO.read(operator) as opened:
        evolved = apply_pdf(opened, pdf)[0]
    assert evolution.grid.nf.tolist() == [4, 4, 5, 5]
    for place, scale in enumerate(sorted(evolved)):
        theirs = np.array([evolved[scale][parton] for parton in PARTONS]).T * X_GRID[NODES, None]
        assert ours[NODES[:-1], place] == pytest.approx(theirs[:-1], rel=1e-5, abs=1e-9)
    one_loop = 0.118 / (1 + 0.118 * 23 / (6 * np.pi) * np.log(100 / 91.2))
    assert evolution.grid.alpha_s[-1] == pytest.approx(one_loop)


@pytest.mark.parametrize(
    ("change", "name"),
    [
        ({"alphas": 0.119}, "alphas"),
        ({"PTO": 2}, "order"),
        ({"mc": 1.4}, "masses"),
        ({"Q0": 2.0}, "Q0"),
    ],
)
def test_an_operator_of_another_theory_is_refused(operator, change, name):
    with pytest.raises(InputError, match=f"in {name}. "):
        EkoEvolution(THEORY.model_copy(update=change), operator)


def as_evolven3fit_lays_it_out(theory, scales, template, path):
    """At leading order the truncated solution is exact, so hoppet can fill in the operator."""
    exact = evolution_operator(theory.model_copy(update={"ModEv": "EXA"}))
    order = [PARTONS.index(pid) for pid in flavor_basis_pids]
    members = PARTONS_TO_EVOLUTION[list(map(EVOLUTION.index, exact.components))]
    x = np.append(1, OUR_NODES)[::-1]
    with eko.EKO.read(template) as opened:
        their_theory, card = opened.theory_card, opened.operator_card
    card.init, card.mugrid = (theory.Q0, theory.active_flavours(theory.Q0)), scales
    card.xgrid = eko.interpolation.XGrid(x)
    path.parent.mkdir()
    with eko.EKO.create(path) as builder:
        operators = builder.load_cards(their_theory, card).build()
        for q, nf in scales:
            inside = max(theory.Q0, q * (1 - 1e-9 * (nf < theory.active_flavours(q))))
            matrix = np.einsum(
                "axmy,mb,x,y->axby", exact.matrix(inside), members, 1 / OUR_NODES, OUR_NODES
            )
            padded = np.pad(matrix[order][:, ::-1, :, ::-1][:, :, order], [(0, 0), (0, 1)] * 2)
            operators[q**2, nf] = eko.io.struct.Operator(padded)


ABOVE_CHARM = [(4.92, 4), (4.92, 5), (100.0, 5)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("changes", "low"),
    [
        ({}, [(1.0, 3), (1.51, 3), (1.51, 4), (1.6499999999999997, 4)]),
        ({"Q0": 1.0, "IC": False}, [(1.0, 3), (1.51, 3), (1.51, 4), (1.0, 3)]),
    ],
)
def test_an_operator_of_evolven3fit_gives_a_set_that_is_the_fit_at_q0(
    operator, tmp_path, changes, low
):
    theory = THEORY.model_copy(update=changes)
    as_evolven3fit_lays_it_out(theory, low + ABOVE_CHARM, operator, path := tmp_path / "ekos/a.tar")
    evolution, fitted = EkoEvolution(theory, path), les_houches_pdf(X_GRID)
    fitted[:, [PARTONS.index(4), PARTONS.index(-4)]] = 0.01 * theory.IC * fitted[:, [GLUON]]
    (xf,), q = evolution.evolve_all([fitted]), evolution.grid.q
    assert q[0] == theory.Q0 < q[1] and xf[:, 0] == pytest.approx(fitted, rel=1e-6)
    momentum = simpson(X_GRID[:, None] * xf.sum(axis=2), x=np.log(X_GRID), axis=0)
    assert momentum == pytest.approx(momentum[0], rel=1e-3)


def test_a_truncated_theory_is_evolved_by_its_installed_operator(
    operator, quick, here, monkeypatch
):
    def use(theory, folder):
        rewrite_setup(quick / "setup.h5", card, replace(setup, theory=theory))
        monkeypatch.setenv("NNPDF_THEORY_PATH", str(folder / "theories"))

    shutil.rmtree(quick / "evolved")
    setup, card = read_setup(quick / "setup.h5"), load_card(quick / "card.yml")
    use(find_theory_card(40000000), operator.parents[1])
    assert "differs from theory 40000000 in order" in refused("evolve", quick)
    use(THEORY, operator.parents[1])  # four nodes in x are far too few
    assert "momentum goes from" in refused("evolve", quick, status=1)
    as_evolven3fit_lays_it_out(
        THEORY, [(1.65, 4), *ABOVE_CHARM], operator, here / "ekos" / operator.name
    )
    use(THEORY, here)
    assert result("evolve", quick)["evolved"] == 7 and result("export", quick)["members"] == 8
    stored = hdf5.read(next(quick.glob("evolved/*.h5")), "evolved")
    assert stored["evolved_by"] == operator.name and stored["xf"].shape == (196, 4, 14)
