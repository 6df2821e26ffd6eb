"""n3fit's own example cards, the theory covariance, and what is taken from other runs."""

import itertools
import json
import shutil

import numpy as np
import pytest
import yaml
from own_theory import PROTON, TOP, VARIATIONS
from support import QUICK_CARD, SHARED, nnpdf, result, run_of, write_card
from toys import tries_json, user_matrix

from nnpdf_tools.data.user_covariance import read_user_covariance
from nnpdf_tools.errors import InputError
from nnpdf_tools.fitting.job import FitJob
from nnpdf_tools.rundir.records import read_replica, read_setup
from nnpdf_tools.rundir.run import open_run
from nnpdf_tools.setup.setting_up import set_up
from nnpdf_tools.stages.filter import filter_data
from nnpdf_tools.stages.hyperscan import scan
from nnpdf_tools.theory.scale_variations import scale_covariance

SCHEMES = {
    "3 point": "++ --", "3r point": "0+ 0-", "3f point": "+0 -0", "5 point": "+0 -0 0+ 0-",
    "5bar point": "++ +- -+ --", "7 point": "+0 -0 0+ 0- ++ --", "9 point": " ".join(VARIATIONS),
}  # fmt: skip
KEPT = (
    "NMC_NC_NOTFIXED_EM-F2",
    "SLAC_NC_NOTFIXED_D_EM-F2",
    "HERA_CC_318GEV_EM-SIGMARED",
    "HERA_CC_318GEV_EP-SIGMARED",
)


@pytest.mark.parametrize("name", SCHEMES)
def test_each_prescription_is_an_average_over_scales_that_vary_apart(name):
    """Two processes share mu_F and each has its own mu_R (arXiv:1906.10698, section 4)."""
    random, points = np.random.default_rng(0), SCHEMES[name].split()
    shifts = {v: random.normal(size=4) for v in VARIATIONS} | {"00": np.zeros(4)}
    process, factor = np.array(list("abab")), 1 if name.startswith("3") else 2
    if name in ("5 point", "7 point", "3 point", "3r point"):
        # mu_F alone is common to both processes; every point with a varied mu_R is independent.
        groups = [[v] for v in points if v[1] == "0"]
        groups += [
            g
            for g in ([v for v in points if v in pair] for pair in (("0+", "0-"), ("++", "--")))
            if g
        ]
    else:
        groups = [g for f in "-0+" if (g := [v for v in points if v[0] == f])]
    expected = np.zeros((4, 4))
    for group in groups:
        for one, other in itertools.product(group, repeat=2):
            shift = np.where(process == "a", shifts[one], shifts[other])
            expected += factor / len(points) / len(group) * np.outer(shift, shift)
    assert scale_covariance([name], shifts, process) == pytest.approx(expected)


@pytest.mark.parametrize(
    "options", [{}, {"sep": "\t", "encoding": "utf-8-sig", "lineterminator": "\r\n"}]
)
def test_a_users_matrix_is_matched_by_label(tmp_path, options):
    values = [[4, 1, 2], [1, 5, 3], [2, 3, 6]]
    path = user_matrix(tmp_path / "m.csv", [(KEPT[0], 7), ("A", 0), ("A", 2)], values, **options)
    matrix = read_user_covariance(path, [("A", 2), ("C", 0), (KEPT[0], 7)])
    assert matrix.tolist() == [[6, 0, 2], [0, 0, 0], [2, 0, 4]]
    with pytest.raises(InputError, match="lacks point 1 of A"):
        read_user_covariance(path, [("A", 1)])
    with pytest.raises(InputError, match="not a symmetric"):
        read_user_covariance(user_matrix(path, [("A", 0), ("A", 1)], [[1, 0], [1, 1]]), [("A", 0)])


