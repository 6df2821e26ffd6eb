"""The trials of a scan: one JSON file each, which several jobs may read and write at once."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from nnpdf_tools import __version__
from nnpdf_tools.errors import InputError
from nnpdf_tools.rundir.files import RunDirectory
from nnpdf_tools.storage.atomic import write_text
from nnpdf_tools.storage.versions import unknown_version

FORMAT_VERSION = 1
PROPOSED = "proposed"  # the status until a trial has a result
SCORED = "scored, but "  # starts the status of a trial whose only fault is replicas that failed

Trial = dict[str, Any]


def write_trial(files: RunDirectory, trial: Trial) -> None:
    """Write a trial's JSON file atomically, replacing any earlier one."""
    content = {"format_version": FORMAT_VERSION, "writer": __version__, "trial": trial}
    write_text(files.trial(trial["id"]), json.dumps(content, indent=1, allow_nan=False) + "\n")


def read_trials(files: RunDirectory) -> list[Trial]:
    """Return the trials in the order of their ids."""
    trials = []
    for path in files.trials():
        try:
            content = json.loads(path.read_bytes())
            if content["format_version"] != FORMAT_VERSION:
                raise unknown_version(path, content["format_version"], content["writer"])
            trials.append(content["trial"])
            if (own := files.trial(trials[-1]["id"])) != path:
                raise InputError(f"{path} was renamed or copied from {own.name}. Undo that.")
        except (ValueError, LookupError, TypeError):
            raise InputError(f"{path} is damaged. Delete it to have it made again.") from None
    return trials


def finished(trials: Iterable[Trial]) -> list[Trial]:
    """Return the trials that have a result, failed ones included."""
    return [trial for trial in trials if trial["status"] != PROPOSED]


def ranked(trials: Iterable[Trial]) -> list[Trial]:
    """Return the trials that have a loss, from the lowest. The good ones come before all others."""
    scored = (trial for trial in trials if trial["loss"] is not None)
    return sorted(scored, key=lambda trial: (trial["status"] != "ok", trial["loss"]))


def candidates(trials: Sequence[Trial]) -> list[Trial]:
    """Return the trials to select from: the good ones, or if there are none, the scored ones."""
    good = [trial for trial in trials if trial["status"] == "ok"]
    return good or [trial for trial in trials if trial["status"].startswith(SCORED)]


def select_trials(trials: Sequence[Trial], count: int) -> list[Trial]:
    """Select up to `count` trials: those of largest phi2 within one sigma of the lowest chi2.

    Both are of the held-out data, and sigma is the spread of chi2 over the best trial's replicas
    (arXiv:2410.16248). With one replica there is neither a spread nor a phi2, and only the best
    trial is left.
    """
    if not (good := candidates(trials)):
        return []
    best = min(good, key=lambda trial: trial["chi2"])
    near = [trial for trial in good if trial["chi2"] <= best["chi2"] + best["chi2_spread"]]
    return sorted(near, key=lambda trial: (-(trial["phi2"] or 0), trial["chi2"]))[:count]
