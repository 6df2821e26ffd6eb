"""What a card takes from a scan of n3fit that it names."""

import json
import shutil
from pathlib import Path

import pytest
from support import ROOT, run_of
from toys import tries_json

from nnpdf_tools import InputError
from nnpdf_tools.card.loader import load_card
from nnpdf_tools.scan.earlier_scans import ranges_of, repeated_trial
from nnpdf_tools.setup.methodologies import select_methodologies

SCAN = ROOT / "cards/hyperscan.yml"


@pytest.fixture
def chosen(here, profile):
    """Return the parameters of a card that names a scan in the profile's hyperscan_path."""
    profile(nnpdf_share=str(here), hyperscan_path="scans")
    (path := here / "scans/260204-scan/nnfit/replica_1/tries.json").parent.mkdir(parents=True)
    tries_json(path)
    trials = []
    for width, (state, status, loss) in enumerate(
        [(0, "new", None), (2, "ok", 1), (2, "ok", 5), (2, "fail", 4), (2, "ok", 3)], start=10
    ):
        (trial, *_) = json.loads(path.read_text())
        trial["misc"]["space_vals"] |= {
            "nodes_per_layer": [width, 8],
            "positivity": {"initial": 10.0, "multiplier": 1.09, "threshold": 1.0},
            "threshold_chi2": 99,
            "feature_scaling_points": 5,
        }
        trials.append(trial | {"state": state, "result": {"status": status, "loss": loss}})
    path.write_text(json.dumps(trials))
    own = {"threshold_chi2": 3.5, "positivity": {"initial": 184.8}}
    specs = {"hyperscan": "260204-scan", "thermalization": 1, "number_of_trials": 2}
    return lambda **more: select_methodologies(
        run_of(Path("run"), {"trial_specs": specs | more, "parameters": own})
    )


def test_a_scan_is_found_by_name_and_gives_only_what_n3fit_takes(chosen):
    best, second = chosen()
    assert (best.nodes_per_layer, second.nodes_per_layer) == ((14, 8), (13, 8))
    assert best.positivity.model_dump() == {"initial": 10, "multiplier": None, "threshold": 1e-6}
    assert (best.threshold_chi2, best.feature_scaling_points, best.epochs) == (3.5, None, 900)
    assert chosen(hyperscan="scans/260204-scan") == [best, second]
    with pytest.raises(InputError, match="`nnpdf get hyperscan other`"):
        chosen(hyperscan="other")


def test_overrides_are_flat_as_in_n3fit(chosen):
    override = {"optimizer": "Nadam", "clipnorm": 0.5, "initial": 7, "multiplier": 1.05}
    best, _ = chosen(override=override | {"nodes_per_layer": [5, 6, 8]})
    assert (*best.optimizer.model_dump().values(),) == ("Nadam", 0.01, 0.5)
    assert (best.positivity.initial, best.positivity.multiplier) == (7, None)
    assert best.activation_per_layer == ("tanh", "tanh", "linear")
    best, _ = chosen(override={"activation_per_layer": "sigmoid", "learning_rate": 0.1})
    assert best.activation_per_layer == ("sigmoid", "linear") and best.optimizer.rate == 0.1
    with pytest.raises(InputError, match="Did you mean epochs"):
        chosen(override={"epoch": 5})


def test_a_scan_takes_the_ranges_or_the_good_trials_of_an_earlier_one(chosen, here):
    def run(**space):
        scaled = {f"fitting.basis.{flavour}.largex": None for flavour in range(8)}
        scaled["parameters.feature_scaling_points"] = 5
        return run_of(here / "next", scaled | {"hyperscan_config": space}, SCAN)

    shutil.copy(SCAN, here / "scans/260204-scan/filter.yml")
    assert ranges_of(run(from_hyperscan="260204-scan").card) == load_card(SCAN).hyperscan_config
    again = run(use_tries_from="260204-scan").card
    trials = [repeated_trial(again, number)["parameters"] for number in (1, 2, 3)]
    # Of the losses 1, 5 and 3, the first has all but 2e-6 of the weight.
    assert trials[0]["nodes_per_layer"] == [11, 8] and trials[0]["threshold_chi2"] == 99
    assert sorted(trial["nodes_per_layer"][0] for trial in trials) == [11, 12, 14]
    with pytest.raises(InputError, match="only 3 good trials"):
        repeated_trial(again, 4)
