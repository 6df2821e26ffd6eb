"""Reading PDF sets of every kind, against the real LHAPDF."""

import json
import shutil

import numpy as np
import pytest
from own_theory import PROTON
from support import QUICK_CARD, ROOT, execute, refused, result, write_card
from toy_sets import FACTORS, ONLY_SLAC, X, edit, write_set

from nnpdf_tools.errors import InputError
from nnpdf_tools.pdf.bases import PARTONS
from nnpdf_tools.pdf.pdf_set import PdfSet
from nnpdf_tools.pdf.reading import member_path
from nnpdf_tools.rundir.find_sets import find_member

TWO = ((1.3, 1.5, 2, 3), (3, 5, 9, 200))
SETS = {
    "plain": {},
    "threshold": {"scales": TWO},
    "repeated_node": {"scales": ((1.3, 1.5, 3, 3, 5, 200),)},
    "gap": {"scales": ((1.3, 1.5, 2, 2.5), (3.5, 5, 9, 200))},
    "three_scales": {"scales": ((1.3, 3, 200),)},
    "two_scales": {"scales": ((1.3, 2), (2, 3, 200))},
    "positive": {"ForcePositive": 1},
    "definite": {"ForcePositive": 2},
    **{name: {"Interpolator": name, "scales": TWO} for name in ("log", "linear", "cubic")},
    "replicas": {"factors": FACTORS},
    "symmetric": {"factors": FACTORS, "ErrorType": "SymmHessian"},
    "ninety": {"factors": FACTORS, "ErrorType": "hessian", "ErrorConfLevel": 90},
    "with_as": {"factors": FACTORS, "ErrorType": "hessian+as"},
}
# The file that is changed, and how.
SPELLINGS = {
    "indented": (".dat", b"0\n---", b"0\n ---"),
    "trailing": (".dat", b"\n---\n", b"\n--- \t\n"),
    "crlf": (".dat", b"\n", b"\r\n"),
    "comments": (".dat", b"lhagrid1\n---\n", b"lhagrid1\n---\n# x, then Q\n"),
    "closed_twice": (".dat", b"0\n---\n", b"0\n---\n---\n"),
    "unused_nan": (".dat", b"4 21\n-0.000151438358", b"4 21\nnan"),
    "not_forced": (".info", b"Format", b"ForcePositive: false\nFormat"),
    "gluon_0": (".dat", b" 4 21\n", b" 4 0\n"),
    "latin_1": (".info", b"A toy", b"Jos\xe9's toy"),
    "tabs": (".info", b": ", b":\t"),
    "no_limits": (".info", b"XMin: 1e-09\nXMax: 1\nQMin: 1\n", b""),
    "two_documents": (".info", b"OrderQCD: 2\n", b"OrderQCD: 2\n---\n"),
}


def respelt(folder, name):
    suffix, old, new = SPELLINGS[name]
    edit(next(write_set(folder / name).glob(f"*{suffix}")), old, new)
    return folder / name


def test_values_and_errors_are_those_of_lhapdf(lhapdf_python, tmp_path):
    for name, keys in SETS.items():
        write_set(tmp_path / name, **keys)
    for name in SPELLINGS.keys() - {"crlf", "trailing", "gluon_0", "unused_nan"}:
        respelt(tmp_path, name)
    edit(member_path(write_set(tmp_path / "own_header"), 0), b"Format", b"ForcePositive: 1\nFormat")
    x, scales = (
        np.array([1e-9, 2e-9, 3e-4, 0.1, 0.37, 0.99, 1]),
        [1.3, 1.4, 2, 2.9999999, 3, 4, 200],
    )
    points = json.dumps([PARTONS, x.tolist(), scales])
    done = execute(lhapdf_python, ROOT / "tests/lhapdf_values.py", tmp_path, points)
    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout)
    assert len(seen) == 24
    for name, theirs in seen.items():
        ours = np.vstack(
            [PdfSet.from_file(member_path(tmp_path / name, 0)).xf(x, q) for q in scales]
        )
        columns = [n for n, parton in enumerate(PARTONS) if abs(parton) < 5 or parton == 21]
        expected = np.array(theirs["xf"])[..., columns]
        assert ours[..., columns] == pytest.approx(expected, rel=1e-9, abs=1e-14), name
        if "error" in theirs:
            pdf = PdfSet.from_folder(tmp_path / name)
            gluon = pdf.xf(np.array([0.1]), 2)[:, 0, PARTONS.index(21)]
            assert pdf.error_type.pdf_uncertainty(gluon) == pytest.approx(
                theirs["error"], rel=1e-4
            ), name


