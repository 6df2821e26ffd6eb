"""The older FK_*.dat tables: against the same tables in PineAPPL's format, and validphys."""

import gzip
import shutil
from dataclasses import replace

import numpy as np
import pytest
from older_theory import archived, compound_text, table_text
from own_theory import BUNDLED
from support import refused, result

from nnpdf_tools.data.catalogue import Catalogue
from nnpdf_tools.data.theory_card import find_theory_card
from nnpdf_tools.errors import InputError
from nnpdf_tools.rundir.opening import locate_run
from nnpdf_tools.rundir.records import read_setup
from nnpdf_tools.setup.inputs import find_inputs
from nnpdf_tools.setup.predictions import read_observables
from nnpdf_tools.setup.setting_up import set_up
from nnpdf_tools.stages.theory_list import list_theories
from nnpdf_tools.theory.fktable import FkTable
from nnpdf_tools.theory.locations import find_theory
from nnpdf_tools.theory.observables import Observable, read_operands
from nnpdf_tools.theory.older_file import read_older_fktable
from nnpdf_tools.theory.older_layout import check_bins, find_recipe

RATIO, HERA = "NMC_NC_NOTFIXED_EM-F2", "HERA_CC_318GEV_EM-SIGMARED"
POSITIVITY, INTEGRABILITY = "NNPDF_POS_2P24GEV_F2U", "NNPDF_INTEG_3GEV_XT8"
DATASETS = Catalogue.of_package()
X = np.array([0.01, 0.1, 0.4])
HADRONIC = FkTable(X, ((1, 2), (2, 1), (9, 3)), np.arange(54.0).reshape(2, 3, 3, 3))
TEXT = table_text("SMALL", HADRONIC)
LAST_ROW = TEXT.splitlines(keepends=True)[-1]


def toy(x):
    return x[:, None] ** np.linspace(-0.1, 0.7, 14) * (1 - x[:, None]) ** 3


@pytest.fixture
def older(here, monkeypatch):
    """Theory 200, with some bundled tables and a C-factor of 2 for one of them."""
    folder = here / "theory_200"
    for part in ("fastkernel", "compound", "cfactor"):
        (folder / part).mkdir(parents=True)
    tables = {RATIO: ["D", "P"], POSITIVITY: ["POSF2U"], INTEGRABILITY: ["INTEGXT8"]}
    for dataset, names in tables.items():
        operands = read_operands(DATASETS.find(dataset).recipe, (), BUNDLED, 1.65)
        for name, table in zip(names, operands, strict=True):
            text = table_text(name, table.scaled(0.5 if name == "D" else 1))
            (folder / f"fastkernel/FK_{name}.dat").write_bytes(archived(text))
            factors = f"{2 if name == 'D' else 1} 0\n" * len(table)
            (folder / f"cfactor/CF_QCD_{name}.dat").write_text(f"***\n***\n{factors}")
    (folder / "compound/FK_NMCPD_dw_ite-COMPOUND.dat").write_text(compound_text("DP", "RATIO"))
    monkeypatch.setenv("NNPDF_THEORY_PATH", str(here))
    return folder


def with_ratio(card, theory, *cfactors):
    return card(**{
        "dataset_inputs": [{"dataset": RATIO, "variant": "legacy_dw", "cfac": list(cfactors)}],
        "positivity": {"posdatasets": [{"dataset": POSITIVITY, "maxlambda": 1e6}]},
        "integrability": {"integdatasets": [{"dataset": INTEGRABILITY, "maxlambda": 1e2}]},
        "theory.theoryid": theory,
    })  # fmt: skip


def test_a_set_up_is_that_of_the_same_tables_in_pineappl_files(older, card, here):
    setups = []
    for theory, cfactors in ((200, ["QCD"]), ("nnlo-dis", [])):
        set_up(run := locate_run(with_ratio(card, theory, *cfactors), here / str(theory)))
        setups.append(read_setup(run.files.setup))
    assert setups[0].t0 == pytest.approx(setups[1].t0, rel=1e-7)
    assert setups[0].constraint_sizes.tolist() == [20, 1]
    first, second = (setup.tables for setup in setups)
    assert np.array_equal(first.terms(), second.terms())
    predictions = [
        t.linear @ toy(t.x)[:, : t.linear.shape[1] // len(t.x)].ravel() for t in (first, second)
    ]
    assert predictions[0] == pytest.approx(predictions[1], rel=1e-6)


def test_predictions_are_those_of_validphys(shared, card, monkeypatch):
    monkeypatch.setenv("NNPDF_THEORY_PATH", str(shared / "older"))
    chi2 = {HERA: 52.340483169555, "LHCB_Z0_8TEV_DIELECTRON_Y": 22.724009979744}
    given = [
        {"dataset": HERA, "variant": "legacy"},
        {"dataset": "LHCB_Z0_8TEV_DIELECTRON_Y", "cfac": ["QCD"]},
    ]
    path = card(**{"dataset_inputs": given, "theory.theoryid": 200})
    found = result("chi2", path, "--pdf", "NNPDF40_nnlo_as_01180")["datasets"]
    assert {name: found[name]["chi2"] for name in chi2} == pytest.approx(chi2, rel=1e-10)


@pytest.mark.parametrize("hadrons", [1, 2])
def test_the_common_nodes_keep_a_prediction(hadrons):
    x = np.geomspace(3e-5, 0.7, 17)
    weights = np.random.default_rng(1).uniform(size=(3, 2, *[len(x)] * hadrons))
    own = Observable(FkTable(x, ((1, 2)[:hadrons], (9, 3)[:hadrons]), weights))
    common = own.on_common_nodes()
    assert common.predict(toy) == pytest.approx(own.predict(toy), rel=1e-5)
    assert not np.isin(x, common.numerator.x).any()


@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode(),
        archived(TEXT),
        gzip.decompress(archived(TEXT)),
        TEXT.replace("\t", " ").replace("\n", "\r\n").encode("utf-8-sig") + b"\r\n",
    ],
    ids=["plain", "gzipped tar", "tar", "edited"],
)
def test_a_table_is_read_in_any_form(tmp_path, content):
    (path := tmp_path / "FK_SMALL.dat").write_bytes(content)
    table = read_older_fktable(path, 1.65)
    assert table.channels == HADRONIC.channels and np.array_equal(table.x, X)
    assert np.array_equal(table.weights, HADRONIC.weights)


