"""Find T0 with no outside PDF set, by fitting the central data until it stops moving."""

from collections.abc import Callable

import numpy as np

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.card.data import IntegrabilitySets, PositivitySets
from nnpdf_tools.card.fitting import Fitting
from nnpdf_tools.card.parameters import Parameters
from nnpdf_tools.card.schema import Card
from nnpdf_tools.data.fitted import Data
from nnpdf_tools.errors import StageError
from nnpdf_tools.pdf.fit_basis import Basis
from nnpdf_tools.replicas.tables import TrainingTables
from nnpdf_tools.training.ensemble import Ensemble, ReplicaInput
from nnpdf_tools.training.model import Weights

_REPLICAS = 4
_ROUNDS = 30
_UNDAMPED_ROUNDS = 4
_TOLERANCE = 5e-3  # root mean square of the relative change in the points' errors
_SETTINGS = {
    "epochs": 1499,
    "optimizer": {"optimizer_name": "Nadam", "learning_rate": 5e-3, "clipnorm": 1e-5},
    "stopping_patience": 0.5,
    "threshold_chi2": 1e30,
}
_SMALL_X = {"sng": 1.1, "g": 1.0, "v3": 0.3, "t3": 0.3, "t15": 1.1}
_LARGE_X = {"g": 4.0}


class T0Finder:
    """Finds T0 by repeated quick fits.

    Their settings and seeds are fixed, so T0 depends only on the data, theory and precision.
    """

    def __init__(self, tables: TrainingTables, card: Card) -> None:
        self._tables = tables
        self._ensemble = Ensemble(tables, _quick_card(card), _REPLICAS)

    def find(
        self, covariance: Callable[[Float[Array, "point"] | None], Data]
    ) -> tuple[Float[Array, "point"], Float[Array, "grid parton"]]:
        """Fit in rounds, each with the covariance from the last T0, until the errors settle.

        `covariance` returns the data to fit for a given T0, or with their published errors for
        None. Each round starts from the weights of the last. T0 also covers held-out points.
        Return it, and the mean PDF of the last round.
        """
        data = covariance(None)
        starts: dict[int, Weights] = {}
        t0 = np.nan_to_num(data.central)
        for round_ in range(_ROUNDS):
            reduced = self._tables.reduced(data, t0)
            inputs = [ReplicaInput(r, data, reduced, start=starts.get(r)) for r in range(_REPLICAS)]
            fits = sorted(self._ensemble.fit(inputs), key=lambda fit: fit.input.replica)
            starts = {f.input.replica: f.outcome.weights for f in fits if f.prediction is not None}
            if not starts:
                break
            # A median, since now and then a replica stalls.
            new = np.median([f.prediction for f in fits if f.prediction is not None], axis=0)
            # Once the bias is gone, poorly measured points only fluctuate, so average the rounds.
            t0 = t0 + (new - t0) / max(1, round_ + 2 - _UNDAMPED_ROUNDS)
            before, data = data, covariance(t0)
            if round_ and np.sqrt(np.mean((_errors(data) / _errors(before) - 1) ** 2)) < _TOLERANCE:
                return t0, np.mean([fit.xf for fit in fits if fit.xf is not None], axis=0)
        raise StageError("The fits for `auto` do not settle. Name a PDF set in its place.")


def _errors(data: Data) -> Float[Array, "included"]:
    return np.concatenate([block.sigma for block in data.blocks])


def _quick_card(card: Card) -> Card:
    fitbasis, components = card.fitting.evolution_basis, Basis.of(card.fitting).components
    basis = [
        {
            "fl": name,
            "smallx": [_SMALL_X.get(name, 0.65)] * 2,
            "largex": [_LARGE_X.get(name, 2.5)] * 2,
            "trainable": False,
        }
        for name in components
    ]
    return card.model_copy(
        update={
            "parameters": Parameters.model_validate(
                _SETTINGS | {"nodes_per_layer": (25, 20, len(components))}
            ),
            "fitting": Fitting.model_validate({"fitbasis": fitbasis, "basis": basis}),
            "positivity": PositivitySets(),
            "integrability": IntegrabilitySets(),
            "genrep": False,
            "exact_hadronic": False,
            "trvlseed": 0,
            "nnseed": 0,
            "diagonal_basis": True,
            "diagonal_frac": 0.9,
            "threshold": 0.0,
            "same_trvl_per_replica": False,
        }
    )
