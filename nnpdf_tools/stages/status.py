"""`nnpdf status`: what a run has, what it lacks, and what to do next. It writes nothing."""

from typing import Any

from nnpdf_tools.errors import InputError
from nnpdf_tools.fitting.job import replica_summary
from nnpdf_tools.rundir.run import Run
from nnpdf_tools.rundir.staleness import fingerprint, is_reported, unevolved
from nnpdf_tools.rundir.trials import finished, read_trials
from nnpdf_tools.setup.changed_inputs import is_set_up
from nnpdf_tools.stages.export import is_exported
from nnpdf_tools.storage import hdf5
from nnpdf_tools.storage.locks import is_held


def describe(run: Run) -> dict[str, Any]:
    files, ids = run.files, run.files.replica_ids()
    run.check_replicas()
    begun = {*range(1, run.card.replicas + 1), *files.checkpoint_ids()}
    unfinished = [_unfinished(run, replica) for replica in sorted(begun - set(ids))]
    try:
        members = run.members()
    except InputError:
        members = []
    is_evolved = bool(members) and not unevolved(run, members)
    stages = {
        "setupfit": is_set_up(run),
        "fit": not any(entry["id"] <= run.card.replicas for entry in unfinished),
        "postfit": bool(members),
        "evolve": is_evolved,
        "export": is_evolved and is_exported(run, members),
        "report": bool(members) and is_reported(run, fingerprint(run, members, None)),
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


def _unfinished(run: Run, replica: int) -> dict[str, Any]:
    path, epoch = run.files.checkpoint(replica), None
    with hdf5.unless_gone(path):
        epoch = hdf5.read(path, "checkpoint", ["epoch"])["epoch"]
    state = "training" if is_held(run.files.claim(replica)) else "saved" if epoch else "waiting"
    return {"id": replica, "state": state, "saved_epoch": epoch}
