"""Fit all the folds of a trial as one list of tasks, spread over the ranks."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.card.parameters import Parameters
from nnpdf_tools.card.schema import Card
from nnpdf_tools.console import notice
from nnpdf_tools.data.fitted import Data, prepare
from nnpdf_tools.fitting.hosts import announce_device, record_work
from nnpdf_tools.memory_limits import check_memory_to_train
from nnpdf_tools.mpi import world
from nnpdf_tools.pdf.fit_basis import Basis
from nnpdf_tools.replicas.reduction import ReducedData
from nnpdf_tools.replicas.tables import TrainingTables, make_training_tables
from nnpdf_tools.rundir import stored
from nnpdf_tools.rundir.consistency import check_replicas, differences_from
from nnpdf_tools.rundir.provenance import stamp
from nnpdf_tools.rundir.records import Setup, read_setup
from nnpdf_tools.rundir.run import Run
from nnpdf_tools.scan.isolation import isolated, report_epoch
from nnpdf_tools.scan.scores import FoldReplica, score_trial
from nnpdf_tools.setup.setting_up import hold_setup
from nnpdf_tools.storage.locks import lock


class FoldFitter:
    """Fits and scores the folds of a trial. Every rank creates one, and all call it together."""

    def __init__(self, run: Run, stack_width: int | None) -> None:
        card = run.card
        assert card.kfold is not None, "the card was checked"
        self._run, self._kfold, self._width = run, card.kfold, stack_width
        world().once(check_memory_to_train)
        self._held = hold_setup(run) if world().rank == 0 else None  # for as long as this lives
        world().wait()
        self._setup = setup = read_setup(run.files.setup)
        notice(f"Each trial fits {len(card.kfold.partitions)} folds of {card.replicas} replicas.")
        tables = make_training_tables(setup.tables, setup.constraint_sizes, setup.correlated)
        self._tables = tables.with_hadronic(())
        announce_device(device := isolated(_device, tables.rank_in_node))
        record_work(run.files, device, "scan")
        t0s = self._stored_t0()
        mine = world().share(list(enumerate(t0s)))
        parts = world().gather([(n, _fitted_data(card, setup, n)(t0)) for n, t0 in mine])
        data = world().once(lambda: dict(parts))
        self._folds = [(data[n], tables.reduced(data[n], t0)) for n, t0 in enumerate(t0s)]
        self._held_out = [
            replace(setup.covariances(card), t0=t0).data("t0", partition.datasets)
            for partition, t0 in zip(card.kfold.partitions, t0s, strict=True)
            if world().rank == 0
        ]

    def _stored_t0(self) -> Float[Array, "fold point"]:
        ranks, run, path, digest = (
            world(),
            self._run,
            self._run.files.folds,
            self._setup.inputs_digest,
        )

        def is_stored() -> bool:
            check_replicas(run, digest)
            return path.exists() and not differences_from(run, path, "folds", digest)

        def store(t0: Float[Array, "fold point"]) -> None:
            with lock(run.files.lock("scan")):  # a job with other folds may have a trial by now
                check_replicas(run, digest)
                stored.write(path, "folds", stamp(run.card, digest) | {"t0": t0})

        with ExitStack() as held:
            if ranks.rank == 0:
                held.enter_context(lock(run.files.lock("folds")))
            if not ranks.once(is_stored):
                t0 = self._t0_of_each_fold()
                ranks.once(lambda: store(t0))
            return np.asarray(ranks.once(lambda: stored.read(path, "folds", ["t0"])["t0"]))

    def _t0_of_each_fold(self) -> Float[Array, "fold point"]:
        """Return each fold's T0. With `t0pdfset: auto`, it is found from the data the fold fits."""
        card, folds = self._run.card, list(range(len(self._kfold.partitions)))
        if not card.datacuts.t0_is_fitted or card.closure:
            return np.array([self._setup.t0 for _ in folds])
        notice("Fitting the central data of each fold, to find its t0.")
        mine = world().share(folds)
        found = isolated(_find_t0, self._run.files.setup, self._tables, card, mine) if mine else []
        return np.array([t0 for _, t0 in sorted(world().gather(found), key=lambda pair: pair[0])])

    def fit(
        self, parameters: Parameters, report: Callable[[int], None] = lambda _: None
    ) -> list[list[FoldReplica]]:
        """Fit every fold with these parameters. Rank 0 gets the replicas that stayed finite."""
        ranks, card = world(), self._run.card.model_copy(update={"parameters": parameters})
        folds = range(len(self._folds))
        wanted = ranks.share([(fold, n + 1) for fold in folds for n in range(card.replicas)])
        arguments = self._run.files.setup, self._tables, card, self._width, self._folds, wanted
        fitted = ranks.gather(isolated(_train, *arguments, report=report) if wanted else [])
        fitted.sort(key=lambda pair: pair[1].id)
        return [[replica for group, replica in fitted if group == fold] for fold in folds]

    def score(
        self, parameters: Parameters, report: Callable[[int], None] = lambda _: None
    ) -> dict[str, Any]:
        """Fit every fold with these parameters, and return the trial's status and scores.

        `report` is called now and then with the epoch of this rank's oldest replica.
        """
        start, card = monotonic(), self._run.card
        folds = self.fit(parameters, report)
        notice(f"Fitted the folds in {monotonic() - start:.0f} s.")
        return world().once(
            lambda: score_trial(
                self._kfold,
                parameters,
                self._held_out,
                folds,
                card.replicas,
                Basis.of(card.fitting),
            )
        )


