"""Fits that n3fit 4.1.5 made on our own tables, against its own and validphys's numbers.

n3fit_case/make_fits.py makes them.
"""

import csv
import json
import pickle
import shutil
import tarfile

import numpy as np
import pytest
import yaml
from support import ROOT, read_json, refused, result, run_of
from toy_sets import SLAC, edit, write_set

from nnpdf_tools import InputError, PdfSet, open_run
from nnpdf_tools.card.loader import load_card, parse_card
from nnpdf_tools.pdf.grids import X_GRID
from nnpdf_tools.report.parts import Plot
from nnpdf_tools.rundir.find_sets import find_member
from nnpdf_tools.setup.loaded_weights import find_loaded_weights, read_loaded_weights
from nnpdf_tools.setup.setting_up import set_up
from nnpdf_tools.storage.home import install_folder
from nnpdf_tools.storage.n3fit_profile import fit_folders

# n3fit works in single precision, and its replicas are interpolated between 196 nodes.
ROUNDING = 1e-4


@pytest.fixture
def fits(here):
    with tarfile.open(ROOT / "tests/n3fit_case/fits.tar.xz") as archive:
        archive.extractall(here, filter="data")
    return here


@pytest.fixture
def raw(fits):
    """The plain fit as n3fit left it."""
    shutil.rmtree(fits / "plain/postfit")
    (fits / "plain/nnfit/plain.info").unlink()
    return fits / "plain"


