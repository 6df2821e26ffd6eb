"""Share out the replicas that a run lacks among the ranks, beside any other job on that run."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from time import monotonic, sleep
from typing import TYPE_CHECKING, Any

from nnpdf_tools.console import notice, progress
from nnpdf_tools.memory_limits import check_memory_to_train
from nnpdf_tools.mpi import world
from nnpdf_tools.rundir.consistency import check_unchanged
from nnpdf_tools.rundir.index import index_of
from nnpdf_tools.rundir.records import replica_summary
from nnpdf_tools.rundir.run import Run
from nnpdf_tools.setup.setting_up import hold_setup, set_up
from nnpdf_tools.stop_requests import stop_requests
from nnpdf_tools.storage.locks import is_held

if TYPE_CHECKING:
    from nnpdf_tools.fitting.worker import Worker

_SECONDS_BETWEEN_LOOKS = 1.0


class FitJob:
    """Fits the replicas of a run. Every rank creates one, and all call its methods together."""

    def __init__(self, run: Run, stack_width: int | None = None) -> None:
        set_up(run)
        self._run, self._stack_width = run, stack_width
        self._worker: Worker | None = None

    def replicas(self, ids: Sequence[int]) -> dict[str, Any]:
        """Train those of these replicas that are missing. Rank 0 gets the summary of them all."""
        ranks, files = world(), self._run.files
        self.train(ids)
        rows = ranks.once(lambda: [replica_summary(files, i) for i in sorted(ids)])
        ranks.once(lambda: index_of(files).save())
        return {"run": str(files.path), "replicas": rows}

    def train(self, ids: Sequence[int], fits: Sequence[int] = (0,)) -> None:
        """Train the missing replicas of these fits, and wait for any that other jobs have."""
        ranks, files = world(), self._run.files

        def missing() -> list[tuple[int, int]]:
            done = {(fit, i) for fit in fits for i in files.of_fit(fit).replica_ids()}
            return sorted({(fit, i) for fit in fits for i in ids} - done)

        def free() -> list[tuple[int, int]]:
            return [(f, i) for f, i in missing() if not is_held(files.of_fit(f).claim(i))]

        total = len(ranks.once(missing))
        ranks.once(lambda: check_unchanged(self._run, files.setup, "set-up"))
        if not total:
            return
        ranks.once(check_memory_to_train)
        held = hold_setup(self._run) if ranks.rank == 0 else nullcontext()
        notice(f"Fitting {total} replicas on {ranks.size} rank(s).")
        with held, progress("Fitting replicas", total) as show:
            shown_at = 0.0

            def report(epoch: int = 0, share_trained: float = 0) -> None:
                nonlocal shown_at
                if ranks.rank == 0 and monotonic() - shown_at > _SECONDS_BETWEEN_LOOKS:
                    remark = f"(rank 0 is at epoch {epoch})" if epoch else ""
                    # A stack finishes all at once, so the time left is judged by rank 0's epochs.
                    estimate = total * share_trained if share_trained < 1 else 0
                    show(total - len(missing()), remark, estimate)
                    shown_at = monotonic()

            while ranks.once(missing):
                if wanted := ranks.once(free):
                    self._train_or_save(wanted, report)
                else:
                    report()
                    sleep(_SECONDS_BETWEEN_LOOKS)  # the job that has the rest may be killed
            show(total)

    def _train_or_save(self, wanted: list[tuple[int, int]], report: Callable[..., None]) -> None:
        """Train these replicas, or save checkpoints if asked to stop.

        Each rank starts on its own share, and then takes the others' from the end of the list.
        """
        ranks = world()

        def meanwhile() -> None:
            report()
            stop_requests.stop_if_overdue()

        with stop_requests.postponed():
            if mine := ranks.share(wanted):
                # TensorFlow takes seconds to import, and a run that lacks nothing needs none.
                from nnpdf_tools.fitting.worker import Worker

                self._worker = worker = self._worker or Worker(self._run, self._stack_width)
                worker.train(
                    mine,
                    lambda epoch: report(epoch, worker.trained / len(mine)),
                    others=wanted[::-1],
                )
            ranks.wait(meanwhile)  # a rank that exits early would get the others killed