def _fitted_data(card: Card, setup: Setup, fold: int) -> Callable[[Array | None], Data]:
    """Return a function from T0 to the data that a fold fits.

    Held-out points are removed before the covariance is factorised.
    """
    assert card.kfold is not None, "the card was checked"
    partition = card.kfold.partitions[fold]
    only = card.fitted.difference(() if partition.overfit else partition.datasets)
    return partial(
        prepare, card, setup.data.measurements, theory=setup.theory_covariance, only=only
    )


def _device(rank_in_node: int) -> str:
    from nnpdf_tools.training.backend import take_device

    return take_device(rank_in_node)


def _find_t0(
    path: Path, tables: TrainingTables, card: Card, folds: list[int]
) -> list[tuple[int, Float[Array, "point"]]]:
    from nnpdf_tools.training.t0 import T0Finder  # the ranks themselves need no TensorFlow

    setup = read_setup(path)
    finder = T0Finder(tables.with_hadronic(setup.tables.quadratic), card)
    return [(fold, finder.find(_fitted_data(card, setup, fold))[0]) for fold in folds]


def _train(
    path: Path,
    tables: TrainingTables,
    card: Card,
    width: int | None,
    folds: list[tuple[Data, ReducedData]],
    wanted: list[tuple[int, int]],
) -> list[tuple[int, FoldReplica]]:
    from nnpdf_tools.training.ensemble import Ensemble, ReplicaInput

    ensemble = Ensemble(
        tables.with_hadronic(read_setup(path).tables.quadratic), card, width, folds=True
    )
    inputs = [ReplicaInput(replica, *folds[fold], fold) for fold, replica in wanted]
    found = []
    for fit in ensemble.fit(inputs, report_epoch):
        given, outcome = fit.input, fit.outcome
        if fit.xf is not None and fit.prediction is not None:
            xf, prediction, chi2 = fit.xf, fit.prediction, outcome.chi2
        elif outcome.status != "diverged" and (
            last := ensemble.predict(outcome.last_weights, len(fit.sample.target))
        ):
            (xf, prediction), chi2 = last, outcome.last_chi2
        else:
            continue
        epoch = outcome.stop_epoch if outcome.best_epoch is None else outcome.best_epoch
        replica = FoldReplica(given.replica, prediction, xf, float(chi2[1]), epoch, outcome.status)
        found.append((given.group, replica))
    return found
