"""The defaults of the choices among replicas and trials. They are options, not card keys."""

from dataclasses import dataclass

SELECTED_TRIALS = 10


@dataclass(frozen=True)
class Thresholds:
    chi2: float = 4.0  # standard deviations above the mean
    arclength: float = 4.0  # likewise
    integrability: float = 0.5
