"""`nnpdf fit`: train the replicas that the run lacks, a slice of them on each rank."""

from collections.abc import Sequence
from time import monotonic
from typing import TYPE_CHECKING, Any

from nnpdf_tools.console import notice, progress
from nnpdf_tools.mpi import world
from nnpdf_tools.stages.run_state import Run
from nnpdf_tools.stages.setupfit import set_up
from nnpdf_tools.storage import hdf5

if TYPE_CHECKING:
    from nnpdf_tools.stages.worker import Worker

_SECONDS_BETWEEN_COUNTS = 1.0
_SUMMARY_KEYS = (
    "id", "status", "chi2_per_point", "chi2_training", "chi2_validation", "best_epoch", "stop_epoch"
)  # fmt: skip


class Fit:
    """Fits replicas of a run. All the ranks make one, and call it together."""

    def __init__(self, run: Run, stack_width: int | None = None) -> None:
        world().once(lambda: set_up(run))
        self._run, self._stack_width = run, stack_width
        self._worker: Worker | None = None

    def replicas(self, ids: Sequence[int]) -> dict[str, Any]:
        """Train those of these replicas that are missing. Rank 0 gets the summary of them all."""
        ranks, files = world(), self._run.files
        self.train(ids)
        rows = ranks.gather([
            dict.fromkeys(_SUMMARY_KEYS) | hdf5.read(files.replica(i), "replica", _SUMMARY_KEYS)
            for i in ranks.share(list(ids))
        ])  # fmt: skip
        return {"run": str(files.path), "replicas": sorted(rows, key=lambda row: row["id"])}

    def train(self, ids: Sequence[int], fits: Sequence[int] = (0,)) -> None:
        """Train those of these replicas that are missing, in the run or in its closure fits."""
        ranks = world()
        missing = ranks.once(lambda: sorted({(f, i) for f in fits for i in ids} - self._done(fits)))
        if not missing:
            return
        notice(f"Fitting {len(missing)} replicas on {ranks.size} rank(s), one core each.")
        with progress("Fitting replicas", len(missing)) as show:
            shown_at = 0.0

            def report(epoch: int = 0, *, last: bool = False) -> None:
                nonlocal shown_at
                if ranks.rank == 0 and (last or monotonic() - shown_at > _SECONDS_BETWEEN_COUNTS):
                    finished, shown_at = self._done(fits).intersection(missing), monotonic()
                    show(len(finished), f"(rank 0 is at epoch {epoch})" if epoch else "")

            if mine := ranks.share(missing):
                # TensorFlow takes seconds to import, and a run that lacks nothing does not need it.
                from nnpdf_tools.stages.worker import Worker

                self._worker = self._worker or Worker(self._run, self._stack_width)
                self._worker.train(mine, report)
            ranks.wait(report)
            report(last=True)

    def _done(self, fits: Sequence[int]) -> set[tuple[int, int]]:
        return {(fit, i) for fit in fits for i in self._run.files.of_fit(fit).replica_ids()}
