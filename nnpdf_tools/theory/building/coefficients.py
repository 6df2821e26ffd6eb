"""DIS coefficient functions and couplings from yadism (arXiv:2401.15187), on our nodes.

yadism's own driver integrates each node's polynomial adaptively, which takes thirty times as
long as the one quadrature here.
"""

import os
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import Any

import numpy as np

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.data.theory_card import TheoryCard
from nnpdf_tools.pdf.bases import PARTONS
from nnpdf_tools.theory.building.definitions import DisObservable
from nnpdf_tools.theory.building.nodes import NODES, Distribution, Quadrature

os.environ["YADISM_SILENT_MODE"] = "1"
os.environ["NUMBA_DISABLE_JIT"] = "1"  # compiling takes minutes, more than it would save

from yadism import Runner
from yadism.coefficient_functions import Combiner
from yadism.esf.esf import EvaluatedStructureFunction
from yadism.esf.exs import xs_coeffs_unpolarized
from yadism.observable_name import ObservableName

MASSLESS, MASSIVE, MASSLESS_LIMIT = "ZM-VFNS", "FONLL-FFNS", "FONLL-FFN0"

_quadrature = lru_cache(64)(Quadrature)


class Coefficients:
    """The structure functions of a proton in one scheme.

    With fixed flavours, only the terms that depend on the mass of quark nf + 1 are included.
    """

    def __init__(
        self, theory: TheoryCard, observable: DisObservable, scheme: str, order: int, nf: int = 3
    ) -> None:
        self._flavour, self._scheme, self._order = observable.flavour, scheme, order
        self._is_neutral = observable.current != "CC"
        self._absent = {4, 5, 6} - set(range(nf + 1)) - ({4} if theory.IC else set())
        self._configs = Runner(*yadism_cards(theory, observable, scheme, order, nf)).configs

    def weights(self, kind: str, x: float, q2: float) -> Float[Array, "order parton node"]:
        """Return the weights of x f(Q) in F2, FL or x F3, for each power of alpha_s / 4 pi."""
        name = ObservableName(f"{kind}_{self._flavour}")
        point = EvaluatedStructureFunction({"x": x, "Q2": q2}, name, self._configs)
        weights = np.zeros((3, len(PARTONS), len(NODES)))
        kernels = Combiner(point).collect_elems()
        for kernel in kernels if self._scheme == MASSLESS else self._mass_terms(kernels, kind):
            channel, z_max = kernel.coeff, 1.0
            if hasattr(channel, "is_below_pair_threshold"):
                z_max = q2 / (q2 + 4 * channel.m2hq)
            if channel.convolution_point() >= z_max:
                continue
            quadrature = _quadrature(channel.convolution_point(), z_max)
            couplings = [kernel.partons.get(parton, 0.0) for parton in PARTONS]
            for order in filter(kernel.has_order, range(self._order + 1)):
                if (parts := channel[order]()) is not None:
                    weights[order] += np.outer(couplings, quadrature(_distribution(parts)))
        return weights

    def _mass_terms(self, kernels: list[Any], kind: str) -> Iterator[Any]:
        light = [kernel for kernel in kernels if ".light." in type(kernel.coeff).__module__]
        for kernel in kernels:
            if kernel in light or {abs(parton) for parton in kernel.partons} <= self._absent:
                continue
            if self._is_neutral and kernel.channel == "non-singlet":
                # A heavy loop on a light quark. yadism's massless limit of it misses the last
                # light quark, and for FL and F3 is not the limit: there the loop stays massless.
                if kind != "F2":
                    continue
                kernel.partons = next(k.partons for k in light if k.channel == "non-singlet")
            yield kernel

    def cross_section(self, kind: str, x: float, q2: float, y: float) -> Float[Array, "3"]:
        """Return the factors of F2, FL and x F3."""
        configs = self._configs
        constants = configs.theory | configs.coupling_constants.obs_config
        return np.asarray(xs_coeffs_unpolarized(kind, y, x, q2, constants))


def _distribution(parts: Any) -> Distribution:
    def bound(name: str) -> Callable[[float], float] | None:
        function = getattr(parts, name)
        return function and partial(lambda args, z: function(z, args), parts.args[name])

    return Distribution(*map(bound, ("reg", "sing", "loc")))


def yadism_cards(
    theory: TheoryCard, observable: DisObservable, scheme: str, order: int, nf: int
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return yadism's theory card and observables card, for a proton with no mass."""
    never = dict.fromkeys(("kcThr", "kbThr", "ktThr")[theory.MaxNfPdf - 3 :], np.inf)
    parameters = theory.model_dump() | never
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
