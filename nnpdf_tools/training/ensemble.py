"""Fit replicas and return their PDFs: for fits, folds, closure tests and the search for t0."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.card.schema import Card
from nnpdf_tools.data.fitted import Data
from nnpdf_tools.errors import InputError
from nnpdf_tools.pdf.grids import X_GRID
from nnpdf_tools.replicas.curvature import curvature
from nnpdf_tools.replicas.reduction import ReducedData
from nnpdf_tools.replicas.sampling import Sample, draw_sample
from nnpdf_tools.replicas.seeds import stream
from nnpdf_tools.replicas.tables import TrainingTables
from nnpdf_tools.theory.convolution import convolve, tangents_at
from nnpdf_tools.training import backend
from nnpdf_tools.training.model import Model, Weights
from nnpdf_tools.training.problem import Checkpoint, Task, TrainingResult, make_problem
from nnpdf_tools.training.trainer import ProgressCallback, Trainer, default_width

_MOST_WEIGHTS_IN_A_STACK = 10**8


@dataclass(frozen=True)
class ReplicaInput:
    """A replica to fit, with its data. `reduced` must have the covariance of `data`."""

    replica: int
    data: Data
    reduced: ReducedData
    group: int = 0  # the fold or the closure fit that it belongs to
    start: Weights | None = None  # in place of random initial weights
    progress: Checkpoint | None = None  # to resume from


@dataclass(frozen=True)
class FittedReplica:
    """A replica after training, with its PDF at Q0 and its predictions, unless it failed."""

    input: ReplicaInput
    sample: Sample
    outcome: TrainingResult
    xf: Float[Array, "grid parton"] | None = None
    prediction: Float[Array, "point"] | None = None


class Ensemble:
    """Fits replicas with the settings of one card, compiling once.

    The inputs to one call of `fit` must share their `reduced` data, unless there are `folds`.
    """

    def __init__(
        self, tables: TrainingTables, card: Card, width: int | None = None, folds: bool = False
    ) -> None:
        device = backend.use_device(tables.rank_in_node)
        backend.use_precision(card.double_precision)
        self._card, self._tables = card, tables.full
        self.model = Model(card.parameters, card.fitting, tables.full)
        self.problem = make_problem(self.model, tables, card)
        self._curvature = cache(
            partial(curvature, tables.reduction.tables, self.model.basis.components)
        )
        self.width = width or default_width(self.problem, device)
        if self.width * card.parameters.weights > _MOST_WEIGHTS_IN_A_STACK:
            raise InputError(
                f"A stack of {self.width} such networks has more than the limit of "
                f"{_MOST_WEIGHTS_IN_A_STACK:,} weights. Lower --stack-width."
            )
        self.platform = f"{backend.NAME} on a {device}, {self.width} wide"  # what sets the rounding
        self._trainer = Trainer(self.problem, self.width, folds)

    def fit(
        self, inputs: Iterable[ReplicaInput | None], report: ProgressCallback = lambda _: None
    ) -> Iterator[FittedReplica]:
        """Fit the replicas, and yield them in the order in which they stop.

        None among the inputs means that there is no other for now.
        """
        tasks = (None if given is None else self.task(given) for given in inputs)
        return map(self._finish, self._trainer.train(tasks, report))

    def unfinished(self) -> list[tuple[ReplicaInput, Checkpoint]]:
        """Return the replicas still in training, with their progress. Call this from `report`."""
        return [(given, progress) for (given, _), progress in self._trainer.unfinished()]

    def task(self, given: ReplicaInput) -> Task:
        """Make the trainer's task for a replica: draw its pseudodata, split and first weights."""
        seed, sample = self._card.nnseed, draw_sample(self._card, given.data, given.replica)
        return Task(
            label=(given, sample),
            forms=given.reduced.chi2_forms(sample),
            weights=given.start or self.model.draw_weights(seed, given.replica),
            key=int(stream(seed, "steps", given.replica).integers(2**31)),
            curvature=partial(self._curvature, given.reduced),
            progress=given.progress,
        )

    def _finish(self, outcome: TrainingResult) -> FittedReplica:
        given, sample = outcome.label
        if outcome.status != "ok":
            return FittedReplica(given, sample, outcome)
        if (found := self.predict(outcome.weights, len(sample.target))) is None:
            return FittedReplica(given, sample, replace(outcome, status="diverged"))
        return FittedReplica(given, sample, outcome, *found)

    def predict(
        self, weights: Weights, points: int
    ) -> tuple[Float[Array, "grid parton"], Float[Array, "point"]] | None:
        """Return the PDF of these weights and its predictions of the data, if it is finite."""
        xf = self.model.evaluate(weights, np.concatenate([X_GRID, self._tables.x]))
        if not np.isfinite(xf).all():  # possible at x that it was not trained on
            return None
        on_grid, on_tables = np.split(xf, [len(X_GRID)])
        # Round to the precision of the hadronic tables, or numpy would convert them on each call.
        tangents = tangents_at(self._tables, backend.rounded(on_tables[:, :, None]))
        predicted = convolve(self._tables, on_tables[:, :, None], tangents=tangents)
        return on_grid @ self.model.basis.to_partons.T, predicted[:points, 0]
