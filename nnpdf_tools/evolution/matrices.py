"""hoppet's evolution as matrices, which pay for themselves after a few hundred PDFs.

Evolution is linear, and treats the n light quarks alike. With q+- = q +- qbar, and their sums Sigma
and V over the light quarks:

    q+ - Sigma / n  and  q- - V / n     evolve alone, each in the same way for every light quark
    Sigma and g                         give Sigma / n, g, and the heavy quarks' q+
    V                                   gives V / n, and the heavy quarks' q-

So two evolutions of each B-spline of the x grid give all the matrices.
"""

from collections.abc import Sequence
from itertools import dropwhile

import numpy as np

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.evolution.exact import Evolution
from nnpdf_tools.mpi import world
from nnpdf_tools.pdf.bases import ANTIQUARKS, PARTONS, QUARKS
from nnpdf_tools.pdf.grids import X_GRID, b_splines, to_b_splines

BATCH = 48  # every product has this many PDFs, so that none is rounded as its neighbours decide
_GLUON = PARTONS.index(21)
_X_AT_ONCE = 14  # a block of x needs no spline that lies below it, which halves the work


class EvolutionMatrices:
    """Evolves PDFs as `Evolution` does, to the rounding of double precision.

    All the ranks must create it together, since they share out the splines.
    """

    def __init__(self, exact: Evolution) -> None:
        self.grid, ranks = exact.grid, world()
        self._light, self._all = int(self.grid.nf[0]), int(self.grid.nf[-1])
        splines = ranks.share(list(range(len(X_GRID))))
        found = ranks.gather([(n, self._responses(exact, n)) for n in splines])
        self._blocks = ranks.once(lambda: _in_blocks(dict(found)))

    def _responses(self, exact: Evolution, spline: int) -> dict[str, Float[Array, "kind x q"]]:
        """Return what one spline evolves into, for each of the things that it may stand for."""
        light, heavy = slice(self._light), slice(self._light, self._all)

        def evolved(parton: int) -> tuple[Array, Array, Array]:
            unit = np.eye(len(PARTONS))[parton]
            xf = exact.response(lambda x: np.outer(b_splines(x)[:, spline], unit))
            return _split(np.moveaxis(xf, 2, 0))

        (plus, minus, g), (plus_of_g, _, g_of_g) = evolved(QUARKS[0]), evolved(_GLUON)
        return {
            "sigma": np.stack([g, plus[light].mean(axis=0), *plus[heavy]]),
            "gluon": np.stack([g_of_g, plus_of_g[light].mean(axis=0), *plus_of_g[heavy]]),
            "valence": np.stack([minus[light].mean(axis=0), *minus[heavy]]),
            "plus": plus[:1] - plus[1:2],
            "minus": minus[:1] - minus[1:2],
        }

    def evolve_all(
        self, initial: Sequence[Float[Array, "grid parton"]]
    ) -> Float[Array, "pdf x q parton"]:
        """Evolve up to BATCH PDFs from Q0, where they must have no heavy quark."""
        at_q0, light = np.zeros((BATCH, len(X_GRID), len(PARTONS))), self._light
        at_q0[: len(initial)] = initial
        plus, minus, gluon = _split(np.moveaxis(to_b_splines() @ at_q0, 2, 0))
        sigma, valence = plus[:light].sum(axis=0), minus[:light].sum(axis=0)
        sources = {
            "sigma": sigma,
            "gluon": gluon,
            "valence": valence,
            "plus": np.concatenate(plus[:light] - sigma / light),
            "minus": np.concatenate(minus[:light] - valence / light),
        }
        xf = np.empty((BATCH, len(X_GRID), len(self.grid.q), len(PARTONS)), np.float32)
        for number, block in enumerate(self._blocks):
            xf[:, number * _X_AT_ONCE :][:, :_X_AT_ONCE] = self._evolved(block, sources)
        xf[:, :-1, 0] = np.where(self.grid.active[0], at_q0[:, :-1], 0)
        return xf[: len(initial)]

    def _evolved(
        self, block: dict[str, Float[Array, "kind spline x_q"]], sources: dict[str, Array]
    ) -> Float[Array, "pdf x q parton"]:
        """Evolve to one block of x."""
        shape = BATCH, _X_AT_ONCE, len(self.grid.q)
        made = {
            name: (sources[name][:, -matrix.shape[1] :] @ matrix).reshape(-1, *shape)
            for name, matrix in block.items()
        }
        singlet, valence = made["sigma"] + made["gluon"], made["valence"]
        plus = [*(made["plus"] + singlet[1]), *singlet[2:]]
        minus = [*(made["minus"] + valence[0]), *valence[1:]]
        xf = np.zeros((len(PARTONS), *shape), np.float32)
        xf[_GLUON] = singlet[0]
        for quark, antiquark, p, m in zip(QUARKS, ANTIQUARKS, plus, minus, strict=False):
            xf[quark], xf[antiquark] = (p + m) / 2, (p - m) / 2
        return np.moveaxis(xf, 0, -1)


def _split(xf: Float[Array, "parton ..."]) -> tuple[Array, Array, Array]:
    """Return each quark's q+, each one's q-, and the gluon."""
    return xf[QUARKS] + xf[ANTIQUARKS], xf[QUARKS] - xf[ANTIQUARKS], xf[_GLUON]


def _in_blocks(
    responses: dict[int, dict[str, Float[Array, "kind x q"]]],
) -> list[dict[str, Float[Array, "kind spline x_q"]]]:
    """Return the matrices of each block of x, from the first spline that reaches it to the last."""
    blocks = []
    for start in range(0, len(X_GRID), _X_AT_ONCE):
        block = {}
        for name, (kinds, _, scales) in ((k, v.shape) for k, v in responses[0].items()):
            parts = [responses[n][name][:, start:][:, :_X_AT_ONCE] for n in sorted(responses)]
            parts = list(dropwhile(lambda part: not part.size, parts))
            matrix = np.zeros((kinds, len(parts), _X_AT_ONCE, scales))
            for number, part in enumerate(parts):
                matrix[:, number, : part.shape[1]] = part
            block[name] = matrix.reshape(kinds, len(parts), -1)
        blocks.append(block)
    return blocks
