"""`nnpdf postfit`: choose the replicas that make up the set."""

from typing import Any

from nnpdf_tools.card.thresholds import Thresholds
from nnpdf_tools.fitting.selection import select_replicas
from nnpdf_tools.launch import in_a_job
from nnpdf_tools.mpi import world
from nnpdf_tools.rundir.opening import CardOrRun, PathLike, open_for_stage


@in_a_job
def postfit(
    card: CardOrRun,
    output: PathLike | None = None,
    *,
    keep: int | None = None,
    thresholds: Thresholds | None = None,
) -> dict[str, Any]:
    """Apply the vetoes, and keep the first `keep` replicas that pass, or all of them."""
    run = open_for_stage(card, output)
    return world().once(lambda: select_replicas(run, keep, thresholds or Thresholds()))
