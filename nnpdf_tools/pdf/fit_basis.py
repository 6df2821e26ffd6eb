"""What a fit parametrises: its flavours, their sum rules, and the components that are fixed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.card.fitting import BASES, Fitting
from nnpdf_tools.pdf.bases import EVOLUTION, EVOLUTION_TO_PARTONS, PARTONS, in_components
from nnpdf_tools.pdf.sum_rules import Normalisation, Quadrature, SumRule, normalisation

# Below their thresholds the heavy quarks vanish, and c = cbar and s = sbar unless V15 and V8 are
# fitted.
_WITHOUT_HEAVY_QUARKS = {
    "t15": "sng", "t24": "sng", "t35": "sng", "v8": "v", "v15": "v", "v24": "v", "v35": "v",
    "photon": None,
}  # fmt: skip
_FLAVOUR_PARTONS = {
    "d": [1], "u": [2], "s": [3], "c": [4], "dbar": [-1], "ubar": [-2], "sbar": [-3], "cbar": [-4],
    "cp": [4, -4],
}  # fmt: skip

_MOMENTUM = (SumRule("momentum", "g", 1.0, power=1, others={"sng": 1.0}),)
_LIGHT_VALENCE = (SumRule("v3", "v3", 1.0), SumRule("v8", "v8", 3.0))
_VALENCE = (SumRule("v", "v", 3.0), *_LIGHT_VALENCE, SumRule("v15", "v15", 3.0))
# By the card's `sum_rules`. With ALLBUTCSR, V15 is free and int V = 4 - int V15 / 3.
_SUM_RULES = {
    "ALL": _MOMENTUM + _VALENCE,
    "MSR": _MOMENTUM,
    "VSR": _VALENCE,
    "ALLBUTCSR": (*_MOMENTUM, SumRule("v", "v", 4.0, others={"v15": 1 / 3}), *_LIGHT_VALENCE),
    "NONE": (),
}


@dataclass(frozen=True)
class Basis:
    """The network's outputs, and how every parton follows from them.

    The `flavours` are rotated to as many `components` of the evolution basis, which the sum rules
    normalise. Each of the other components is `fixed`.
    """

    flavours: tuple[str, ...]
    components: tuple[str, ...]
    sum_rules: tuple[SumRule, ...] = ()
    smooth: tuple[str, ...] = ("sng", "g", "v", "v3", "v8")  # whose arc lengths are vetoed
    integrable: tuple[str, ...] = ("v", "t3", "v3", "t8", "v8")  # whose int f dx must exist
    # What each component is where it is not fitted: equal to another one, or zero for None.
    fixed: Mapping[str, str | None] = field(default_factory=_WITHOUT_HEAVY_QUARKS.copy)

    @classmethod
    def of(cls, fitting: Fitting) -> "Basis":
        """Return the basis that a card's `fitting` describes."""
        components = BASES[fitting.evolution_basis]
        rules = (rule for rule in _SUM_RULES[fitting.sum_rules] if rule.component in components)
        return cls(fitting.flavours, components, tuple(rules))

    @classmethod
    def of_quarks(cls, nf: int) -> "Basis":
        """Return the components of the evolution basis that are independent with nf quarks."""
        names = ("sng", "g", "v", *(f"{k}{n * n - 1}" for k in "vt" for n in range(2, nf + 1)))
        return cls(names, names)

    @cached_property
    def to_evolution(self) -> Float[Array, "evolution component"]:
        """The matrix that fills the whole evolution basis from the components."""
        sources = [name if name in self.components else self.fixed[name] for name in EVOLUTION]
        return np.array([[source == c for c in self.components] for source in sources], float)

    @cached_property
    def to_partons(self) -> Float[Array, "parton component"]:
        """The matrix that gives every parton from the components."""
        matrix = EVOLUTION_TO_PARTONS @ self.to_evolution
        return np.where(np.abs(matrix) < 1e-12, 0, matrix)  # absent quarks must be exactly zero

    @cached_property
    def rotation(self) -> Float[Array, "component flavour"]:
        """The matrix that gives the components from the flavours."""
        rows = [
            np.eye(len(self.components))[self.components.index(name)]
            if name in self.components
            else sum(self.to_partons[PARTONS.index(parton)] for parton in _FLAVOUR_PARTONS[name])
            for name in self.flavours
        ]
        return np.linalg.inv(rows).round(12)

    def flavours_of(self, xf: Float[Array, "... parton"]) -> Float[Array, "... flavour"]:
        """Rotate partons to the flavours."""
        return np.asarray(in_components(xf, self.components) @ np.linalg.inv(self.rotation).T)

    def normalisation(self, nodes: Quadrature) -> Normalisation:
        """Return the sum rules as arrays, for integrals on these nodes."""
        return normalisation(self.components, self.sum_rules, nodes)