@pytest.fixture(scope="module")
def grids(tmp_path_factory):
    """Members 0 to 2 of the plain fit."""
    folder = tmp_path_factory.mktemp("grids")
    with tarfile.open(ROOT / "tests/n3fit_case/fits.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    shutil.rmtree(folder / "plain/postfit/plain")
    PdfSet.read(folder / "plain").write(folder / "set")
    return sorted(folder.glob("set/*.dat"))


@pytest.fixture
def plain(fits, grids):
    """The plain fit after evolven3fit and postfit."""
    places = ("postfit/plain/plain_0000", "nnfit/replica_1/plain", "nnfit/replica_3/plain")
    for grid, place in zip(grids, places, strict=True):
        shutil.copy(grid, fits / f"plain/{place}.dat")
    return fits / "plain"


@pytest.fixture
def undrawn(monkeypatch):
    monkeypatch.setattr(Plot, "render", lambda _: {"png": b"", "pdf": b""})


def figures(fit, replica):
    return read_json(fit / f"nnfit/replica_{replica}/{fit.name}.json")


def exported(fit, replica):
    text = (fit / f"nnfit/replica_{replica}/{fit.name}.exportgrid").read_bytes()
    return np.array(yaml.load(text, yaml.CBaseLoader)["pdfgrid"], float)


def mean_chi2(validphys):
    """The mean of the replicas' chi2 per point. validphys takes its phi around member 0."""
    points = sum(map(len, validphys["predictions"].values()))
    return validphys["phi"] ** 2 + validphys["chi2_t0"] / points


def content(folder):
    return {path: (path.lstat().st_mtime_ns, path.lstat().st_size) for path in folder.rglob("*")}


def summary(report):
    with (report / "tables/summary.csv").open() as file:
        return dict(csv.reader(file))


def test_chi2_and_predictions_are_those_of_validphys_and_n3fit(own_inputs, plain):
    theirs, run = read_json(plain.parent / "validphys.json"), open_run(plain)
    predicted = np.concatenate([theirs["predictions"][name] for name in run.card.dataset_names]).T
    assert (run.members, run.vetoes) == ([1, 3], {2: "Convergence check"})
    assert abs((run.predictions - predicted[1:]) / run.data["error"].to_numpy()).max() < 1e-2
    total = run.chi2("total").loc["total"]
    assert total["replica_chi2_t0_per_point"] == pytest.approx(mean_chi2(theirs), rel=ROUNDING)
    for replica in run.replicas:
        chi2 = run.setup.data.chi2(replica.prediction) / len(replica.prediction)
        assert chi2 == pytest.approx(figures(plain, replica.id)["chi2"], rel=ROUNDING)
    of_set = result("chi2", plain, "--pdf", plain)["total"]
    for key in ("chi2", "chi2_t0"):
        assert of_set[key] == pytest.approx(theirs[key], rel=1e-5)


def test_a_closure_test_has_n3fits_fake_data_and_theory_covariance(own_inputs, fits):
    (fits / "unusual/postfit").mkdir()
    (fits / "unusual/postfit/replica_1").symlink_to("../nnfit/replica_1")
    chi2 = open_run("unusual").chi2("total").loc["total", "chi2_t0_per_point"]
    assert chi2 == pytest.approx(figures(fits / "unusual", 1)["chi2"], rel=ROUNDING)
    edit(fits / "unusual/filter.yml", b"fakedata: true", b"")
    assert open_run("unusual").card.closure is None


def test_the_points_are_those_that_the_fit_kept_under_any_name(own_inputs, plain):
    shutil.rmtree(plain / "filter" / SLAC)
    (plain / "filter/SLACP_dwsh").mkdir()
    (plain / "filter/SLACP_dwsh/FKMASK_SLACP_dwsh.dat").write_text("41\n57\n")
    assert open_run(plain).data.query("dataset == @SLAC")["index"].tolist() == [41, 57]


def test_before_postfit_and_evolution_the_set_is_the_one_to_come(raw, grids):
    before, run = content(raw), pickle.loads(pickle.dumps(open_run(raw)))
    assert (run.members, run.vetoes) == ([1, 3], {2: "not converged"})
    mean = (exported(raw, 1) + exported(raw, 3)) / 2
    assert run.pdf.xf(X_GRID, 1.65)[2] == pytest.approx(exported(raw, 3), rel=1e-6, abs=1e-6)
    central = PdfSet.from_file(find_member("plain")).xf(X_GRID, 1.65)[0]
    assert central == pytest.approx(mean, rel=1e-6, abs=1e-5)
    assert "no member 3" in refused("pdf", "check", "plain/3")
    stages = result("status", raw)["stages"]
    assert stages == {"setupfit": True, "fit": True, "evolve": False, "postfit": False}
    assert content(raw) == before
    edit(raw / "nnfit/replica_3/plain.json", b"POS_PASS", b"POS_VETO")
    alone = PdfSet.from_file(find_member("plain")).xf(X_GRID, 1.65)[0]
    assert alone == pytest.approx(exported(raw, 1), rel=1e-6, abs=1e-6)


def test_before_postfit_the_set_has_the_grids_of_evolven3fit(plain, grids):
    shutil.rmtree(plain / "postfit")
    shutil.copy(grids[1], plain / "nnfit/replica_3/plain.dat")
    first, second = PdfSet.read(plain).xf(0.1, 100)[1:]
    np.testing.assert_equal(first, second)


def test_a_copy_without_links_under_another_name_opens_by_that_name(plain, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(plain.parent / "home"))
    shutil.copytree(plain, fit_folders()[0] / "copy")
    run = open_run("copy")
    assert (run.name, run.members, len(run.pdf)) == ("copy", [1, 3], 3)
    np.testing.assert_equal(run.xf_at_q0[1], exported(plain, 3))


def test_an_older_fit_is_reported_without_its_card(plain, undrawn):
    expected = exported(plain, 3), figures(plain, 3)
    for path in plain.glob("nnfit/*/*.json"):
        line = "{best_epoch} {erf_vl} {erf_tr} {chi2} {pos_state}\n1 1 1\n"
        path.with_suffix(".fitinfo").write_text(line.format(**json.loads(path.read_text())))
        path.unlink()
        path.with_suffix(".exportgrid").unlink()
    (plain / "filter.yml").write_text("description: <old>\ntheory: {theoryid: 1}\n")
    last = open_run(plain).replicas[1]
    assert last.xf == pytest.approx(expected[0], rel=1e-6, abs=1e-6)
    assert (last.chi2_training, last.prediction) == (expected[1]["erf_tr"], None)
    result("report", plain)
    page = (plain.parent / "plain-nnpdf/report/index.html").read_text()
    assert "&lt;old&gt;" in page and "Luminosities" in page and "dataset_inputs is missing" in page


def test_a_report_shows_what_is_installed_and_names_the_rest(plain, undrawn, request):
    before, report = content(plain), plain.parent / "out/report"
    result("report", plain, "-o", "out")
    page = (report / "index.html").read_text()
    assert "the chi2, data against theory, positivity. The cause: theory 40008005" in page
    assert str(ROOT) not in page and summary(report)["chosen by"] == "postfit"
    assert "Kinematic coverage" in page and summary(report)["replicas vetoed"] == "1"
    request.getfixturevalue("own_inputs")
    result("report", plain, "-o", "out", "--against", plain)
    assert "Not shown" not in (report / "index.html").read_text()
    expected = mean_chi2(read_json(plain.parent / "validphys.json"))
    assert float(summary(report)["mean t0 chi2/N"]) == pytest.approx(expected, rel=ROUNDING)
    assert content(plain) == before


def test_the_next_card_has_the_fit_as_t0(plain):
    card = parse_card(result("iterate", plain)["card"], "next")
    assert find_member(card.datacuts.t0pdfset) == plain / "postfit/plain/plain_0000.dat"


def test_nothing_is_written_into_a_fit(own_inputs, raw):
    before = content(raw)
    for command in ("run", "filter", "setupfit", "fit", "postfit", "evolve", "export", "closure"):
        assert "is only read" in refused(command, raw)
    shutil.copy(raw / "filter.yml", "plain.yml")
    for arguments in (
        ["run", "plain.yml"],
        ["filter", "plain.yml", "-o", "plain/nnfit"],
        ["report", raw, "-o", raw],
    ):
        assert "nothing is written into it" in refused(*arguments)
    assert content(raw) == before


def test_a_damaged_replica_is_named(raw):
    (path := raw / "nnfit/replica_1/plain.exportgrid").write_bytes(path.read_bytes()[:9000])
    assert str(path) in refused("report", raw)


@pytest.mark.parametrize(
    ("file", "old", "new", "problem"),
    [
        ("filter.yml", b"fitbasis: EVOL", b"fitbasis: POLARIZED_EVOL", "polarised"),
        ("nnfit/replica_1/plain.exportgrid", b"q20: 2.", b"q20: 1.", "has Q0: 1.65"),
    ],
)
def test_a_fit_that_our_evolution_would_get_wrong_is_refused(raw, file, old, new, problem):
    edit(raw / file, old, new)
    assert problem in refused("pdf", "check", raw)


def card_loading(fit, **keys):
    return load_card(fit / "filter.yml").model_copy(update=keys)


def starts(card):
    return read_loaded_weights(find_loaded_weights(card), card, [])


@pytest.mark.slow
@pytest.mark.parametrize(("name", "replica"), [("plain", 2), ("unusual", 1)])
def test_loaded_weights_give_n3fits_replica(own_inputs, fits, name, replica):
    from nnpdf_tools.training.model import Model, Weights

    changes = {"load_weights_from_fit": name, "theorycovmatconfig": None}
    set_up(run := run_of(fits / "next", changes, fits / name / "filter.yml"))
    *layers, exponents = run.setup.starts[str(replica)]
    recorded = figures(fits / name, replica)["preprocessing"]
    assert exponents.tolist() == [[entry["smallx"], entry["largex"]] for entry in recorded]
    model = Model(run.card.parameters, run.card.fitting, run.setup.tables)
    xf = model.evaluate(Weights(tuple(layers), exponents), X_GRID) @ model.basis.to_partons.T
    # n3fit's integrals for the sum rules are rougher than ours.
    assert xf == pytest.approx(exported(fits / name, replica), rel=1e-3, abs=1e-4)


def test_weights_are_loaded_by_n3fits_id_or_from_one_file(raw):
    third = shutil.move(raw / "nnfit/replica_3/weights.weights.h5", "third.weights.h5")
    shutil.copytree(raw / "nnfit/replica_2", raw / "nnfit/replica_4")
    shutil.copy(third, raw / "nnfit/replica_4/weights.weights.h5")
    found = starts(card_loading(raw, load_weights_from_fit="plain"))
    np.testing.assert_equal(found["4"], starts(card_loading(raw, load=third))["all"])
    np.testing.assert_equal(found["3"], found["1"])
    assert found["4"][-1][0, 0] == figures(raw, 3)["preprocessing"][0]["smallx"]


def test_weights_of_another_network_are_refused(fits):
    inside = fits / "unusual/nnfit/replica_1/start.weights.h5"
    (fits / "cut.weights.h5").write_bytes(inside.read_bytes()[:5000])
    for path, problem in (
        (inside, "another basis or another network"),
        (shutil.copy(inside, fits), "24 layers of 2x3, 3x2, 2x1 weights, and not 3 of 2x15, 15x10"),
        ("cut.weights.h5", "is damaged"),
    ):
        with pytest.raises(InputError, match=problem):
            starts(card_loading(fits / "plain", load=str(path)))
    card = card_loading(fits / "unusual", load=inside.name)
    scaled = card.parameters.model_copy(update={"feature_scaling_points": 10})
    with pytest.raises(InputError, match="another PDF"):
        starts(card.model_copy(update={"parameters": scaled}))
    with pytest.raises(InputError, match="nnpdf get fit absent"):
        starts(card_loading(fits / "plain", load_weights_from_fit="absent"))


def test_a_fit_without_a_set_hides_no_installed_set(raw):
    installed = write_set(install_folder("results") / "plain/postfit/plain")
    try:
        assert find_member("plain").parent == installed
    finally:
        shutil.rmtree(installed.parents[1])


def test_a_lost_link_of_postfit_is_named(plain):
    (plain / "postfit/replica_2").unlink()
    with pytest.raises(InputError, match="one replica_N for each"):
        len(open_run(plain).members)


def test_our_export_of_a_closure_test_never_shows_the_real_data(own_inputs, plain):
    (plain / "provenance.json").write_text("{}")
    with (plain / "filter.yml").open("a") as card:
        card.write("closuretest: {fakepdf: Toy_proton}\n")
    assert open_run(plain).origin["fitted by"] == "nnpdf-tools"
    with pytest.raises(InputError, match="exported from"):
        len(open_run(plain).data)
