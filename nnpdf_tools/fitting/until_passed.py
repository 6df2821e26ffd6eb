"""Fit replicas until enough of them pass the vetoes, and choose those."""

from fractions import Fraction
from math import ceil
from typing import Any

from nnpdf_tools.card.schema import MAX_REPLICAS
from nnpdf_tools.card.thresholds import Thresholds
from nnpdf_tools.errors import StageError
from nnpdf_tools.fitting.job import FitJob
from nnpdf_tools.fitting.selection import judge_replicas, select_replicas
from nnpdf_tools.mpi import world
from nnpdf_tools.rundir.run import Run

# A few spare replicas cost less than another round, in which most of each stack would idle.
_SPARE = Fraction(11, 10)
_LOWEST_PASS_RATE = 0.25
_TRIES_BEFORE_GIVING_UP = 16


def fit_enough(run: Run, fit: FitJob, thresholds: Thresholds) -> dict[str, Any]:
    """Fit in rounds until the card's number of replicas pass, and then do postfit."""
    ranks, wanted = world(), run.card.replicas
    tried, target = 0, min(ceil(_SPARE * wanted), MAX_REPLICAS)
    while target > tried:
        summary, tried = fit.replicas(range(1, target + 1)), target
        target = ranks.once(lambda: _next_target(run, tried, thresholds))  # noqa: B023
    selection = ranks.once(lambda: select_replicas(run, wanted, thresholds))
    return summary | {"postfit": selection}


def _next_target(run: Run, tried: int, thresholds: Thresholds) -> int:
    """Return how many replicas to have after the next round, from the pass rate so far."""
    passed, rejected = judge_replicas(run, thresholds)
    lacking, rate = run.card.replicas - len(passed), len(passed) / (len(passed) + len(rejected))
    if lacking <= 0:
        return tried
    if tried >= _TRIES_BEFORE_GIVING_UP and rate < _LOWEST_PASS_RATE:
        raise StageError(
            f"Only {len(passed)} of {len(passed) + len(rejected)} replicas pass "
            f"({', '.join(sorted(set(rejected.values())))}). Check the parameters of {run.source}, "
            "or go on by hand with `nnpdf fit --replicas`."
        )
    return min(tried + ceil(_SPARE * lacking / max(rate, _LOWEST_PASS_RATE)), MAX_REPLICAS)
