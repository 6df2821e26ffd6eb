"""DIS cross sections as sums of the structure functions F2, FL and x F3."""

from math import pi

import numpy as np

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.data.observables import DisObservable
from nnpdf_tools.data.theory_card import TheoryCard

_HBAR_C_SQUARED = 3.893793721e10  # GeV^2 times 1e-38 cm^2
_F3_SIGNS = {"electron": 1, "neutrino": 1, "positron": -1, "antineutrino": -1}


def cross_section_factors(
    observable: DisObservable, theory: TheoryCard, x: float, q2: float, y: float, mu: float
) -> Float[Array, "3"]:
    """Return the factors of F2, FL and x F3 in a cross section.

    With Y+- = 1 +- (1 - y)^2 and mu = M^2 / Q^2, a lepton scatters with

        sigma ~ 2 (1 - y - mu x^2 y^2) F2 + y^2 2x F1 +- Y- x F3
              = (Y+ + 2 mu x^2 y^2) F2 - y^2 FL +- Y- x F3,

    since FL = (1 + 4 mu x^2) F2 - 2x F1 (arXiv:0709.1775). Antileptons take the lower sign.
    Reduced cross sections are defined with no term in mu (arXiv:1506.06042).
    """
    plus, minus = 1 + (1 - y) ** 2, 1 - (1 - y) ** 2
    massless = np.array([plus, -(y**2), _F3_SIGNS[observable.projectile] * minus])
    massive = massless + np.array([2 * mu * x**2 * y**2, 0, 0])
    propagator = (1 + q2 / theory.MW**2) ** -2
    return {
        "XSHERANC": massless / plus,
        "XSHERANCAVG": massless * [1, 1, 0] / plus,  # of electrons and positrons
        "XSHERACC": massless / 4,
        # d^2 sigma / (E dx dy): in 1e-38 cm^2 / GeV, and in units of G_F^2 M / (100 pi).
        "XSCHORUSCC": massive * propagator * _HBAR_C_SQUARED * theory.GF**2 * theory.MP / (2 * pi),
        "XSNUTEVCC": massive * propagator * 50,
    }[observable.kind]
