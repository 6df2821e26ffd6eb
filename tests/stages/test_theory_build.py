"""`nnpdf theory build`, and the theories that it makes."""

import shutil

import numpy as np
import pytest
from own_theory import write_grid
from support import QUICK_CARD, ROOT, nnpdf, refusal, refused, result, write_card
from toys import toy, with_charm

from nnpdf_tools.pdf.bases import PARTONS_TO_EVOLUTION
from nnpdf_tools.rundir.records import read_setup
from nnpdf_tools.theory.convolution import convolve
from nnpdf_tools.theory.locations import find_theory_folder, table_path
from nnpdf_tools.theory.observables import Observable
from nnpdf_tools.theory.packing import pack
from nnpdf_tools.theory.pineappl_file import read_fktable, read_provenance, write_fktable


def assert_same_predictions(ours, bundled):
    """The bundled tables were evolved by hoppet's own solver, so single weights differ."""
    ours, bundled = (
        Observable(table).predict(lambda x: with_charm(x) @ PARTONS_TO_EVOLUTION.T)
        for table in (ours, bundled)
    )
    assert ours == pytest.approx(bundled, rel=1e-4, abs=1e-6 * np.abs(bundled).max())


@pytest.mark.slow
def test_a_build_on_two_ranks_remakes_the_bundled_tables_and_resumes(tmp_path):
    build = [
        "theory",
        "build",
        "mine",
        "NNPDF_POS_2P24GEV_F2C",
        "NNPDF_INTEG_3GEV_XT8",
        "-o",
        tmp_path,
    ]
    assert nnpdf(*build, "--theory", "40_008_005", ranks=2)["built"] == 2
    folders = tmp_path / "theory_mine", find_theory_folder("nnlo-dis")
    for name in ("NNPDF_POS_F2C_40", "INTEGXT8"):
        assert_same_predictions(*(read_fktable(table_path(f, name), 1.65) for f in folders))
    assert "yadism 0.13" in read_provenance(table_path(folders[1], "NNPDF_POS_F2C_40"))["made_with"]
    assert sum(path.stat().st_size for path in folders[1].rglob("*")) < 15e6

    table_path(folders[0], "INTEGXT8").unlink()
    assert result(*build, "--theory", "40008005")["built"] == 1
    (tmp_path / "other.yml").write_text("base: 40008005\nalphas: 0.12\n")
    assert "another alphas" in refused(*build, "--theory", tmp_path / "other.yml")
    listed = {
        t["id"]: t for t in nnpdf("theory", "list", NNPDF_THEORY_PATH=str(tmp_path))["theories"]
    }
    assert listed["mine"]["datasets"] == ["NNPDF_INTEG_3GEV_XT8", "NNPDF_POS_2P24GEV_F2C"]
    assert "HERA_NC_318GEV_EP-SIGMARED" in listed["nnlo-dis"]["datasets"]


def test_a_leading_order_theory_with_perturbative_charm_is_the_parton_model_and_fits(
    named_t0, tmp_path
):
    (tmp_path / "lo.yml").write_text(
        "{base: 40008005, PTO: 0, IC: no, Q0: 1, FNS: zm-vfns, TMC: 0}"
    )
    names = ["NNPDF_POS_2P24GEV_F2U", "NNPDF_POS_2P24GEV_XUQ", "NNPDF_POS_2P24GEV_XUB"]
    nnpdf(
        "theory", "build", "lo", *names, "SLAC_NC_NOTFIXED_P_EM-F2", "--theory", tmp_path / "lo.yml"
    )
    f2, u, ubar = (
        pack(
            [
                Observable(
                    read_fktable(table_path(find_theory_folder("lo"), f"NNPDF_POS_{name}_40"), 1)
                )
            ],
            np.eye(14),
        )
        for name in ("F2U", "UP", "ANTI_UP")
    )
    f2, u, ubar = (convolve(t, toy(t.x).T[..., None])[:, 0] for t in (f2, u, ubar))
    assert f2 == pytest.approx(4 / 9 * (u + ubar), rel=1e-5)

    changes = dict.fromkeys(("positivity", "integrability", "added_filter_rules"))
    changes |= {"dataset_inputs": [{"dataset": "SLAC_NC_NOTFIXED_P_EM-F2", "variant": "legacy_dw"}]}
    changes |= {"theory.theoryid": "lo", "parameters.epochs": 500, "replicas": 2}
    card = write_card(tmp_path / "pc.yml", changes, ROOT / "cards/quick.yml")
    assert "has perturbative charm" in refusal("fit", card, cwd=tmp_path)
    light = [
        {"fl": fl, "smallx": [0.2, 0.6], "largex": [2, 3]}
        for fl in ("u", "ubar", "d", "dbar", "s", "sbar", "g")
    ]
    changes = {
        "fitting": {"fitbasis": "FLAVOURPC", "basis": light},
        "parameters.nodes_per_layer.2": 7,
    }
    result = nnpdf("fit", write_card(card, changes, card), cwd=tmp_path)
    assert min(replica["chi2_per_point"] or 9 for replica in result["replicas"]) < 2


