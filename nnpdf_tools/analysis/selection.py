"""Choose among the trials of a scan (arXiv:2410.16248, section 3)."""

from collections.abc import Sequence

from nnpdf_tools.storage.trials import Trial


def select_trials(trials: Sequence[Trial], count: int) -> list[Trial]:
    """Of the trials within one sigma of the lowest held-out chi2, take those of largest phi2.

    Sigma is the spread of that chi2 over the best trial's replicas. With one replica there is
    neither a spread nor a phi2, and only the best trial is left.
    """
    good = [trial for trial in trials if trial["status"] == "ok"]
    if not good:
        return []
    best = min(good, key=lambda trial: trial["chi2"])
    near = [trial for trial in good if trial["chi2"] <= best["chi2"] + best["chi2_spread"]]
    return sorted(near, key=lambda trial: (-(trial["phi2"] or 0), trial["chi2"]))[:count]
