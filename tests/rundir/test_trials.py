"""The choice among the stored trials of a scan."""

from nnpdf_tools.rundir.trials import select_trials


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
