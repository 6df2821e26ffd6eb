"""The limits of the vetoes, with their defaults. They are options of `postfit`, not card keys."""

from dataclasses import asdict, dataclass, field
from typing import Any

from nnpdf_tools.errors import InputError


def _limit(default: float, meaning: str) -> Any:
    return field(default=default, metadata={"help": meaning})


@dataclass(frozen=True)
class Thresholds:
    """How far a replica may stand out. Each field is also the option --<name>-threshold."""

    chi2: float = _limit(4.0, "How many standard deviations a chi2 may lie above the mean.")
    arclength: float = _limit(4.0, "The same for an arc length, which grows when a PDF wiggles.")
    integrability: float = _limit(0.5, "The largest sum of |x f| at x = 1e-9, 1e-8 and 1e-7.")

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if not value > 0:  # this also refuses nan
                raise InputError(f"The {name} threshold is {value}, but must be a positive number.")
