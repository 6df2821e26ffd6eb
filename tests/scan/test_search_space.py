"""What TPE proposes."""

import numpy as np
import pytest
from support import QUICK_CARD, ROOT

from nnpdf_tools.card.loader import load_card
from nnpdf_tools.card.parameters import Parameters
from nnpdf_tools.card.scan import SearchSpace
from nnpdf_tools.rundir.files import RunDirectory
from nnpdf_tools.rundir.trials import SCORED, read_trials, write_trial
from nnpdf_tools.scan.search_space import propose


def next_trial(card, seed, number, earlier):
    """The next trial, with a loss that is lowest at one positivity multiplier. Some fail."""
    trial = propose(card.hyperscan_config, card.parameters, seed, number, earlier)
    loss = abs(np.log(trial["parameters"]["positivity"]["initial"] / 500))
    return trial | ({"status": "failed"} if number % 9 == 0 else {"status": "ok", "loss": loss})


@pytest.mark.slow
def test_tpe_covers_the_space_and_needs_only_the_stored_trials(tmp_path):
    card, files = load_card(ROOT / "cards/hyperscan.yml"), RunDirectory(tmp_path)
    unbroken = []
    for number in range(1, 61):
        unbroken.append(next_trial(card, 1, number, unbroken))
        if number in (5, 25, 60):
            assert unbroken[-1] == next_trial(card, 1, number, read_trials(files))
        write_trial(files, unbroken[-1])
    settings = [Parameters(**trial["parameters"]) for trial in unbroken]
    assert {len(s.nodes_per_layer) for s in settings} == {2, 3, 4}
    assert {s.optimizer.optimizer_name for s in settings} == {"Nadam", "Adam", "Amsgrad"}
    assert all(4000 <= s.epochs <= 12000 and s.threshold_chi2 == 3.5 for s in settings)


@pytest.mark.slow
def test_tpe_learns():
    """The first 20 trials are random. One scan has too few to tell, so four are pooled."""
    card = load_card(ROOT / "cards/hyperscan.yml")
    scans = [[] for _ in range(4)]
    for seed, trials in enumerate(scans):
        for number in range(1, 61):
            trials.append(next_trial(card, seed, number, trials))
    losses = np.array([[trial["loss"] for trial in trials] for trials in scans], float)
    assert np.nanmedian(losses[:, 20:]) < 0.7 * np.nanmedian(losses[:, :20])


def test_tpe_learns_from_trials_that_are_only_scored():
    card = load_card(ROOT / "cards/hyperscan.yml")
    good = [next_trial(card, 1, number, []) for number in range(1, 22)]
    scored = [t | {"status": SCORED, "loss": t["loss"] and 1050 + t["loss"]} for t in good]
    unscored = [trial | {"status": "failed", "loss": None} for trial in good]
    draws = [next_trial(card, 1, 22, earlier)["draws"] for earlier in (good, scored, unscored)]
    assert draws[0] == draws[1] != draws[2]


def test_what_is_not_scanned_stays_and_options_that_clash_fail_only_their_trial():
    space = SearchSpace(
        optimizer=[{"optimizer_name": "nadam", "learning_rate": 0.5}],
        architecture={
            "activations": ["tanh", "square_singlet"],
            "layer_types": "dense_per_flavour",
        },
    )
    trials = [propose(space, load_card(QUICK_CARD).parameters, 1, n, []) for n in range(9)]
    assert {trial["status"].split(":")[0] for trial in trials} == {"proposed", "not fitted"}
    proposed = next(trial for trial in trials if trial["status"] == "proposed")
    assert [*proposed["parameters"]["optimizer"].values()] == ["Nadam", 0.5, 6.073e-6]
