"""The limits of the vetoes, with their defaults. They are options of `postfit`, not card keys."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Thresholds:
    chi2: float = 4.0  # standard deviations above the mean
    arclength: float = 4.0  # likewise
    integrability: float = 0.5
