"""DIS coefficient functions and couplings from yadism (arXiv:2401.15187), on our nodes.

yadism's own driver integrates each node's polynomial adaptively, which takes thirty times as
long as the one quadrature here.
"""

from collections.abc import Callable
from functools import lru_cache
from importlib import import_module
from typing import Any

import numpy as np

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.data.observables import DisObservable
from nnpdf_tools.data.theory_card import TheoryCard
from nnpdf_tools.evolution.nodes import NODES, Distribution, Quadrature, interpolation
from nnpdf_tools.evolution.numba_mode import without_numba
from nnpdf_tools.pdf.bases import PARTONS

without_numba()

# ruff: noqa: E402 (numba reads that setting when yadism is imported)
import LeProHQ
from yadism import Runner
from yadism.coefficient_functions import Combiner
from yadism.esf.esf import EvaluatedStructureFunction
from yadism.observable_name import ObservableName

MASSLESS, MASSIVE, MASSLESS_LIMIT = "ZM-VFNS", "FONLL-FFNS", "FONLL-FFN0"

_quadrature = lru_cache(64)(Quadrature)


class Coefficients:
    """The coefficient functions of a proton's structure functions, in one flavour scheme.

    With fixed flavours, only the terms that depend on the mass of quark nf + 1 are included.
    """

    def __init__(
        self, theory: TheoryCard, observable: DisObservable, scheme: str, order: int, nf: int = 3
    ) -> None:
        self._flavour, self._scheme, self._order, self._nf = observable.flavour, scheme, order, nf
        self._is_neutral = observable.current != "CC"
        self._absent = {4, 5, 6} - set(range(nf + 1)) - ({4} if theory.IC else set())
        self._configs = Runner(*yadism_cards(theory, observable, scheme, order, nf)).configs

    def weights(self, kind: str, x: float, q2: float) -> Float[Array, "order parton node"]:
        """Return the weights of x f(Q) in F2, FL or x F3, for each power of alpha_s / 4 pi."""
        name = ObservableName(f"{kind}_{self._flavour}")
        point = EvaluatedStructureFunction({"x": x, "Q2": q2}, name, self._configs)
        weights, light_quarks = np.zeros((3, len(PARTONS), len(NODES))), np.zeros(len(PARTONS))
        for kernel in Combiner(point).collect_elems():
            couplings = [kernel.partons.get(parton, 0.0) for parton in PARTONS]
            is_light = ".light." in type(kernel.coeff).__module__
            if self._scheme == MASSLESS or (not is_light and self._is_needed(kernel)):
                for order in filter(kernel.has_order, range(self._order + 1)):
                    weights[order] += np.outer(couplings, _convolved(kernel.coeff, order))
            elif is_light and kernel.channel == "non-singlet":
                light_quarks += couplings
        if self._order == 2 and light_quarks.any():
            loop = _massive_loop if self._scheme == MASSIVE else _limit_of_loop
            m2 = self._configs.m2hq[self._nf - 3]
            weights[2] += np.outer(light_quarks, loop(kind, point, self._nf, m2))
        return weights

    def _is_needed(self, kernel: Any) -> bool:
        is_loop = self._is_neutral and kernel.channel == "non-singlet"
        return not is_loop and not {abs(parton) for parton in kernel.partons} <= self._absent


def _convolved(channel: Any, order: int, *, local: bool = True) -> Float[Array, "node"]:
    x, z_max = channel.convolution_point(), 1.0
    if hasattr(channel, "is_below_pair_threshold"):
        z_max = channel.ESF.Q2 / (channel.ESF.Q2 + 4 * channel.m2hq)
    if x >= z_max or (parts := channel[order]()) is None:
        return np.zeros(len(NODES))

    def bound(name: str) -> Callable[[float], float] | None:
        function = getattr(parts, name)
        return function and (lambda z: function(z, parts.args[name]))

    return _quadrature(x, z_max)(
        Distribution(bound("reg"), bound("sing"), bound("loc") if local else None)
    )


# A heavy-quark loop on a light-quark line is put together here, from yadism's parts. yadism 0.13
# has none for charged currents, and its massive FL and F3 do not tend to its massless limits.
# Either gap would leave jumps of a percent at large x.


def _massive_loop(kind: str, point: Any, nf: int, m2: float) -> Float[Array, "node"]:
    """Return the weights of a heavy-quark loop on a light-quark line, with its full mass.

    The virtual part is the same for F2 and F3, and is fixed by the Adler sum rule.
    """
    real = _convolved(_yadism_module("heavy", kind).NonSinglet(point, nf, m2hq=m2), 2, local=False)
    virtual = -LeProHQ.Adler("F2", "VV", point.Q2 / m2) * (kind != "FL")
    return np.asarray(real + virtual * interpolation(np.array([point.x]))[0])


def _limit_of_loop(kind: str, point: Any, nf: int, m2: float) -> Float[Array, "node"]:
    """Return the massless limit of the heavy-quark loop (hep-ph/9601302):

        A_qq + C2(nf + 1) - C2(nf) + 2/3 ln(Q^2 / m^2) C1

    The matching function A_qq, which FL lacks, is taken from yadism's limit for F2.
    """

    def without_matching(kind: str) -> Float[Array, "node"]:
        more, fewer = (_yadism_module("light", kind).NonSinglet(point, n) for n in (nf + 1, nf))
        running = 2 / 3 * np.log(point.Q2 / m2) * _convolved(fewer, 1)
        return np.asarray(_convolved(more, 2) - _convolved(fewer, 2) + running)

    if kind == "FL":
        return without_matching(kind)
    parts = (
        getattr(_yadism_module("asy", "F2"), f"Asy{log}NonSinglet") for log in ("LL", "NLL", "NNLL")
    )
    of_f2 = np.sum([_convolved(part(point, nf, m2hq=m2), 2) for part in parts], axis=0)
    return np.asarray(
        of_f2 if kind == "F2" else of_f2 - without_matching("F2") + without_matching(kind)
    )


def _yadism_module(family: str, kind: str) -> Any:
    return import_module(f"yadism.coefficient_functions.{family}.{kind.lower()}_nc")


def yadism_cards(
    theory: TheoryCard, observable: DisObservable, scheme: str, order: int, nf: int
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return yadism's theory card and observables card, for a proton with no mass."""
    parameters = theory.parameters | theory.absent_thresholds
    parameters |= {"FNS": scheme, "NfFF": nf, "PTODIS": order, "TMC": 0, "CKM": list(theory.CKM)}
    parameters |= {"nf0": theory.active_flavours(theory.Q0), "n3lo_cf_variation": 0}
    parameters |= {"RenScaleVar": False, "FactScaleVar": False}
    return parameters, {
        "prDIS": observable.current,
        "ProjectileDIS": observable.projectile,
        "TargetDIS": "proton",
        "NCPositivityCharge": observable.only_charge_of,
        "PolarizationDIS": 0.0,
        "PropagatorCorrection": 0.0,
        "interpolation_xgrid": [NODES[-1], 1.0],  # not used
        "interpolation_is_log": True,
        "interpolation_polynomial_degree": 1,
        "observables": {},
    }
