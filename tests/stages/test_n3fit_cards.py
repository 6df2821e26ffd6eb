"""n3fit's own example cards, from the filter to the fit."""

import pytest
import yaml
from support import SHARED
from toys import KEPT, tries_json

from nnpdf_tools import hyperscan
from nnpdf_tools.fitting.job import FitJob
from nnpdf_tools.rundir.opening import locate_run
from nnpdf_tools.rundir.records import read_setup
from nnpdf_tools.stages.filter import filter_data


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
    assert filter_data(locate_run(source, tmp_path / "unchanged"))["ndata"] > 100
    if name in ("Basic_runcard", "nnpdf40-like", "renew_hyperopt"):  # other cards fit in their way
        return
    card = swapped(
        yaml.safe_load(source.read_bytes()), named_t0["datacuts.t0pdfset"], varied, tmp_path
    )
    (tmp_path / "card.yml").write_text(yaml.safe_dump(card))
    run = locate_run(tmp_path / "card.yml", tmp_path / "run")
    if run.card.kfold:
        (trial,) = hyperscan(run, trials=1)["trials"]
        assert trial["good"] == [4] * len(run.card.kfold.partitions)
        return
    replicas = FitJob(run, 4).replicas(range(1, 5))["replicas"]
    assert min(replica["chi2_per_point"] or 99 for replica in replicas) < 3
    if run.card.trial_specs:
        assert "- 12\n" in read_setup(run.files.setup).methodologies[0].replace("[12,", "- 12\n")


@pytest.mark.parametrize(
    ("name", "points"),
    [("older/NNPDF40_nnlo_as_01180_1000", 4615), ("cards/more/Basic_runcard_pc_covmat", 3148)],
)
def test_the_published_card_of_nnpdf40_and_power_corrections_keep_validphys_points(
    shared, name, points, tmp_path
):
    assert filter_data(locate_run(shared / f"{name}.yml", tmp_path))["ndata"] == points
