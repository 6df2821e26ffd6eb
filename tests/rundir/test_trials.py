"""The choice among the stored trials of a scan."""

from nnpdf_tools.rundir.trials import SCORED, ranked, select_trials


def test_the_selection_is_the_largest_phi2_within_one_sigma_of_the_best():
    figures = [(1.2, 9, 0.5), (1.0, 0.1, 0.2), (1.05, 9, 0.4), (1.09, 9, 0.3), (0.5, 9, 9)]
    trials = [
        {
            "id": n,
            "status": "ok" if n < 4 else "failed",
            "chi2": chi2,
            "chi2_spread": sigma,
            "phi2": phi2,
        }
        for n, (chi2, sigma, phi2) in enumerate(figures)
    ]
    assert [trial["id"] for trial in select_trials(trials, 9)] == [2, 3, 1]
    assert [trial["id"] for trial in select_trials(trials, 1)] == [2]


def test_scored_trials_are_behind_every_good_one():
    figures = [(SCORED, 2), ("ok", 1e9), ("failed", None), (SCORED, 1), ("above the threshold", 0)]
    trials = [
        {"id": n, "status": status, "loss": loss, "chi2": loss, "chi2_spread": 0, "phi2": None}
        for n, (status, loss) in enumerate(figures)
    ]
    assert [trial["id"] for trial in ranked(trials)] == [1, 4, 3, 0]
    assert select_trials(trials, 9) == [trials[1]]
    assert select_trials(trials[2:], 9) == [trials[3]]
