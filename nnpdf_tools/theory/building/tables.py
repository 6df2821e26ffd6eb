"""Make a theory's tables, each from its definition or from a grid."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import numpy as np

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.data.theory_card import TheoryCard
from nnpdf_tools.errors import InputError, StageError
from nnpdf_tools.evolution.exact import unsupported_evolution
from nnpdf_tools.evolution.nodes import NODES, interpolation
from nnpdf_tools.evolution.operators import (
    Operator,
    evolution_operator,
    fixed_flavour_operator,
)
from nnpdf_tools.pdf.bases import EVOLUTION, PARTONS, PARTONS_TO_EVOLUTION
from nnpdf_tools.theory.building.definitions import Definition, DisObservable, PdfObservable
from nnpdf_tools.theory.building.grids import evolve_grid
from nnpdf_tools.theory.fktable import FkTable

# Of a row's largest weight. Smaller ones would only widen the x range that a fit must evaluate.
_NEGLIGIBLE = 1e-10
_ORDERS = {"ZM-VFNS": (0, 1, 2), "FONLL-A": (0, 1), "FONLL-B": (0, 1), "FONLL-C": (2,)}

Row = Callable[[float, float, float], Float[Array, "component node"]]


def check_buildable(theory: TheoryCard) -> None:
    one_loop = 1 / theory.alphas + 23 / (6 * np.pi) * np.log(theory.MZ / theory.Qref)
    unsupported = {
        "a varied renormalisation scale": theory.XIR != 1,
        "damped FONLL (DAMP: 1)": theory.DAMP != 0,
        "approximate target-mass corrections (TMC: 2)": theory.TMC == 2,
        "masses that do not rise from mc to mt": not theory.mc < theory.mb < theory.mt,
        "Q0 above mb": theory.mb <= theory.Q0,
        "perturbative charm with Q0 above mc": not theory.IC and theory.mc < theory.Q0,
        "alphas above 0.13 at the Z mass": one_loop < 1 / 0.13,
        f"{theory.FNS} at {theory.order_name}": theory.PTO not in _ORDERS.get(theory.FNS, ()),
    }
    if needs := unsupported_evolution(theory) + [what for what, is_ in unsupported.items() if is_]:
        raise InputError(
            f"Tables cannot be built with {' and '.join(needs)}. Give --theory another id, such "
            "as 40008005, or a file that changes this."
        )


class TableMaker:
    """Computes each evolution operator when a table first needs it."""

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
        """Bins below Q0 stay empty, and a fit refuses them. `advance` is called after each bin."""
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
        return lambda x, q2, _: self._variable.pull_back(
            np.outer(partons, interpolation(np.array([x]))), q2**0.5
        )