@pytest.mark.slow
def test_all_that_a_build_lacks_is_listed_and_nothing_is_written(tmp_path):
    build = ["theory", "build", "new", "-o", tmp_path / "out", "--theory"]
    message = refused(*build, "40008005", "DYE605_Z0_38P8GEV_DW_PXSEC", "NMC_NC_NOTFIXED_EM-F3")
    assert "needs the grids DYE605" in message and "Did you mean NMC" in message
    assert "FONLL-E at N3LO" in refused(*build, "41000100", "NNPDF_INTEG_3GEV_XT8")
    assert not (tmp_path / "out").exists()
    grid = write_grid(tmp_path / "HERA_CC_318GEV_EM_SIGMARED.pineappl.lz4")
    grid.write_bytes(grid.read_bytes()[: grid.stat().st_size // 2])
    assert "not a whole PineAPPL grid" in refused(
        *build, "40008005", "HERA_CC_318GEV_EM-SIGMARED", "--grids", tmp_path
    )


def test_a_neutrino_table_of_an_old_release_is_refused_until_it_is_built_again(named_t0, tmp_path):
    bundled, name = find_theory_folder("nnlo-dis"), "NUTEV_CC_NOTFIXED_FE_NB-SIGMARED"
    folder = shutil.copytree(bundled, tmp_path / "theory_mine")
    path = table_path(folder, "NUTEV_CC_NB_FE_SIGMARED")
    right, made = read_fktable(path, 1.65), read_provenance(path)
    write_fktable(path, right.scaled(0.9), 1.65, made | {"made_with": "nnpdf-tools 0.2.0, hoppet"})
    changes = {"theory.theoryid": "mine", "dataset_inputs.3.dataset": name}
    card = write_card(tmp_path / "card.yml", named_t0 | changes, QUICK_CARD)
    message = refusal("setupfit", card, cwd=tmp_path, NNPDF_THEORY_PATH=str(tmp_path))
    assert path.name in message and "nnpdf theory build" in message
    build = ["theory", "build", "mine", name, "SLAC_NC_NOTFIXED_P_EM-F2", "-o", tmp_path]
    assert result(*build, "--theory", 40008005)["built"] == 1
    assert_same_predictions(read_fktable(path, 1.65), right)


@pytest.mark.slow
def test_a_prescription_is_built_by_its_command_or_by_the_card_that_needs_it(
    card, here, monkeypatch
):
    monkeypatch.setenv("NNPDF_THEORY_PATH", str(here))
    (here / "nlo.yml").write_text("{base: 40000001, FNS: ZM-VFNS, TMC: 0}")
    name = "HERA_CC_318GEV_EM-SIGMARED"
    build = [
        "theory",
        "build",
        "nlo",
        name,
        "NNPDF_INTEG_3GEV_XT8",
        "--theory",
        "nlo.yml",
        "-o",
        here,
    ]
    assert "'7 point'" in refused(*build, "--prescription", "8 point")
    built = result(*build, "--prescription", "3r point")
    assert built["variations"] == ["nlo_xif1_xir2", "nlo_xif1_xir0.5"] and built["built"] == 4
    changes = {
        "theory": {"theoryid": "nlo"},
        "dataset_inputs": [{"dataset": name, "variant": "legacy"}],
        "theorycovmatconfig": {"point_prescriptions": "5 point", "pdf": "auto"},
    }
    assert "PDF set none" in refused("setupfit", card(**changes, datacuts={"t0pdfset": "none"}))
    assert not list(here.glob("theory_nlo_xif2*"))
    # Only the central theory has this C-factor, and its variations must take it from there.
    (here / "theory_nlo/cfactor").mkdir()
    (here / f"theory_nlo/cfactor/CF_K_{name.replace('-', '_')}.dat").write_text(
        "****\n" + "1.3 0\n" * 42
    )
    changes["dataset_inputs"][0]["cfac"] = "K"
    nnpdf("setupfit", card(**changes), ranks=2)
    assert result(*build, "--prescription", "5 point")["built"] == 0
    setup = read_setup(here / "card/setup.h5")
    assert 0.003 < np.median(np.sqrt(np.diag(setup.theory_covariance)) / setup.data.central) < 0.1

    listed = [{"theoryid": f"nlo_xif1_xir{xi}", "xif": xi, "xir": 1} for xi in (0.5, 2)]
    config = {"point_prescriptions": "3f point", "pdf": "t0", "varied_theories": listed}
    wrong = card(**changes | {"theorycovmatconfig": config})
    assert "but is taken for" in refused("setupfit", wrong, "-o", "other")

    # Variations that belong to another theory of that name, or to another table, are never used.
    path = table_path(here / "theory_nlo", name.replace("-", "_"))
    write_fktable(path, read_fktable(path, 1.65), 1.65, {"origin": "a grid"})
    assert '--prescription "5 point"' in refused("setupfit", card(**changes), "-o", "other")
    shutil.rmtree(here / "theory_nlo")
    (here / "nlo.yml").write_text("{base: 40000001, FNS: ZM-VFNS, TMC: 0, alphas: 0.12}")
    result(*build)
    del changes["dataset_inputs"][0]["cfac"]
    assert "another alphas" in refused("setupfit", card(**changes), "-o", "other")