def test_chi2_with_a_theory_covariance_is_right_in_any_order_of_the_datasets(
    varied, named_t0, tmp_path
):
    pdf, datasets = (
        named_t0["datacuts.t0pdfset"],
        yaml.safe_load(QUICK_CARD.read_text())["dataset_inputs"],
    )
    labels = [(KEPT[2], index) for index in range(42)]
    config = {
        "point_prescriptions": ["3f point"],
        "pdf": pdf,
        "varied_theories": varied,
        "mult_factor": 2,
    }
    config["user_covmat_path"] = str(user_matrix(tmp_path / "m.csv", labels, np.eye(42) / 1e3))
    chi2 = [
        nnpdf("chi2", card, "--pdf", f"{pdf}/1", cwd=tmp_path)
        for name, order in (("a", datasets), ("b", datasets[::-1]))
        for card in [
            write_card(
                tmp_path / f"{name}.yml",
                named_t0 | {"theorycovmatconfig": config, "dataset_inputs": order},
                QUICK_CARD,
            )
        ]
    ]
    assert chi2[0] == chi2[1]
    set_up(plain := run_of(tmp_path / "plain", named_t0))
    setup = read_setup(plain.files.setup)
    shift = 0.01 * setup.t0 * (setup.data.dataset != KEPT[0])  # a factor cancels in that ratio
    covariance = np.outer(shift, shift) + np.diag(setup.data.dataset == KEPT[2]) * 2e-3
    for block in setup.data.blocks:
        covariance[np.ix_(block.points, block.points)] += block.correlation * np.outer(
            block.sigma, block.sigma
        )
    residual = (
        np.concatenate([d["prediction"] for d in chi2[0]["datasets"].values()]) - setup.data.central
    )
    assert chi2[0]["total"]["chi2_t0"] == pytest.approx(
        residual @ np.linalg.solve(covariance, residual), rel=1e-5
    )


def test_two_processes_share_their_factorisation_scale_and_no_other(varied, here):
    """The tables move by 1% with mu_F, and by 0.3% with mu_R."""
    datasets = [{"dataset": name, "variant": "legacy"} for name in (KEPT[2], TOP)]
    config = {"point_prescriptions": ["5 point"], "pdf": PROTON, "varied_theories": varied}
    changes = {"dataset_inputs": datasets, "theorycovmatconfig": config}
    result("setupfit", write_card(here / "card.yml", changes))
    setup = read_setup(here / "card/setup.h5")
    same = setup.data.dataset[:, None] == setup.data.dataset
    assert setup.theory_covariance / np.outer(setup.t0, setup.t0) == pytest.approx(
        0.01**2 + 0.003**2 * same, rel=1e-3
    )


def test_cuts_from_an_intersection_are_those_of_every_theory(tmp_path):
    def kept(name, **changes):
        changes["dataset_inputs"] = [{"dataset": "CMS_Z0_7TEV_DIMUON_2D"}]
        return set(
            *(d["kept"] for d in filter_data(run_of(tmp_path / name, changes))["datasets"].values())
        )

    nlo, nnlo = (kept(f"t{n}", theory={"theoryid": n}) for n in (701, 40000000))
    spec = {
        "use_cuts": "fromintersection",
        "cuts_intersection_spec": [{"theoryid": 701}, {"theoryid": 40000000}],
    }
    assert kept("both", datacuts={"t0pdfset": "auto"} | spec) == nlo & nnlo != nnlo


def test_a_fit_starts_from_loaded_weights(quick_run, named_t0, tmp_path):
    members = quick_run[1]["postfit"]["members"]
    source = quick_run[0] / f"replicas/replica_{members[1]:04d}.h5"
    still = named_t0 | {"parameters.epochs": 1, "parameters.optimizer.learning_rate": 1e-12}
    run = run_of(tmp_path / "all", still | {"load_weights_from_fit": str(quick_run[0])})
    FitJob(run).train([2])
    assert read_replica(run.files.replica(2)).xf == pytest.approx(read_replica(source).xf, rel=1e-5)
    set_up(one := run_of(tmp_path / "one", still | {"load": str(source)}))
    np.testing.assert_equal(
        read_setup(one.files.setup).starts["all"], read_setup(run.files.setup).starts["2"]
    )
    with pytest.raises(InputError, match="another network"):
        set_up(
            run_of(
                tmp_path / "other", still | {"load": str(source), "parameters.nodes_per_layer.0": 9}
            )
        )


