"""`nnpdf evolve`: evolve the chosen replicas, a slice of them on each rank."""

import os
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from nnpdf_tools.arrays import Array
from nnpdf_tools.console import notice, progress
from nnpdf_tools.data.theory_card import TheoryCard
from nnpdf_tools.errors import InputError, StageError
from nnpdf_tools.evolution.exact import Evolution, unsupported_evolution
from nnpdf_tools.evolution.nodes import NODES
from nnpdf_tools.mpi import world
from nnpdf_tools.pdf.grids import interpolate
from nnpdf_tools.pdf.writing import SetLayout
from nnpdf_tools.rundir.records import read_theory, run_stamp
from nnpdf_tools.rundir.run import Run
from nnpdf_tools.rundir.staleness import fault_of, unevolved
from nnpdf_tools.storage import hdf5
from nnpdf_tools.storage.locks import lock
from nnpdf_tools.theory.locations import operator_path

_BATCH = 200  # replicas that share one pass through an operator
_MINUTES_TO_COMPILE, _MINUTES_ON_ONE_CORE = 5, 50


def evolve_members(run: Run) -> dict[str, Any]:
    ranks, files = world(), run.files
    members, missing, operator = ranks.once(lambda: _plan(run))
    if mine := ranks.share(missing):
        origin, theory = run_stamp(run), read_theory(files.setup)
        with progress("Evolving replicas", len(missing)) as show:
            for done, (layout, xf) in enumerate(_evolved(run, mine, operator)):
                if fault := fault_of(run, theory, mine[done], layout, xf):
                    cure = f"Replace {operator}." if operator else "Check the theory's card."
                    raise StageError(
                        f"Replica {mine[done]} of {files.path} is not evolved rightly: {fault}. "
                        f"It is not written. {cure}"
                    )
                content = origin | {
                    "xf": xf.astype(np.float32),
                    "checked": True,
                    "layout": asdict(layout),
                    "evolved_by": _name(operator),
                    "replicas_digest": files.digest([mine[done]]),
                }
                hdf5.write(files.evolved(mine[done]), "evolved", content)
                show((done + 1) / len(mine) * len(missing))
    ranks.wait()
    return {"members": len(members), "evolved": len(missing)}


def _evolved(
    run: Run, replicas: list[int], operator: Path | None
) -> Iterator[tuple[SetLayout, Array]]:
    theory = read_theory(run.files.setup)
    initial = [hdf5.read(run.files.replica(r), "replica", ["xf"])["xf"] for r in replicas]
    if operator is None:
        exact = Evolution(theory)
        yield from ((exact.layout, exact.evolve(partial(interpolate, xf))) for xf in initial)
        return
    truncated = _eko(compiled=False).EkoEvolution(theory, operator)
    for start in range(0, len(initial), _BATCH):
        yield from ((truncated.layout, xf) for xf in truncated.evolve_all(initial[start:][:_BATCH]))


def _eko(*, compiled: bool) -> Any:
    """Compiling eko takes minutes, which only computing an operator repays."""
    if not compiled:
        os.environ["NUMBA_DISABLE_JIT"] = "1"
    from nnpdf_tools.evolution import truncated

    return truncated


def check_evolvable(theory: TheoryCard) -> None:
    """Refuse a theory whose FK tables were evolved in a way that is not done here."""
    if needs := unsupported_evolution(theory, solutions=("EXA", "TRN")):
        raise InputError(
            f"Theory {theory.ID} evolves with {' and '.join(needs)}, which is not supported. "
            "`nnpdf fit` and `nnpdf postfit` work with it, and `nnpdf export --format n3fit` "
            "hands the fit to evolven3fit."
        )
    if theory.ModEv == "TRN" and not find_spec("eko"):
        raise InputError(
            f"Theory {theory.ID} evolves with a truncated solution, which needs eko. Install "
            "nnpdf-tools with its `theory` extra."
        )


def _plan(run: Run) -> tuple[list[int], list[int], Path | None]:
    members, theory = run.members(), read_theory(run.files.setup)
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
                _eko(compiled=True).compute_operator(theory, np.append(1, NODES), path, cores)
    _eko(compiled=False).EkoEvolution(theory, path)
    return path


def _usable_cores() -> int:
    """eko's workers inherit the cores that the launcher has bound this rank to."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _name(operator: Path | None) -> str:
    return operator.name if operator else "hoppet"
