"""Fit all the folds of a trial as one list of tasks, spread over the ranks."""

from functools import partial
from typing import Any

import numpy as np

from nnpdf_tools.analysis.folds import FoldReplica, score_trial
from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.card.loader import dump_card
from nnpdf_tools.card.parameters import Parameters
from nnpdf_tools.console import notice
from nnpdf_tools.data.fitted import Data, prepare
from nnpdf_tools.mpi import world
from nnpdf_tools.stages.run_state import Run
from nnpdf_tools.stages.stored import read_setup
from nnpdf_tools.storage import hdf5
from nnpdf_tools.storage.locks import lock
from nnpdf_tools.training import backend
from nnpdf_tools.training.ensemble import Ensemble, Order, Workshop
from nnpdf_tools.training.t0 import T0Finder


class FoldFitter:
    """All the ranks make one, and call it together."""

    def __init__(self, run: Run, stack_width: int | None) -> None:
        card = run.card
        assert card.kfold is not None, "the card was checked"
        self._run, self._kfold, self._width = run, card.kfold, stack_width
        self._setup = setup = read_setup(run.files.setup)
        run.check_unchanged(run.files.setup, "set-up", setup.inputs_digest)
        notice(f"Each trial fits {len(card.kfold.partitions)} folds of {card.replicas} replicas.")
        self._workshop = Workshop(setup.tables, setup.constraint_sizes, setup.correlated)
        t0s = world().once(self._stored_t0)
        self._fitted = [self._fitted_data(fold, t0) for fold, t0 in enumerate(t0s)]
        self._reduced = list(map(self._workshop.reduced, self._fitted, t0s))
        self._held_out = [
            setup.unweighted(card, t0, partition.datasets)
            for partition, t0 in zip(card.kfold.partitions, t0s, strict=True)
            if world().rank == 0
        ]

    def _fitted_data(self, fold: int, t0: Float[Array, "point"] | None) -> Data:
        """The held-out points are gone before the covariance is factorised."""
        card, partition, setup = self._run.card, self._kfold.partitions[fold], self._setup
        left_out = card.held_out.union(() if partition.overfit else partition.datasets)
        only = set(card.dataset_names) - left_out
        return prepare(card, setup.data.measurements, t0, setup.theory_covariance, only)

    def _stored_t0(self) -> Float[Array, "fold point"]:
        """With t0pdfset: auto, each fold finds its own T0, from the data that it fits."""
        run, setup, folds = self._run, self._setup, range(len(self._kfold.partitions))
        with lock(run.files.lock("folds")):
            run.check_replicas(setup.inputs_digest)
            path = run.files.folds
            if not path.exists() or run.differences_from(path, "folds", setup.inputs_digest):
                t0 = [setup.t0 for _ in folds]
                if run.card.datacuts.t0_is_fitted and not run.card.closure:
                    notice("Fitting the central data of each fold, to find its t0.")
                    finder = T0Finder(self._workshop, run.card)
                    t0 = [finder.find(partial(self._fitted_data, fold)) for fold in folds]
                run.check_unchanged(run.files.setup, "set-up", setup.inputs_digest)
                content = {"card": dump_card(run.card), "inputs_digest": setup.inputs_digest}
                hdf5.write(run.files.folds, "folds", content | {"t0": np.array(t0)})
        return np.asarray(hdf5.read(run.files.folds, "folds", ["t0"])["t0"])

    def fit(self, parameters: Parameters) -> list[list[FoldReplica]]:
        """Rank 0 gets the replicas of each fold that have a result."""
        ranks, card = world(), self._run.card.model_copy(update={"parameters": parameters})
        orders = [
            Order(replica, data, self._reduced[fold], fold)
            for fold, data in enumerate(self._fitted)
            for replica in range(1, card.replicas + 1)
        ]
        mine = [
            (
                fit.order.group,
                FoldReplica(
                    fit.order.replica,
                    fit.prediction,
                    fit.xf,
                    float(fit.outcome.chi2[1]),
                    fit.outcome.best_epoch or 0,
                ),
            )
            for fit in Ensemble(self._workshop, card, self._width).fit(ranks.share(orders))
            if fit.prediction is not None and fit.xf is not None
        ]
        backend.forget_compiled()
        gathered = sorted(ranks.gather(mine), key=lambda pair: pair[1].id)
        return [[r for group, r in gathered if group == fold] for fold in range(len(self._fitted))]

    def score(self, parameters: Parameters) -> dict[str, Any]:
        folds, replicas = self.fit(parameters), self._run.card.replicas
        return world().once(
            lambda: score_trial(self._kfold, parameters, self._held_out, folds, replicas)
        )
