"""Where each file of a run lies."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from nnpdf_tools.errors import InputError

_FOLDERS = {"replica": "replicas", "evolved": "evolved"}


@dataclass(frozen=True)
class RunDirectory:
    """The paths of the files in a run directory, whether or not they exist yet."""

    path: Path

    @property
    def card(self) -> Path:
        """The run's own copy of its card."""
        return self.path / "card.yml"

    @property
    def cuts(self) -> Path:
        """The list of the points that pass the cuts."""
        return self.path / "cuts.json"

    @property
    def setup(self) -> Path:
        """The file with the data, their covariance and the FK tables."""
        return self.path / "setup.h5"

    def replica(self, replica: int) -> Path:
        """Return the file of a finished replica."""
        return self.path / numbered_name("replica", replica)

    def replica_ids(self) -> list[int]:
        """Return the ids of the replicas that have finished, failed ones included, in order."""
        return _ids_in(self.replica(0).parent)

    def checkpoint(self, replica: int) -> Path:
        """Return the file from which an unfinished replica resumes its training."""
        return self.path / "checkpoints" / self.replica(replica).name

    def checkpoint_ids(self) -> list[int]:
        """Return the ids of the replicas that have a checkpoint, in order."""
        return _ids_in(self.checkpoint(0).parent)

    def claim(self, replica: int) -> Path:
        """Return the lock file that a rank holds while it trains this replica."""
        return self.lock(self.replica(replica).stem)

    @property
    def hosts(self) -> Path:
        """The log of the host and the device on which each rank has trained."""
        return self.path / "hosts.csv"

    @property
    def index(self) -> Path:
        """The file with what is known of the others. See `index.py`."""
        return self.path / ".index"

    def of_fit(self, fit: int) -> "RunDirectory":
        """Return the run itself for 0, and else a fit of its closure test."""
        return RunDirectory(self.path / "closure" / f"fit_{fit:04d}") if fit else self

    def closure_fits(self) -> list["RunDirectory"]:
        """Return the directories that the fits of a closure test have made so far."""
        return [RunDirectory(folder) for folder in self.path.glob("closure/fit_*")]

    @property
    def folds(self) -> Path:
        """The file with the t0 predictions of each fold of a scan."""
        return self.path / "scan" / "folds.h5"

    @property
    def scan_summary(self) -> Path:
        """The folder with a scan's table, plots and selected cards."""
        return self.path / "scan" / "summary"

    def selected_card(self, trial: int) -> Path:
        """Return the card for a full fit with the settings of a selected trial."""
        return self.scan_summary / f"trial_{trial}.yml"

    def trial(self, trial: int) -> Path:
        """Return the file with one trial's settings and scores."""
        return self.path / "scan" / "trials" / f"trial_{trial:05d}.json"

    def trials(self) -> list[Path]:
        """Return the files of all the trials, finished or not, in the order of their ids."""
        return sorted(self.trial(0).parent.glob("trial_[0-9][0-9][0-9][0-9][0-9].json"))

    def lock(self, name: str) -> Path:
        """Return the lock file of this name, which all the jobs on the run share."""
        return self.path / ".locks" / name

    def state(self) -> list[tuple[int, int] | None]:
        """Return inodes and times that change whenever a stage writes a result. No file is read."""
        folders = (self.replica(0).parent, self.evolved(0).parent, self.lhapdf)
        found = (
            path.exists() and path.stat()
            for path in (self.card, self.setup, self.postfit, *folders)
        )
        return [(status.st_ino, status.st_mtime_ns) if status else None for status in found]

    def results(self) -> list[tuple[Path, str]]:
        """Return the files that tie the run to its card and its inputs, each with its kind."""
        return [(self.replica(r), "replica") for r in self.replica_ids()] + self.other_results()

    def other_results(self) -> list[tuple[Path, str]]:
        """Return those of `results` that are not the run's own replicas."""
        closure = (fit.replica(r) for fit in self.closure_fits() for r in fit.replica_ids()[:1])
        scan = [(self.folds, "folds")] if self.folds.exists() and self.trials() else []
        saved = [(self.checkpoint(replica), "checkpoint") for replica in self.checkpoint_ids()[:1]]
        return [(path, "replica") for path in closure] + scan + saved

    @property
    def postfit(self) -> Path:
        """The file that records which replicas were chosen, and why others were rejected."""
        return self.path / "postfit.h5"

    def evolved(self, replica: int) -> Path:
        """Return the file with a replica's PDF at all scales."""
        return self.path / numbered_name("evolved", replica)

    def evolved_ids(self) -> list[int]:
        """Return the ids of the replicas that have such a file, in order."""
        return _ids_in(self.evolved(0).parent)

    @property
    def closure_summary(self) -> Path:
        """The folder with a closure test's estimators, table and plot."""
        return self.path / "closure" / "summary"

    @property
    def report(self) -> Path:
        """The folder of the HTML page, with its tables and figures."""
        return self.path / "report"

    @property
    def n3fit(self) -> Path:
        """The folder of the fit as exported for validphys and evolven3fit."""
        return self.path / "n3fit" / self.lhapdf.name

    @property
    def lhapdf(self) -> Path:
        """The folder of the LHAPDF set: the run's name, in letters that LHAPDF's tools accept."""
        return self.path / "lhapdf" / re.sub(r"[^A-Za-z0-9_.+-]", "_", self.path.resolve().name)


def numbered_name(kind: str, replica: int) -> str:
    """Return the path in a run of a "replica" or an "evolved" replica."""
    return f"{_FOLDERS[kind]}/replica_{replica:04d}.h5"


def check_name(path: Path, replica: int) -> None:
    """Refuse a replica's file that is named for another id, and would be taken for that one."""
    if path.name != (own := RunDirectory(path).replica(replica).name):
        raise InputError(
            f"{path} holds replica {replica}, so it was renamed or copied. Give it back the name "
            f"{own}, or move it away."
        )


def _ids_in(folder: Path) -> list[int]:
    try:
        names = os.listdir(folder)  # noqa: PTH208 (a Path for each would take ten times as long)
    except OSError:
        return []
    found = map(re.compile(r"replica_(\d{4})\.h5").fullmatch, names)
    return sorted(int(match[1]) for match in found if match)
