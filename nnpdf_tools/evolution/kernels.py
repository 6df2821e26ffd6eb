"""Splitting and matching functions on the lattice, measured from hoppet (arXiv:2510.09310).

hoppet gives only their convolutions with a PDF. With a PDF that is 1 at one of its nodes and 0 at
the others, those are the weights.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from math import isclose, pi

import hoppet
import numpy as np

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.console import silenced
from nnpdf_tools.evolution.flavours import components, heavy
from nnpdf_tools.evolution.lattice import REACHES, SPACINGS, STEPS, ZERO, Convolution
from nnpdf_tools.pdf.bases import PARTONS

# What eko 0.15 has at N3LO, and so NNPDF's tables. hoppet's defaults are newer.
N3LO_SPLITTING = "n3lo_splitting_approximation_up_to_2410"
N3LO_MATCHING = "n3lo_nfthreshold_libOME_2510"

# The kernel that each number of a card's `n3lo_ad_variation` varies.
_VARIED = [("g", "g"), ("g", "sng"), ("sng", "g")] + [(s, s) for s in ("sng", "plus", "minus", "v")]
_QCD_PARTONS = 13  # hoppet's order is that of PARTONS, without the photon
_PROBES = [PARTONS.index(2), PARTONS.index(21)]
_INTERPOLATION_ORDER = -6  # negative, so that the weights are the same at every x
_Q = 10.0  # GeV. Kernels have no scale, so hoppet's table has only a narrow range around this.
# The relative step across a threshold. hoppet treats a Q that is 1e-10 below one as above it.
_NUDGE = 2e-8

Pdf = Callable[[float, float], list[float]]


@dataclass(frozen=True)
class Kernels:
    """The coefficients of the powers of a = alpha_s / 4 pi, between the sectors of `flavours`.

    df / d ln mu^2 = sum of a^(n + 1) splitting[nf][n] f
    f(nf + 1) = f + sum of a^n matching[nf][n] f,   at mu = m, for light partons, from n = 2
    """

    splitting: dict[int, list[Convolution]]
    matching: dict[int, list[Convolution]]


def kernels_origin() -> list[str]:
    """Return all that the kernels depend on."""
    return [hoppet.__version__, N3LO_SPLITTING, N3LO_MATCHING]


def load_kernels(order: int, variation: Sequence[int]) -> Kernels:
    """Return the kernels up to an order. At N3LO each has an approximation: 1, 2, or their mean."""
    central = _measure(order, 0, N3LO_SPLITTING, N3LO_MATCHING)
    if order < 3:
        return central
    varied = [_measure(order, number, N3LO_SPLITTING, N3LO_MATCHING) for number in variation]
    splitting = {}
    for nf, lower in central.splitting.items():
        chosen = zip(_VARIED, varied, strict=True)
        last = Convolution({key: own.splitting[nf][3].entries[key] for key, own in chosen})
        splitting[nf] = [*lower[:3], last]
    return Kernels(splitting, central.matching)


@cache
def _measure(order: int, variation: int, splitting: str, matching: str) -> Kernels:
    with silenced():
        hoppet.SetSplittingN3LO(variation)
        hoppet.SetApproximateDGLAPN3LO(getattr(hoppet, splitting))
        hoppet.SetN3LOnfthresholds(getattr(hoppet, matching))
        hoppet.StartExtended(
            REACHES[-1], SPACINGS[-1], _Q * (1 - 1e-3), _Q * (1 + 1e-3), 1.0, order + 1,
            _INTERPOLATION_ORDER, hoppet.factscheme_MSbar,
        )  # fmt: skip
        return Kernels(_splitting(order), {nf: _matching(order, nf) for nf in (3, 4, 5)})


def _splitting(order: int) -> dict[int, list[Convolution]]:
    kernels = [(nf, n) for nf in (3, 4, 5, 6) for n in range(order + 1)]

    def convolve(pdf: Pdf, x: list[float]) -> Float[Array, "kernel x qcd_parton"]:
        hoppet.Assign(pdf)
        return np.array([[hoppet.EvalSplit(at, _Q, n + 1, nf) for at in x] for nf, n in kernels])

    hoppet.SetFFN(3)
    found: dict[int, list[Convolution]] = {}
    for (nf, n), response in zip(kernels, _responses(convolve), strict=True):
        found.setdefault(nf, []).append(2 ** (n + 1) * _in_sectors(response, nf))
    return found


def _matching(order: int, nf: int) -> list[Convolution]:
    alpha_s, below, above = 0.5, _Q * (1 - _NUDGE), _Q * (1 + _NUDGE)

    def jump(loops: int, pdf: Pdf, x: list[float]) -> Float[Array, "1 x qcd_parton"]:
        hoppet.Evolve(alpha_s, above, loops, 1.0, pdf, below)
        return np.array([[hoppet.Eval(at, above) for at in x]]) - [pdf(at, below) for at in x]

    hoppet.SetPoleMassVFN(*(_Q * 3.0 ** (quark - nf - 1) for quark in (4, 5, 6)))
    found, so_far = [ZERO, ZERO][: order + 1], 0.0
    for n in range(2, order + 1):
        (total,) = _responses(partial(jump, n + 1))
        found.append(
            _in_sectors((total - so_far) / (alpha_s / (4 * pi)) ** n, nf, is_matching=True)
        )
        so_far = total
    return found


def _responses(
    convolve: Callable[[Pdf, list[float]], Float[Array, "kernel x qcd_parton"]],
) -> Float[Array, "kernel probe level step qcd_parton"]:
    """Return the weights with which each kernel turns a u quark, and a gluon, into each parton.

    hoppet answers from the finest level that reaches a point. So the first weights of a level come
    from a spike just beyond the finer one, and the later weights from a spike at its first node.
    """
    finer = np.rint(np.append(0, REACHES[:-1]) / SPACINGS).astype(int)
    found = {}
    for probe, parton in enumerate(_PROBES):
        for level, (spacing, steps, first) in enumerate(zip(SPACINGS, STEPS, finer, strict=True)):
            x = np.exp(-spacing * np.arange(steps + 1)).tolist()
            parts = [convolve(_spike(parton, x[1]), x[first + 1 :])]
            if first:
                parts.insert(0, convolve(_spike(parton, x[first + 1]), x[first + 1 :][:first]))
            padding = [(0, 0), (0, STEPS[-1] - steps), (0, 0)]
            found[probe, level] = np.pad(np.concatenate(parts, axis=1), padding)
    stacked = np.stack(list(found.values()), axis=1)
    return stacked.reshape(len(stacked), len(_PROBES), len(STEPS), *stacked.shape[2:])


def _spike(parton: int, node: float) -> Pdf:
    one, zero = np.eye(_QCD_PARTONS)[parton].tolist(), [0.0] * _QCD_PARTONS
    return lambda x, _: one if isclose(x, node) else zero


def _in_sectors(
    response: Float[Array, "probe level step qcd_parton"], nf: int, *, is_matching: bool = False
) -> Convolution:
    """Sort out what a u quark and a gluon turn into. The quark has 1 of every light component."""
    of = {name: response @ weights[:_QCD_PARTONS] for name, weights in components(nf).items()}
    rows = ["sng", "g", *(heavy(nf + 1)[:1] if is_matching else ())]
    singlet = {(row, column): of[row][n] for row in rows for n, column in enumerate(("sng", "g"))}
    others = {"v": of["v"][0], "plus": of["t3"][0], "minus": of["v3"][0]}
    return Convolution(singlet | {(name, name): weights for name, weights in others.items()})
