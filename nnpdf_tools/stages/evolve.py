"""`nnpdf evolve`: evolve the chosen replicas, a slice of them on each rank."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from nnpdf_tools.console import notice, progress
from nnpdf_tools.data.theory_card import TheoryCard
from nnpdf_tools.errors import StageError
from nnpdf_tools.evolution.choice import check_evolvable, evolve_each, import_eko
from nnpdf_tools.evolution.nodes import NODES
from nnpdf_tools.launch import in_a_job
from nnpdf_tools.mpi import world
from nnpdf_tools.rundir.index import index_of
from nnpdf_tools.rundir.opening import CardOrRun, PathLike, open_for_stage
from nnpdf_tools.rundir.records import run_stamp, stacked, write_evolved
from nnpdf_tools.rundir.run import Run
from nnpdf_tools.rundir.staleness import evolution_check, unevolved
from nnpdf_tools.storage.locks import lock
from nnpdf_tools.theory.locations import operator_path

_MINUTES_TO_COMPILE, _MINUTES_ON_ONE_CORE = 5, 50


@in_a_job
def evolve(card: CardOrRun, output: PathLike | None = None, *, cores: int = 1) -> dict[str, Any]:
    """Evolve the chosen replicas from Q0 to 100 TeV, and check each against the fit."""
    run = open_for_stage(card, output)
    ranks = world()
    members, missing, operator = ranks.once(lambda: _plan(run))
    if missing:
        _evolve(run, missing, operator, len(members))
    ranks.wait()
    ranks.once(lambda: _index(run, members))
    return {"members": len(members), "evolved": len(missing)}


def _evolve(run: Run, missing: list[int], operator: Path | None, set_size: int) -> None:
    files, index, mine = run.files, index_of(run.files), world().share(missing)
    origin, check = run_stamp(run) | {"evolved_by": _name(operator)}, evolution_check(run)
    digests = [index.digest([replica]) for replica in mine]
    initial = list(stacked(files, mine, "xf"))
    with progress("Evolving replicas", len(missing)) as show:
        for done, (grid, xf) in enumerate(evolve_each(run.theory, initial, operator, set_size)):
            if fault := check(replica := mine[done], grid, xf):
                cure = f"Replace {operator}." if operator else "Check the theory's card."
                raise StageError(
                    f"Replica {replica} of {files.path} is not evolved rightly: {fault}. "
                    f"It is not written. {cure}"
                )
            made_from = origin | {"replicas_digest": digests[done]}
            write_evolved(files.evolved(replica), made_from, grid, xf)
            show((done + 1) / len(mine) * len(missing))


def _index(run: Run, members: list[int]) -> None:
    index = index_of(run.files)
    for replica in members:
        index.values("evolved", replica)
    index.save()


def _plan(run: Run) -> tuple[list[int], list[int], Path | None]:
    members, theory = run.members, run.theory
    operator = operator_path(theory.ID) if theory.ModEv == "TRN" else None
    is_at_hand = operator is None or operator.exists()
    if not unevolved(run, members, _name(operator) if is_at_hand else None):
        return members, [], None
    check_evolvable(theory)
    operator = operator and _operator(theory)
    return members, unevolved(run, members, _name(operator)), operator


def _operator(theory: TheoryCard) -> Path:
    if not (path := operator_path(theory.ID)).exists():
        cores = min(world().size, _usable_cores())
        notice(
            f"Computing the evolution operator of theory {theory.ID} with eko, once, into {path}. "
            f"That takes about {_MINUTES_TO_COMPILE + _MINUTES_ON_ONE_CORE // cores} minutes on "
            f"{cores} core(s). `nnpdf get eko {theory.ID}` would fetch NNPDF's own."
        )
        with lock(path.with_suffix(".lock")):
            if not path.exists():
                import_eko(compiled=True).compute_operator(theory, np.append(1, NODES), path, cores)
    import_eko(compiled=False).EkoEvolution(theory, path)
    return path


def _usable_cores() -> int:
    """Count the cores that the launcher has bound this rank to, which eko's workers inherit."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _name(operator: Path | None) -> str:
    return operator.name if operator else "hoppet"