def swapped(card, pdf, varied, folder):
    """Keep every key, but name only datasets, theories, PDF sets and scans that are here."""
    card["dataset_inputs"] = [entry for entry in card["dataset_inputs"] if entry["dataset"] in KEPT]
    card["theory"]["theoryid"], card["datacuts"]["t0pdfset"], card["replicas"] = "nnlo-dis", pdf, 4
    card["positivity"]["posdatasets"] = [
        s for s in card["positivity"]["posdatasets"] or () if "_DY" not in s["dataset"]
    ]
    if config := card.get("theorycovmatconfig"):
        config |= {"pdf": pdf, "varied_theories": varied}
    if closure := card.get("closuretest"):
        closure |= {"fakepdf": pdf, "faketheoryid": "varied++"}
    if "trial_specs" in card:
        card["trial_specs"] = tries_json(folder / "tries.json")
    else:
        card["parameters"]["epochs"] = min(card["parameters"]["epochs"], 1500)
    if "kfold" in card:
        lists = (
            [name for name in fold["datasets"] if name in KEPT]
            for fold in card["kfold"]["partitions"]
        )
        card["kfold"]["partitions"] = [{"datasets": names} for names in lists if names]
        card["hyperscan_config"]["stopping"] |= {"min_epochs": 500, "max_epochs": 600}
        card["parameters"]["threshold_chi2"] = 1e30  # fits this short meet the limits by luck
        card["parameters"].setdefault("positivity", {})["threshold"] = 1e30
    return card


@pytest.mark.parametrize(
    "name", sorted({path.stem for path in SHARED.glob("cards/*.yml")} - {"dis", "global"})
)
def test_n3fits_example_cards_pass_filter_as_they_are_and_fit(
    shared, name, varied, named_t0, tmp_path
):
    source = shared / "cards" / f"{name}.yml"
    assert filter_data(open_run(source, tmp_path / "unchanged"))["ndata"] > 100
    card = swapped(
        yaml.safe_load(source.read_bytes()), named_t0["datacuts.t0pdfset"], varied, tmp_path
    )
    (tmp_path / "card.yml").write_text(yaml.safe_dump(card))
    run = open_run(tmp_path / "card.yml", tmp_path / "run")
    if run.card.kfold:
        (trial,) = scan(run, 1, 1, None)["trials"]
        assert trial["good"] == [4] * len(run.card.kfold.partitions)
        return
    replicas = FitJob(run, 4).replicas(range(1, 5))["replicas"]
    assert min(replica["chi2_per_point"] or 99 for replica in replicas) < 3
    if run.card.trial_specs:
        assert "- 12\n" in read_setup(run.files.setup).methodologies[0].replace("[12,", "- 12\n")


def test_an_export_for_n3fit_holds_the_chosen_replicas(quick, quick_run):
    result("export", quick, "--format", "n3fit")
    first = quick_run[1]["postfit"]["members"][0]
    path = quick / "n3fit/quick/postfit/replica_1/quick.exportgrid"
    assert np.array(yaml.load(path.read_bytes(), yaml.CSafeLoader)["pdfgrid"]) == pytest.approx(
        read_replica(quick / f"replicas/replica_{first:04d}.h5").xf
    )


def test_an_export_has_the_layout_of_n3fit(shared, quick_run, tmp_path):
    folder = shutil.copytree(quick_run[0], tmp_path / "quick")
    nnpdf("export", folder, "--format", "n3fit")
    ours, theirs = (
        folder / "n3fit/quick/postfit/replica_1/quick",
        shared / "reference/n3fit_replica/nnpdf40-like",
    )
    grids = [
        yaml.load(stem.with_suffix(".exportgrid").read_bytes(), yaml.CSafeLoader)
        for stem in (ours, theirs)
    ]
    assert grids[0].keys() == grids[1].keys() and grids[0]["labels"] == grids[1]["labels"]
    assert np.array(grids[0]["xgrid"]) == pytest.approx(
        np.array(grids[1]["xgrid"], float), rel=1e-9
    )
    figures = [json.loads(stem.with_suffix(".json").read_text()) for stem in (ours, theirs)]
    assert figures[0].keys() == figures[1].keys() - {"timing"}
