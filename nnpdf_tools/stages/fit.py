"""`nnpdf fit`: train the replicas that the run lacks, a slice of them on each rank."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from nnpdf_tools.card.loader import dump_card
from nnpdf_tools.console import notice, progress
from nnpdf_tools.errors import InputError
from nnpdf_tools.mpi import world
from nnpdf_tools.pdf.bases import fit_to_partons
from nnpdf_tools.pdf.grids import X_GRID
from nnpdf_tools.replicas.reduction import reduce_data
from nnpdf_tools.replicas.sampling import draw_sample
from nnpdf_tools.stages.run_state import Run
from nnpdf_tools.stages.setupfit import set_up
from nnpdf_tools.stages.stored import Replica, read_setup, write_replica
from nnpdf_tools.storage import hdf5
from nnpdf_tools.theory.convolution import convolve

if TYPE_CHECKING:
    from nnpdf_tools.training.problem import Outcome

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
        missing = ranks.once(lambda: sorted(set(ids) - set(files.replica_ids())))
        if missing:
            notice(f"Fitting {len(missing)} replicas on {ranks.size} rank(s), one core each.")
            self._train(missing)
        rows = ranks.gather([
            dict.fromkeys(_SUMMARY_KEYS) | hdf5.read(files.replica(i), "replica", _SUMMARY_KEYS)
            for i in ranks.share(list(ids))
        ])  # fmt: skip
        return {"run": str(files.path), "replicas": sorted(rows, key=lambda row: row["id"])}

    def _train(self, missing: list[int]) -> None:
        ranks, wanted = world(), set(missing)
        with progress("Fitting replicas", len(missing)) as show:

            def report(epoch: int = 0) -> None:
                if ranks.rank == 0:
                    finished = wanted.intersection(self._run.files.replica_ids())
                    show(len(finished), f"(rank 0 is at epoch {epoch})" if epoch else "")

            if mine := ranks.share(missing):
                self._worker = self._worker or Worker(self._run, self._stack_width)
                self._worker.train(mine, report)
            ranks.wait(report)
            report()


class Worker:
    """One rank's device and compiled trainer."""

    def __init__(self, run: Run, stack_width: int | None = None) -> None:
        # TensorFlow takes seconds to import, and a run that lacks nothing does not need it.
        from nnpdf_tools.training.backend import use_device
        from nnpdf_tools.training.problem import make_problem
        from nnpdf_tools.training.trainer import Trainer, default_width

        device = use_device(world().rank_in_node)
        self._run, self._setup = run, read_setup(run.files.setup)
        self._check_setup()
        self._reduction = reduce_data(self._setup.tables, self._setup.data, self._setup.t0)
        self._problem = make_problem(run.card, self._reduction, self._setup.constraint_sizes)
        self.width = stack_width or default_width(self._problem, device)
        self._trainer = Trainer(self._problem, self.width)

    def train(self, ids: list[int], report: Callable[[int], None]) -> None:
        from nnpdf_tools.training.problem import make_task

        card, model, data = self._run.card, self._problem.model, self._setup.data
        card_text = dump_card(card)
        tasks = (
            make_task(model, self._reduction, draw_sample(card, data, i), card.nnseed, i)
            for i in ids
        )
        for outcome in self._trainer.train(tasks, report):
            self._check_setup()
            path = self._run.files.replica(outcome.task.id)
            write_replica(path, card_text, self._replica(outcome))

    def _check_setup(self) -> None:
        """Until the first replica is written, another job may set the run up for another card."""
        run = self._run
        if keys := run.differences_from(run.files.setup, "set-up", self._setup.inputs_digest):
            raise InputError(
                f"Another job has set up {run.files.path} for a card that differs in "
                f"{', '.join(keys)}. Give each card its own run directory with -o."
            )

    def _replica(self, outcome: "Outcome") -> Replica:
        task, setup, model = outcome.task, self._setup, self._problem.model
        replica = Replica(
            task.id,
            outcome.status,
            outcome.stop_epoch,
            self.width,
            setup.inputs_digest,
            task.exponents,
            outcome.history,
        )
        if self._run.card.fitting.savepseudodata:
            replica = replace(replica, pseudodata=task.sample.target, training=task.sample.training)
        if outcome.status != "ok":
            return replica
        xf = model.evaluate(
            outcome.weights, task.exponents, np.concatenate([X_GRID, setup.tables.x])
        )
        on_grid, on_tables = np.split(xf, [len(X_GRID)])
        prediction = convolve(setup.tables, on_tables[:, :, None])[: len(setup.t0), 0]
        return replace(
            replica,
            best_epoch=outcome.best_epoch,
            chi2_per_point=setup.data.chi2(prediction) / len(prediction),
            chi2_training=float(outcome.chi2[0]),
            chi2_validation=float(outcome.chi2[1]),
            weights=outcome.weights,
            xf=on_grid @ fit_to_partons([flavour.fl for flavour in model.basis]).T,
            prediction=prediction,
        )
