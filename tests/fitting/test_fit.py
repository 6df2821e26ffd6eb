"""Fits at the edges: hadronic data alone, no noise, and no replica that passes."""

import json
from statistics import median

import pytest
from own_theory import PROTON
from support import QUICK_CARD, execute, nnpdf, refused, result, write_card
from toys import WEIGHTS


@pytest.mark.slow
def test_hadronic_data_alone_and_on_more_ranks_than_replicas(own_inputs, tmp_path):
    datasets = [{"dataset": "D0_WPWM_1P96TEV_ASY", "variant": "legacy"}]
    changes = dict.fromkeys(("positivity", "integrability", "added_filter_rules"))
    changes |= {"dataset_inputs": datasets, "diagonal_frac": 1, "parameters.stopping_patience": 1}
    changes |= {"closuretest": {"fakepdf": PROTON}, "genrep": False}
    card = write_card(tmp_path / "card.yml", changes | {"replicas": 8})
    assert len(nnpdf("fit", card, "--replicas", 1, cwd=tmp_path, ranks=2)["replicas"]) == 1
    replicas = result("fit", card, "-o", tmp_path / "card")["replicas"]
    assert median(replica["chi2_training"] or 99 for replica in replicas) < 0.1  # no noise


@pytest.mark.slow
def test_a_fit_in_which_every_replica_fails_says_why(own_inputs, tmp_path):
    card = write_card(
        tmp_path / "short.yml",
        {"parameters.epochs": 1, "parameters.threshold_chi2": 1, "replicas": 2},
    )
    done = execute("nnpdf", "fit", card, "--json", cwd=tmp_path)
    assert done.returncode == 1 and "Every replica failed" in done.stderr
    assert [(r["status"], r["chi2_per_point"]) for r in json.loads(done.stdout)["replicas"]] == [
        ("never met threshold_chi2", None)
    ] * 2
    assert "Only 0 of" in refused("run", card, "-o", tmp_path / "short", status=1)


def test_a_common_weight_changes_neither_the_stopping_nor_the_vetoes(named_t0, here):
    """A power of 4 changes no rounding, and a clipped gradient has no scale."""
    alone = named_t0 | dict.fromkeys(("positivity", "integrability", "added_filter_rules"))
    alone |= {"parameters.threshold_chi2": 3.5, "replicas": 8}
    fits, chosen = [], []
    for name, changes in (("plain", alone), ("heavy", alone | WEIGHTS)):
        fits.append(
            result("fit", write_card(here / f"{name}.yml", changes, QUICK_CARD))["replicas"]
        )
        chosen.append(result("postfit", name))
    assert [r["best_epoch"] for r in fits[1]] == [r["best_epoch"] for r in fits[0]]
    assert chosen[1]["members"] == chosen[0]["members"]
    assert chosen[1]["chi2_per_point_of_mean"] == pytest.approx(chosen[0]["chi2_per_point_of_mean"])
