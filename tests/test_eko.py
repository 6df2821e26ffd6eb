import os
import shutil
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pytest
from support import nnpdf, refusal
from test_evolution import les_houches_pdf

from nnpdf_tools.card.loader import load_card
from nnpdf_tools.data.theory_card import find_theory_card
from nnpdf_tools.errors import InputError
from nnpdf_tools.pdf.bases import PARTONS
from nnpdf_tools.pdf.grids import X_GRID
from nnpdf_tools.stages.stored import read_setup, write_setup
from nnpdf_tools.storage import hdf5

os.environ["NUMBA_DISABLE_JIT"] = "1"  # on a grid this small, compiling would take longer

import eko
from ekobox.apply import apply_pdf

from nnpdf_tools.theory.eko_operator import EkoEvolution, compute_operator

THEORY = find_theory_card(40000000).model_copy(update={"PTO": 0})
NODES = [0, 60, 130, 195]


@pytest.fixture(scope="module")
def operator(tmp_path_factory):
    path = tmp_path_factory.mktemp("share") / "ekos" / "eko_40000000.tar"
    with patch("nnpdf_tools.theory.eko_operator.q_grids", lambda *_: [[1.65, 4.92], [4.92, 100]]):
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
    assert evolution.layout.nf.tolist() == [4, 4, 5, 5]
    for place, scale in enumerate(sorted(evolved)):
        theirs = np.array([evolved[scale][parton] for parton in PARTONS]).T * X_GRID[NODES, None]
        assert ours[NODES[:-1], place] == pytest.approx(theirs[:-1], rel=1e-5, abs=1e-9)
    one_loop = 0.118 / (1 + 0.118 * 23 / (6 * np.pi) * np.log(100 / 91.2))
    assert evolution.layout.alpha_s[-1] == pytest.approx(one_loop)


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


def test_a_truncated_theory_is_evolved_by_its_installed_operator(operator, quick_run, tmp_path):
    folder = shutil.copytree(quick_run[0], tmp_path / "quick")
    shutil.rmtree(folder / "evolved")
    setup, here = (
        read_setup(folder / "setup.h5"),
        {"NNPDF_THEORY_PATH": str(operator.parents[1] / "theories")},
    )
    for theory in (find_theory_card(40000000), THEORY):
        vars(setup)["theory"] = theory
        write_setup(folder / "setup.h5", load_card(folder / "card.yml"), setup)
        if theory.PTO:
            assert "differs from theory 40000000 in order" in refusal("evolve", folder, **here)
    assert nnpdf("evolve", folder, **here)["evolved"] == 7
    stored = hdf5.read(next(folder.glob("evolved/*.h5")), "evolved")
    assert stored["evolved_by"] == operator.name and stored["xf"].shape == (196, 4, 14)
