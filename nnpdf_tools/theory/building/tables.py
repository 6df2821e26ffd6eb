"""Make a table from its definition or from a grid, for a theory and its scale variations."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.data.observables import DisObservable, PdfObservable
from nnpdf_tools.data.theory_card import TheoryCard
from nnpdf_tools.errors import StageError
from nnpdf_tools.evolution.coupling import lowest_scale
from nnpdf_tools.evolution.dglap import basis_at_q0
from nnpdf_tools.evolution.nodes import NODES, interpolation
from nnpdf_tools.evolution.operators import Operator, evolution_operator
from nnpdf_tools.pdf.bases import EVOLUTION, PARTONS, PARTONS_TO_EVOLUTION
from nnpdf_tools.theory.building.definitions import Definition
from nnpdf_tools.theory.building.grids import evolve_grid
from nnpdf_tools.theory.fktable import FkTable

# Weights below this fraction of a row's largest would only widen the x range that a fit evaluates.
_NEGLIGIBLE = 1e-10

# For a point (x, Q^2, y), its row in each of some theories.
Rows = Callable[[Sequence[TheoryCard], float, float, float], list[Float[Array, "component node"]]]


class TableMaker:
    """Makes FK tables. Each evolution operator is computed on first use."""

    def __init__(self) -> None:
        self._operators = cache(evolution_operator)

    def make(
        self,
        source: Definition | Path,
        theories: Sequence[TheoryCard],
        advance: Callable[[], None] = lambda: None,
    ) -> list[FkTable]:
        """Compute a table from its definition, or from the PineAPPL grid at a path.

        The theories may differ only in XIF and XIR, and share the coefficient functions. Bins below
        a theory's lowest scale stay empty, and a fit refuses them. `advance` is called after each
        bin of a definition, or once for a grid.
        """
        if isinstance(source, Path):
            tables = [evolve_grid(source, theory, self._operator(theory)) for theory in theories]
            advance()
            return tables
        observable, components = source.observable, basis_at_q0(theories[0]).components
        rows = (
            self._pdf(observable)
            if isinstance(observable, PdfObservable)
            else self._dis(theories[0], observable)
        )
        weights = np.zeros((len(theories), len(source.points), len(components), len(NODES)))
        lowest = np.array([lowest_scale(theory) for theory in theories])
        for number, (x, q2, y) in enumerate(source.points.tolist()):
            if len(filled := np.flatnonzero(q2 > lowest**2 * (1 - 1e-9))):
                weights[filled, number] = rows([theories[int(n)] for n in filled], x, q2, y)
                if not np.isfinite(weights[:, number]).all():
                    raise StageError(f"{observable} is not finite at x = {x:g}, Q^2 = {q2:g}.")
            advance()
        weights[np.abs(weights) < _NEGLIGIBLE * np.abs(weights).max(axis=(2, 3), keepdims=True)] = 0
        channels = tuple((EVOLUTION.index(component),) for component in components)
        return [FkTable(NODES, channels, own) for own in weights]

    def _operator(self, theory: TheoryCard, most_flavours: int = 6) -> Operator:
        """Return a theory's operator, which those that differ only in XIR share."""
        return self._operators(theory.model_copy(update={"ID": "", "XIR": 1.0}), most_flavours)

    def _dis(self, theory: TheoryCard, observable: DisObservable) -> Rows:
        from nnpdf_tools.theory.building.dis import DisPrediction  # grids need no yadism

        return DisPrediction(theory, observable, self._operator).rows

    def _pdf(self, observable: PdfObservable) -> Rows:
        if isinstance(observable.pdf, str):
            partons = PARTONS_TO_EVOLUTION[EVOLUTION.index(observable.pdf)]
        else:
            partons = np.eye(len(PARTONS))[PARTONS.index(observable.pdf)]
        return lambda theories, x, q2, _: [
            self._operator(theory).weights_at_q0(
                np.outer(partons, interpolation(np.array([x]))), q2**0.5
            )
            for theory in theories
        ]