DAMAGED = {
    "no section GridInfo": b"",
    "no section xGrid": TEXT.partition("{xGrid")[0].encode(),
    "no 'NDATA'": TEXT.replace("*NDATA", "*N").encode(),
    "not 4 nodes": TEXT.replace("*NX: 3", "*NX: 4").encode(),
    "FlavourMap": TEXT.replace("*HADRONIC: 1", "*HADRONIC: 0").encode(),
    "weights are absent": TEXT.partition("0\t0\t0\t")[0].encode(),
    "not numbers": TEXT.replace("\t53\t", "\tnan\t").encode(),
    "columns": TEXT[:-200].encode(),
    "beyond its bins": TEXT.replace("*NDATA: 2", "*NDATA: 1").encode(),
    "repeated": (TEXT + LAST_ROW).encode(),
    "more than one file": archived(TEXT, TEXT),
    "ended before": archived(TEXT)[:-60],
    "CRC": archived(TEXT)[:-8] + bytes(8),
    r"Q0\^2 = 1.0": table_text("SMALL", HADRONIC, Q0=1).encode(),
}


@pytest.mark.parametrize("problem", DAMAGED)
def test_a_damaged_table_is_named_with_its_fault(tmp_path, problem):
    (path := tmp_path / "FK_SMALL.dat").write_bytes(DAMAGED[problem])
    with pytest.raises(InputError, match=f"FK_SMALL.dat .*{problem}.*Install"):
        read_older_fktable(path, 1.65)


def test_the_variant_chooses_among_older_names(older):
    (older / "compound/FK_NMCPD-COMPOUND.dat").write_text(compound_text("PD", "RATIO"))
    for variants, tables in ((["legacy_dw"], "DP"), (["legacy"], "PD"), (["hepdata"], "PD")):
        assert find_recipe(older, DATASETS.find(RATIO), variants)[0].tables == list(tables)


def test_a_numerator_does_not_pass_for_a_ratio(older):
    shutil.copy(older / "fastkernel/FK_D.dat", older / "fastkernel/FK_NMCPD.dat")
    with pytest.raises(InputError, match="needs compound/FK_NMCPD-COMPOUND"):
        find_recipe(older, DATASETS.find(RATIO), ["legacy"])


@pytest.mark.parametrize("text", ["", "FK: FK_D.dat\n", "FK: FK_D.dat\nFK FK_P.dat\nOP: NULL"])
def test_a_damaged_compound_file_is_refused(tmp_path, text):
    (tmp_path / "compound").mkdir()
    (tmp_path / "compound/FK_NMCPD-COMPOUND.dat").write_text(text)
    with pytest.raises(InputError, match="is not a compound file"):
        find_recipe(tmp_path, DATASETS.find(RATIO))


def test_a_table_for_other_points_is_refused(older, card, here):
    table = read_older_fktable(path := older / "fastkernel/FK_POSF2U.dat", 1.65)
    path.write_text(table_text("POSF2U", table.take(np.r_[0, :20])))
    inputs = find_inputs(locate_run(with_ratio(card, 200), here / "run"), [200])
    with pytest.raises(InputError, match=f"has 21 bins, but {POSITIVITY} has 20 points"):
        list(read_observables(inputs.installed[200], inputs.constraints))
    normalised = replace(DATASETS.find(POSITIVITY), name="A-NORM")
    recipe = find_recipe(older, DATASETS.find(POSITIVITY))[0]
    check_bins(older, normalised, recipe, [read_older_fktable(path, 1.65)])


def test_a_prediction_that_stays_at_nlo_is_named(older, card, here, capsys):
    for cfactors in (["QCD"], []):
        find_inputs(locate_run(with_ratio(card, 200, *cfactors), here / "run"), [200])
        assert (f"{RATIO}: the prediction is only NLO" in capsys.readouterr().err) != bool(cfactors)


def test_what_an_older_theory_lacks_is_named(older, card):
    given = [{"dataset": HERA}, {"dataset": "CMS_2JET_8TEV_3D"}]
    message = refused("setupfit", card(**{"dataset_inputs": given, "theory.theoryid": 200}))
    assert "needs fastkernel/FK_HERACOMBCCEM.dat or compound/" in message
    assert "CMS_2JET_8TEV_3D has no older name" in message


def test_a_theory_without_a_card_has_that_of_its_tables(older):
    older.rename(older.with_name("theory_53"))
    assert find_theory(53).parameters == find_theory_card(200).parameters | {"ID": 53}
    (listed,) = (theory for theory in list_theories()["theories"] if theory["id"] == 53)
    assert listed["datasets"] == [RATIO, INTEGRABILITY, POSITIVITY] and listed["can"]["fit"]
