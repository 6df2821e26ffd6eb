"""`nnpdf fit`: train the replicas that the run lacks."""

from collections.abc import Sequence
from typing import Any

from nnpdf_tools.card.schema import MAX_REPLICAS
from nnpdf_tools.errors import FailedWithResult, InputError
from nnpdf_tools.fitting.job import FitJob
from nnpdf_tools.launch import in_a_job
from nnpdf_tools.rundir.opening import CardOrRun, PathLike, open_for_stage

_IDS = range(1, MAX_REPLICAS + 1)


@in_a_job
def fit(
    card: CardOrRun,
    output: PathLike | None = None,
    *,
    replicas: Sequence[int] | None = None,
    stack_width: int | None = None,
    cores: int = 1,
) -> dict[str, Any]:
    """Train the replicas with these ids, or 1 to the card's `replicas`, after any missing set-up.

    Those that the run has already are not trained again.
    """
    run = open_for_stage(card, output)
    ids = range(1, run.card.replicas + 1) if replicas is None else replicas
    if not len(ids) or any(i not in _IDS for i in ids):
        raise InputError(f"replicas must be ids from 1 to {MAX_REPLICAS}, such as range(1, 101).")
    result = FitJob(run, stack_width).replicas(sorted({int(replica) for replica in ids}))
    reasons = {row["status"] for row in result["replicas"]}
    if len(result["replicas"]) > 1 and "ok" not in reasons:  # a few failures are normal
        raise FailedWithResult(
            f"Every replica failed ({', '.join(sorted(reasons))}). Raise parameters.epochs, or "
            "check the optimizer, parameters.threshold_chi2 and the positivity sets.",
            result,
        )
    return result
