"""The limits of the vetoes, with their defaults. They are options of `postfit`, not card keys."""

from dataclasses import asdict, dataclass, field
from typing import Any

from nnpdf_tools.errors import InputError


def _limit(default: float, meaning: str) -> Any:
    return field(default=default, metadata={"help": meaning})


@dataclass(frozen=True)
class Thresholds:
    """The limits beyond which a replica is vetoed. Each is also an option, --<name>-threshold."""

    chi2: float = _limit(
        4.0,
        "Veto a chi2 more than this many standard deviations above the replicas' mean or median.",
    )
    arclength: float = _limit(
        4.0,
        "Veto an arc length (how much a PDF wiggles) more than this many standard deviations "
        "above the mean.",
    )
    integrability: float = _limit(
        0.5, "Veto V, V3, V8, T3 or T8 if |x f| at x = 1e-9, 1e-8 and 1e-7 sums to more than this."
    )

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if not value > 0:  # this also refuses nan
                raise InputError(f"The {name} threshold is {value}, but must be a positive number.")
