"""One rank's part in a fit: from inputs to the files of finished replicas."""

from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import replace
from functools import cached_property, lru_cache
from math import inf
from time import monotonic

from nnpdf_tools.card.loader import parse
from nnpdf_tools.card.parameters import Parameters
from nnpdf_tools.card.schema import MAX_REPLICAS
from nnpdf_tools.data.fitted import Data
from nnpdf_tools.fitting.claims import ClaimedReplicas, Wanted
from nnpdf_tools.fitting.hosts import announce_device, record_work
from nnpdf_tools.replicas.reduction import ReducedData
from nnpdf_tools.replicas.sampling import closure_data
from nnpdf_tools.replicas.tables import make_training_tables
from nnpdf_tools.rundir.provenance import stamp
from nnpdf_tools.rundir.records import Replica, read_setup, write_replica
from nnpdf_tools.rundir.run import Run
from nnpdf_tools.setup.loaded_weights import EVERY_REPLICA
from nnpdf_tools.stop_requests import stop_requests
from nnpdf_tools.training import backend
from nnpdf_tools.training.ensemble import Ensemble, FittedReplica, ReplicaInput
from nnpdf_tools.training.model import Weights

# Each closure fit has its own range of random streams, so that no two share any noise.
_IDS_PER_FIT = MAX_REPLICAS + 1
_SECONDS_BETWEEN_SAVES = 300  # for a job that is killed with no warning
_SECONDS_BETWEEN_NOTES = 1  # copying the state after every round would slow training


class Worker:
    """Trains replicas on one rank, and writes their files."""

    def __init__(self, run: Run, stack_width: int | None = None) -> None:
        self._run, self._stack_width = run, stack_width
        self.setup = read_setup(run.files.setup)
        self.tables = make_training_tables(
            self.setup.tables, self.setup.constraint_sizes, self.setup.correlated
        )
        self._ensembles: dict[int, Ensemble] = {}
        self._device = backend.take_device(self.tables.rank_in_node)
        announce_device(self._device)
        self._finished, self._begun = 0, 0.0

    @property
    def trained(self) -> float:
        """How many replicas the latest `train` has fitted. An unfinished one counts in part."""
        return self._finished + self._begun

    @cached_property
    def _reduced(self) -> ReducedData:
        return self.tables.reduced(self.setup.data, self.setup.t0)

    @cached_property
    def _closure_data(self) -> Callable[[int], Data]:
        card, setup = self._run.card, self.setup
        return lru_cache(1)(
            closure_data(card, setup.data, setup.t0, setup.theory_covariance, setup.true_errors)
        )

    def ensemble(self, methodology: int = 0) -> Ensemble:
        """Return the trainer of one trial of `trial_specs`, or of the card. Each is built once."""
        if methodology not in self._ensembles:
            card = self._run.card
            if self.setup.methodologies:
                parameters = parse(Parameters, self.setup.methodologies[methodology], "a trial")
                card = card.model_copy(update={"parameters": parameters})
            self._ensembles[methodology] = Ensemble(self.tables, card, self._stack_width)
        return self._ensembles[methodology]

    def train(self, mine: Wanted, report: Callable[[int], None], others: Wanted = ()) -> None:
        """Fit and store each (fit, replica) that no other rank has, until asked to stop.

        Fit 0 is the run's own; the rest are closure fits. The `others` are those of other ranks.
        """
        self._finished, self._begun = 0, 0.0
        count = len(self.setup.methodologies) or 1
        for methodology in dict.fromkeys(replica % count for _, replica in mine):
            ours, theirs = (
                [w for w in some if w[1] % count == methodology] for some in (mine, others)
            )
            self._train_alike(self.ensemble(methodology), ours, theirs, report)

    def _train_alike(
        self, ensemble: Ensemble, mine: Wanted, others: Wanted, report: Callable[[int], None]
    ) -> None:
        """Train replicas that share their hyperparameters, saving checkpoints now and then."""
        run, origin = self._run, stamp(self._run.card, self.setup.inputs_digest)
        claimed = ClaimedReplicas(run, origin, ensemble.platform)
        saved_at, noted_at, most_epochs = monotonic(), -inf, ensemble.problem.settings.epochs

        def replica_input(fit: int, replica: int) -> ReplicaInput:
            work = f"replica {replica}" + (f" of closure fit {fit}" if fit else "")
            record_work(run.files, self._device, work)
            start, saved = _start(self.setup.starts, replica), claimed.saved(fit, replica)
            data = self._closure_data(fit) if fit else self.setup.data
            return ReplicaInput(
                fit * _IDS_PER_FIT + replica, data, self._reduced, fit, start, saved
            )

        def save_now_and_then(epoch: int) -> bool:
            nonlocal saved_at, noted_at
            pause = stop_requests.pending
            if pause or monotonic() - noted_at > _SECONDS_BETWEEN_NOTES:
                noted_at, unfinished = monotonic(), ensemble.unfinished()
                for running, progress in unfinished:
                    claimed.note(running.group, running.replica % _IDS_PER_FIT, progress)
                epochs = sum(progress.epoch for _, progress in unfinished)
                self._begun = epochs / most_epochs
                if pause or noted_at - saved_at > _SECONDS_BETWEEN_SAVES:
                    saved_at = noted_at
                    claimed.save()
            report(epoch)
            return pause

        inputs = (wanted and replica_input(*wanted) for wanted in claimed.in_turn(mine, others))
        with closing(claimed), stop_requests.saving_with(claimed.save):
            for fitted in ensemble.fit(inputs, save_now_and_then):
                replica, fit = self._replica(fitted, ensemble.width), fitted.input.group
                write_replica(run.files.of_fit(fit).replica(replica.id), origin, replica)
                claimed.finish(fit, replica.id)
                self._finished += 1
                self._begun = max(0, self._begun - replica.stop_epoch / most_epochs)

    def _replica(self, fitted: FittedReplica, width: int) -> Replica:
        outcome, sample, data = fitted.outcome, fitted.sample, fitted.input.data
        replica = Replica(
            fitted.input.replica % _IDS_PER_FIT,
            outcome.status,
            outcome.stop_epoch,
            width,
            self.setup.inputs_digest,
            outcome.weights.exponents,
            outcome.history,
        )
        if self._run.card.fitting.savepseudodata:
            replica = replace(replica, pseudodata=sample.target, training=sample.training)
        if fitted.prediction is None:
            return replica
        return replace(
            replica,
            best_epoch=outcome.best_epoch,
            chi2_per_point=data.chi2(fitted.prediction) / data.size,
            chi2_training=float(outcome.chi2[0]),
            chi2_validation=float(outcome.chi2[1]),
            weights=outcome.weights.layers,
            xf=fitted.xf,
            prediction=fitted.prediction,
        )


def _start(starts: Mapping[str, list], replica: int) -> Weights | None:
    """Return the loaded weights that a replica starts from, if the card loads any.

    If the loaded fit has too few replicas, they are used again in turn.
    """
    if not starts:
        return None
    *layers, exponents = starts.get(EVERY_REPLICA) or starts[str((replica - 1) % len(starts) + 1)]
    return Weights(tuple(layers), exponents)
