"""The trials that a scan still lacks, shared among all the jobs on its run."""

from typing import BinaryIO

from nnpdf_tools.rundir.consistency import check_unchanged
from nnpdf_tools.rundir.run import Run
from nnpdf_tools.rundir.trials import Trial, finished, read_trials, write_trial
from nnpdf_tools.scan.earlier_scans import ranges_of, repeated_trial
from nnpdf_tools.storage.locks import lock, try_lock


class TrialQueue:
    """Hands out a scan's unfinished trials, each to one job at a time.

    A job holds a trial's lock while it fits it, so a killed job's trial is free again.
    """

    def __init__(self, run: Run, trials: int) -> None:
        self._run, self._wanted = run, set(range(1, trials + 1))
        self._held: BinaryIO | None = None

    def has_work(self) -> bool:
        """Tell whether any trial is unfinished, even one that another job is fitting."""
        return bool(self._unfinished(read_trials(self._run.files)))

    def _unfinished(self, trials: list[Trial]) -> list[int]:
        return sorted(self._wanted - {trial["id"] for trial in finished(trials)})

    def claim(self) -> Trial | None:
        """Lock the first free trial, if any, and return it. A new one gets its settings here."""
        files = self._run.files
        with lock(files.lock("scan")):
            check_unchanged(self._run, files.folds, "folds")
            trials = read_trials(files)
            for number in self._unfinished(trials):
                if held := try_lock(files.lock(f"trial_{number}")):
                    self._held = held
                    if not (trial := next((t for t in trials if t["id"] == number), None)):
                        write_trial(files, trial := self._new_trial(number, trials))
                    return trial
        return None

    def _new_trial(self, number: int, history: list[Trial]) -> Trial:
        from nnpdf_tools.scan.search_space import propose

        card = self._run.card
        if (space := ranges_of(card)).use_tries_from:
            return repeated_trial(card, number)
        return propose(space, card.parameters, card.nnseed, number, history)

    def finish(self, trial: Trial) -> None:
        """Write the claimed trial's result, and release its lock."""
        assert self._held is not None, "the trial was claimed"
        with lock(self._run.files.lock("scan")), self._held:
            write_trial(self._run.files, trial)
