"""`nnpdf evolve`: evolve the chosen replicas, a slice of them on each rank."""

from typing import Any

from nnpdf_tools.console import note_once, progress
from nnpdf_tools.errors import StageError
from nnpdf_tools.evolution.choice import check_evolvable, evolution_of
from nnpdf_tools.launch import in_a_job
from nnpdf_tools.mpi import world
from nnpdf_tools.rundir.index import index_of
from nnpdf_tools.rundir.opening import CardOrRun, PathLike, open_for_stage
from nnpdf_tools.rundir.records import run_stamp, stacked, write_evolved
from nnpdf_tools.rundir.run import Run
from nnpdf_tools.rundir.staleness import evolution_check, evolved_by, unevolved
from nnpdf_tools.theory.locations import find_operator


@in_a_job
def evolve(card: CardOrRun, output: PathLike | None = None, *, cores: int = 1) -> dict[str, Any]:
    """Evolve the chosen replicas from Q0 to 100 TeV, and check each against the fit."""
    run = open_for_stage(card, output)
    ranks = world()
    members, missing, by = ranks.once(lambda: _plan(run))
    if missing and run.theory.has_kernels_of_eko:
        ranks.once(lambda: _evolve(run, missing, by, len(missing)))  # gigabytes, to read only once
    elif mine := ranks.share(missing):
        _evolve(run, mine, by, len(missing))
    ranks.wait()
    ranks.once(lambda: _index(run, members))
    return {"members": len(members), "evolved": len(missing)}


def _evolve(run: Run, mine: list[int], by: str, total: int) -> None:
    files, index, operator = run.files, index_of(run.files), find_operator(run.theory)
    origin, check = run_stamp(run) | {"evolved_by": by}, evolution_check(run)
    digests = [index.digest([replica]) for replica in mine]
    initial, evolution = list(stacked(files, mine, "xf")), evolution_of(run.theory, operator)
    with progress("Evolving replicas", total) as show:
        for done, xf in enumerate(evolution.evolve_each(initial)):
            if fault := check(replica := mine[done], evolution.grid, xf):
                cure = f"Replace {operator}." if operator else "Check the theory's card."
                raise StageError(
                    f"Replica {replica} of {files.path} is not evolved rightly: {fault}. "
                    f"It is not written. {cure}"
                )
            made_from = origin | {"replicas_digest": digests[done]}
            write_evolved(files.evolved(replica), made_from, evolution.grid, xf)
            show((done + 1) / len(mine) * total)


def _index(run: Run, members: list[int]) -> None:
    index = index_of(run.files)
    for replica in members:
        index.values("evolved", replica)
    index.save()


def _plan(run: Run) -> tuple[list[int], list[int], str]:
    """Return the members, those to evolve, and what evolves them: one method for a whole set."""
    members, theory = run.members, run.theory
    if by := evolved_by(run, members):
        return members, [], by
    check_evolvable(theory, operator := find_operator(theory))
    if theory.XIF != 1:
        note_once(f"XIF of theory {theory.ID} acts only in its FK tables, as with evolven3fit.")
    by = operator.name if operator else "nnpdf-tools"
    return members, unevolved(run, members, by), by
