"""Exact DGLAP evolution, by hoppet (arXiv:0804.3755)."""

from collections.abc import Callable
from itertools import chain, repeat

import hoppet
import numpy as np

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.console import silenced
from nnpdf_tools.data.theory_card import TheoryCard
from nnpdf_tools.data.theory_support import check_theory
from nnpdf_tools.evolution.grid import EvolutionGrid
from nnpdf_tools.pdf.bases import PARTONS
from nnpdf_tools.pdf.grids import Q_MAX, X_GRID, X_MIN, q_grids

_DY = 0.1  # the spacing of hoppet's coarsest grid in ln(1/x)
_INTERPOLATION_ORDER = -6
_QCD_PARTONS = 13  # hoppet's order is that of PARTONS, without the photon
_NEVER = (1e12, 2e12, 3e12)  # GeV: the thresholds of quarks that are never active
# The relative step to one side of a threshold, where PDFs and alpha_s jump. It cannot be much
# smaller: hoppet treats a Q that is 1e-10 below a threshold as above it.
_NUDGE = 2e-8

InitialPdf = Callable[[Float[Array, "x"]], Float[Array, "x parton"]]


class Evolution:
    """Evolves PDFs from Q0. hoppet has one global state, so use only the newest instance."""

    def __init__(self, theory: TheoryCard) -> None:
        check_theory(theory, "evolve exactly")
        loops, masses = theory.PTO + 1, [*theory.thresholds, *_NEVER[len(theory.thresholds) :]]
        with silenced():
            hoppet.SetPoleMassVFN(*masses)
            hoppet.StartExtended(
                0.5 - np.log(X_MIN), _DY, theory.Q0, Q_MAX, _DY / 4, loops,
                _INTERPOLATION_ORDER, hoppet.factscheme_MSbar,
            )  # fmt: skip
            hoppet.PreEvolve(theory.alphas, theory.Qref, loops, 1.0, theory.Q0)
        grids = q_grids(theory.Q0, theory.thresholds)
        self._q_inside = np.concatenate(
            [np.clip(q, q[0] * (1 + _NUDGE), q[-1] * (1 - _NUDGE)) for q in grids]
        ).tolist()
        self.grid = EvolutionGrid(
            x=X_GRID,
            q=np.concatenate(grids),
            nf=np.array([theory.active_flavours(q) for q in self._q_inside]),
            alpha_s=np.array([hoppet.AlphaS(q) for q in self._q_inside]),
            alpha_s_mz=hoppet.AlphaS(theory.MZ),
        )
        # hoppet asks for the PDF one node at a time. Learn the nodes, to evaluate them at once.
        self._nodes: list[float] = []
        with silenced():
            hoppet.CachedEvolve(self._note_node)

    def _note_node(self, x: float, _q: float) -> list[float]:
        self._nodes.append(x)
        return [0.0] * _QCD_PARTONS

    def evolve(
        self, initial: InitialPdf, x: Float[Array, "x"] = X_GRID
    ) -> Float[Array, "x q parton"]:
        """Evolve a PDF from Q0, and return x f at these x and at the Q nodes of `grid`."""
        self._start(initial)
        xf, inside = np.zeros((len(x), len(self._q_inside), len(PARTONS))), x < 1
        xf[inside, :, :_QCD_PARTONS] = [self._at(node) for node in x[inside].tolist()]
        xf[inside, 0] = initial(x[inside])
        return np.where(self.grid.active, xf, 0.0)

    def response(self, initial: InitialPdf) -> Float[Array, "x q parton"]:
        """Evolve a PDF that is zero above some x, and return it on X_GRID as far as it reaches."""
        self._start(initial)
        top, rows = np.flatnonzero(initial(X_GRID).any(axis=1))[-1], []
        for number, node in enumerate(X_GRID[:-1].tolist()):
            rows.append(self._at(node))
            if number > top and not rows[-1].any():
                break
        xf = np.zeros((len(rows), len(self._q_inside), len(PARTONS)))
        xf[..., :_QCD_PARTONS] = rows
        return np.where(self.grid.active, xf, 0.0)

    def _start(self, initial: InitialPdf) -> None:
        # hoppet's grid ends a little below X_MIN. Evolution only moves partons to smaller x,
        # so those nodes matter only to its interpolation.
        values = dict(
            zip(self._nodes, initial(np.array(self._nodes))[:, :_QCD_PARTONS].tolist(), strict=True)
        )
        hoppet.CachedEvolve(lambda node, _: values[node])

    def _at(self, x: float) -> Float[Array, "q qcd_parton"]:
        values = chain.from_iterable(map(hoppet.Eval, repeat(x), self._q_inside))
        return np.fromiter(values, float, len(self._q_inside) * _QCD_PARTONS).reshape(
            -1, _QCD_PARTONS
        )
