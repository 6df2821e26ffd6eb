"""Make a theory's tables, each from its definition or from a grid."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import numpy as np

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.data.observables import DisObservable, PdfObservable
from nnpdf_tools.data.theory_card import TheoryCard
from nnpdf_tools.errors import StageError
from nnpdf_tools.evolution.nodes import NODES, interpolation
from nnpdf_tools.evolution.operators import (
    Operator,
    evolution_operator,
    fixed_flavour_operator,
)
from nnpdf_tools.pdf.bases import EVOLUTION, PARTONS, PARTONS_TO_EVOLUTION
from nnpdf_tools.theory.building.definitions import Definition
from nnpdf_tools.theory.building.grids import evolve_grid
from nnpdf_tools.theory.fktable import FkTable

# Weights below this fraction of a row's largest would only widen the x range that a fit evaluates.
_NEGLIGIBLE = 1e-10

Row = Callable[[float, float, float], Float[Array, "component node"]]


class TableMaker:
    """Makes the FK tables of one theory. Each evolution operator is computed on first use."""

    def __init__(self, theory: TheoryCard) -> None:
        self._theory = theory

    @cached_property
    def _variable(self) -> Operator:
        return evolution_operator(self._theory)

    @cached_property
    def _fixed(self) -> dict[int, Operator]:
        schemes = (3, 4)[: self._theory.MaxNfPdf - 2] if self._theory.FNS != "ZM-VFNS" else ()
        return {nf: fixed_flavour_operator(self._theory, self._variable, nf) for nf in schemes}

    def make(self, source: Definition | Path, advance: Callable[[], None]) -> FkTable:
        """Compute an FK table from its definition, or from the PineAPPL grid at a path.

        Bins below Q0 stay empty, and a fit refuses them. `advance` is called after each bin of a
        definition, or once for a grid.
        """
        if isinstance(source, Path):
            table = evolve_grid(source, self._theory, self._variable)
            advance()
            return table
        observable, components = source.observable, self._variable.components
        row = (
            self._pdf(observable)
            if isinstance(observable, PdfObservable)
            else self._dis(observable)
        )
        weights = np.zeros((len(source.points), len(components), len(NODES)))
        for target, (x, q2, y) in zip(weights, source.points.tolist(), strict=True):
            if q2 > self._theory.Q0**2 * (1 - 1e-9):
                target[:] = row(x, q2, y)
                if not np.isfinite(target).all():
                    raise StageError(f"{observable} is not finite at x = {x:g}, Q^2 = {q2:g}.")
                target[np.abs(target) < _NEGLIGIBLE * np.abs(target).max()] = 0
            advance()
        return FkTable(
            NODES, tuple((EVOLUTION.index(component),) for component in components), weights
        )

    def _dis(self, observable: DisObservable) -> Row:
        from nnpdf_tools.theory.building.dis import DisPrediction  # grids need no yadism

        return DisPrediction(self._theory, observable, self._variable, self._fixed).weights

    def _pdf(self, observable: PdfObservable) -> Row:
        if isinstance(observable.pdf, str):
            partons = PARTONS_TO_EVOLUTION[EVOLUTION.index(observable.pdf)]
        else:
            partons = np.eye(len(PARTONS))[PARTONS.index(observable.pdf)]
        return lambda x, q2, _: self._variable.weights_at_q0(
            np.outer(partons, interpolation(np.array([x]))), q2**0.5
        )
