"""`nnpdf status`: what a run has, what it lacks, and what to do next. It writes nothing."""

from typing import Any

from nnpdf_tools.errors import InputError
from nnpdf_tools.mpi import world
from nnpdf_tools.rundir import stored
from nnpdf_tools.rundir.consistency import check_replicas
from nnpdf_tools.rundir.n3fit_files import N3fitFolder, numbered_folders
from nnpdf_tools.rundir.n3fit_replicas import chosen_by_postfit
from nnpdf_tools.rundir.n3fit_set import evolved_files
from nnpdf_tools.rundir.opening import CardOrRun, PathLike, open_for_stage
from nnpdf_tools.rundir.records import replica_summary
from nnpdf_tools.rundir.run import Run
from nnpdf_tools.rundir.staleness import (
    evolved_by,
    is_exported,
    is_reported,
    report_digest,
)
from nnpdf_tools.rundir.trials import finished, read_trials
from nnpdf_tools.setup.changed_inputs import is_set_up
from nnpdf_tools.storage.locks import is_held


def status(card: CardOrRun, output: PathLike | None = None) -> dict[str, Any]:
    """Return which stages are done, the state of each replica, and the next stage."""
    run = open_for_stage(card, output, or_n3fit=True)
    return world().once(lambda: _describe_n3fit(run) if run.is_n3fit else _describe(run))


def _describe(run: Run) -> dict[str, Any]:
    files, ids = run.files, run.files.replica_ids()
    check_replicas(run)
    begun = {*range(1, run.card.replicas + 1), *files.checkpoint_ids()}
    unfinished = [_unfinished(run, replica) for replica in sorted(begun - set(ids))]
    try:
        members = run.members
    except InputError:
        members = []
    by = evolved_by(run, members) if members else None
    stages = {
        "setupfit": is_set_up(run),
        "fit": not any(entry["id"] <= run.card.replicas for entry in unfinished),
        "postfit": bool(members),
        "evolve": by is not None,
        "export": by is not None and is_exported(run, members, by),
        "report": bool(members) and is_reported(run, report_digest(run, members, None)),
    }
    return {
        "run": str(files.path),
        "stages": stages,
        "next": next((stage for stage, is_done in stages.items() if not is_done), None),
        "replicas": [replica_summary(files, replica) for replica in ids],
        "unfinished": unfinished,
        "members": members,
        "trials": len(finished(read_trials(files))),
        "closure_replicas": sum(len(fit.replica_ids()) for fit in files.closure_fits()),
    }


def _describe_n3fit(run: Run) -> dict[str, Any]:
    """Return the same of a fit of n3fit. Its stages are n3fit's, so none of ours comes next."""
    fit = N3fitFolder(run.path)
    ids, members = fit.replica_ids(), chosen_by_postfit(fit)
    begun = sorted(set(numbered_folders(fit.path / "nnfit")) - set(ids))
    return {
        "run": str(run.path),
        "fitted_by": "n3fit",
        "stages": {
            "setupfit": (fit.path / "filter").is_dir(),
            "fit": bool(ids) and not begun,
            "evolve": bool(ids and evolved_files(fit, members or ids)),
            "postfit": bool(members),
        },
        "next": None,
        "replicas": [run.summary(replica) for replica in ids],
        "unfinished": [{"id": n, "state": "unfinished", "saved_epoch": None} for n in begun],
        "members": members,
        "trials": 0,
        "closure_replicas": 0,
    }


def _unfinished(run: Run, replica: int) -> dict[str, Any]:
    path, epoch = run.files.checkpoint(replica), None
    with stored.unless_gone(path):
        epoch = stored.read(path, "checkpoint", ["epoch"])["epoch"]
    state = "training" if is_held(run.files.claim(replica)) else "saved" if epoch else "waiting"
    return {"id": replica, "state": state, "saved_epoch": epoch}