@pytest.fixture
def card(here):
    changes = ONLY_SLAC | {"datacuts.t0pdfset": str(write_set(here / "t0"))}
    return write_card(here / "card.yml", changes, QUICK_CARD)


@pytest.mark.parametrize("name", SPELLINGS)
def test_a_set_means_the_same_however_it_is_spelt(card, here, name):
    plain, other = (result("chi2", card, "--pdf", pdf) for pdf in ("t0", respelt(here, name)))
    assert other["total"] == plain["total"]


@pytest.mark.slow
def test_three_scales_are_enough(card, here):
    """The toy is linear in ln Q, so its nodes do not matter."""
    few = result("chi2", card, "--pdf", write_set(here / "few", scales=((1.3, 2, 4.5),)))
    assert few["total"] == pytest.approx(result("chi2", card, "--pdf", "t0")["total"], rel=1e-6)


def test_a_threshold_at_q0_is_taken_from_above(card, here):
    stepped = write_set(here / "stepped", scales=((1, 1.2, 1.4, 1.65), (1.65, 2, 3, 9)))
    doubled = write_set(here / "doubled", factors=(2,))
    ours, expected = (result("chi2", card, "--pdf", pdf)["total"] for pdf in (stepped, doubled))
    assert ours == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    "grid",
    [
        {"x": X[X > 0.3]},
        {"x": X[X < 0.6]},
        {"scales": ((2, 3, 4, 5),)},
        {"scales": ((1, 1.1, 1.2, 1.3),)},
    ],
)
def test_a_grid_that_is_narrower_than_its_header_says_is_refused(card, here, grid):
    assert "Choose another set" in refused(
        "chi2", card, "--pdf", write_set(here / "narrow", **grid)
    )


def test_a_value_that_is_not_a_number_is_refused(card, here):
    pdf = write_set(here / "nan", factors=(np.nan,))
    assert "nan_0000.dat is damaged" in refused("chi2", card, "--pdf", pdf)


def test_members_on_other_nodes_are_interpolated(tmp_path):
    folder = write_set(tmp_path / "a", factors=(1, 2, 3))
    other = write_set(tmp_path / "b", ((1.3, 4, 30, 200),), factors=(3,))
    member_path(other, 0).replace(member_path(folder, 2))
    first, _, third = PdfSet.from_folder(folder).xf(np.array([0.1]), 7)
    assert third == pytest.approx(3 * first, rel=1e-5)


def test_a_whole_set_is_read_as_its_members_are(quick_run):
    folder, x = quick_run[0] / "lhapdf/quick", np.array([1e-3, 0.3])
    each = np.vstack([PdfSet.from_file(find_member(f"{folder}/{n}")).xf(x, 100) for n in range(8)])
    assert PdfSet.from_folder(folder).xf(x, 100) == pytest.approx(each, rel=1e-6)


def test_a_set_is_not_extrapolated_or_read_in_part(own_inputs, tmp_path):
    path = find_member(PROTON)
    with pytest.raises(InputError, match="Choose another set"):
        PdfSet.from_file(path).xf(np.array([0.1]), 1.0)
    with pytest.raises(InputError, match="member 3"):
        find_member(f"{PROTON}/3")
    copy = shutil.copytree(path.parent, tmp_path / path.parent.name, copy_function=shutil.copyfile)
    text = path.read_bytes()
    for damaged in (
        text[:20_000],
        text[:10_000] + text[11_000:],
        text[:9000] + b"x" + text[9001:],
    ):
        (copy / path.name).write_bytes(damaged)
        with pytest.raises(InputError, match="damaged"):
            PdfSet.from_file(find_member(str(copy)))


def test_force_positive_is_obeyed_and_no_set_index_is_needed(tmp_path):
    path = find_member(str(write_set(tmp_path / "sets/toy", SetIndex=331100)))
    x = np.geomspace(1e-9, 0.9, 40)
    copy = shutil.copytree(path.parent, tmp_path / path.parent.name, copy_function=shutil.copyfile)
    info = next(copy.glob("*.info"))
    info.write_text(info.read_text().replace("SetIndex: 331100", "ForcePositive: 1"))
    plain = PdfSet.from_file(path).xf(x, 1.65)
    assert plain.min() < 0
    assert np.array_equal(PdfSet.from_file(copy / path.name).xf(x, 1.65), plain.clip(min=0))
