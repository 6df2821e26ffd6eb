"""Finding what a card names, and what it takes from other runs and scans."""

import json

import numpy as np
import pytest
import yaml
from support import QUICK_CARD, refusal, result, run_of, write_card
from toy_sets import ONLY_SLAC, write_set
from toys import tries_json

from nnpdf_tools.errors import InputError
from nnpdf_tools.fitting.job import FitJob
from nnpdf_tools.rundir.records import read_replica, read_setup
from nnpdf_tools.setup.setting_up import set_up
from nnpdf_tools.stages.filter import filter_data


@pytest.mark.slow
def test_all_that_is_missing_is_listed_at_once(own_inputs, tmp_path):
    changes = {
        "dataset_inputs.0.dataset": "NMC_NC_NOTFIXED_EM-F3",
        "dataset_inputs.1.variant": "newest",
        "dataset_inputs.2.cfac": ["QCD"],
        "dataset_inputs.4.dataset": "ATLAS_Z0_7TEV_LOMASS_M",
        "datacuts.t0pdfset": "Absent",
        "integrability.integdatasets.0.dataset": "NNPDF_POS_2P24GEV_F2U",
        "added_filter_rules.0.dataset": "NNPDF_POS_2P24GEV_XG",
    }
    message = refusal("fit", write_card(tmp_path / "card.yml", changes), cwd=tmp_path)
    for part in (
        "Did you mean NMC_NC_NOTFIXED_EM-F2?",
        "variant newest",
        "CF_QCD_SLAC_NC_EM_D_F2.dat",
        "ATLAS_Z0_7TEV_LOMASS_M needs fastkernel/",
        "PDF set Absent",
        "F2U is in integdatasets. Move it to posdatasets",
        "NNPDF_POS_2P24GEV_XG is not",
    ):
        assert part in message
    changes = {"theory.theoryid": 40000000, "datacuts.t0pdfset": "240701"}
    message = refusal("fit", write_card(tmp_path / "card.yml", changes), cwd=tmp_path, ranks=2)
    assert "theory 40000000 is not in" in message and "PDF set 240701" in message
    assert [path.name for path in tmp_path.iterdir()] == ["card.yml"]


def test_inputs_may_lie_in_a_folder_whose_name_is_not_utf_8(here, monkeypatch):
    monkeypatch.setenv("LHAPDF_DATA_PATH", str(write_set(here / "caf\udce9/toy").parent))
    card = write_card(here / "card.yml", ONLY_SLAC | {"datacuts.t0pdfset": "toy"}, QUICK_CARD)
    assert result("setupfit", card)["ndata"] == 33 and result("status", "card")["next"] == "fit"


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


@pytest.mark.parametrize("bad", [np.nan, -np.inf, None])
def test_a_trial_of_n3fit_with_no_finite_loss_is_never_taken(card, here, bad):
    specs, trials = tries_json(here / "tries.json") | {"thermalization": 0}, []
    (model, *_) = json.loads((here / "tries.json").read_text())
    for width, loss in enumerate([5, bad, 3, bad, 1, bad], start=1):
        model["misc"]["space_vals"]["nodes_per_layer"], model["result"]["loss"] = [width, 8], loss
        trials.append(json.dumps(model))
    (here / "tries.json").write_text(f"[{','.join(trials)}]")
    result("setupfit", card(trial_specs=specs | {"number_of_trials": 2}, parameters=None))
    chosen = map(yaml.safe_load, read_setup(here / "card/setup.h5").methodologies)
    assert [parameters["nodes_per_layer"][0] for parameters in chosen] == [5, 3]


def test_a_ratio_below_q0_is_refused_by_name(tmp_path):
    changes = {"dataset_inputs": [{"dataset": "NMC_NC_NOTFIXED_EM-F2", "variant": "legacy_dw"}]}
    with pytest.raises(InputError, match=r"NMC_NC_NOTFIXED_EM-F2 keeps point .* below Q0"):
        set_up(run_of(tmp_path / "low", changes | {"datacuts.q2min": 1}))
