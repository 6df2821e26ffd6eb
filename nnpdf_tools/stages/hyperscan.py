"""`nnpdf hyperscan`: share a scan's trials with other jobs, and sum it up."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from nnpdf_tools.card.loader import dump_card
from nnpdf_tools.card.parameters import Parameters
from nnpdf_tools.card.schema import Card
from nnpdf_tools.console import notice, progress
from nnpdf_tools.errors import InputError
from nnpdf_tools.launch import in_a_job
from nnpdf_tools.mpi import world
from nnpdf_tools.rundir.opening import CardOrRun, PathLike, open_for_stage
from nnpdf_tools.rundir.provenance import write_provenance
from nnpdf_tools.rundir.run import Run
from nnpdf_tools.rundir.trials import (
    PROPOSED,
    Trial,
    finished,
    read_trials,
    select_trials,
)
from nnpdf_tools.scan.checks import check_scan
from nnpdf_tools.scan.folds import FoldFitter
from nnpdf_tools.scan.queue import TrialQueue
from nnpdf_tools.setup.setting_up import set_up
from nnpdf_tools.storage.atomic import atomic_write
from nnpdf_tools.storage.locks import lock
from nnpdf_tools.storage.ownership import FolderRules

_SECONDS_BETWEEN_LOOKS = 1.0
_EDITED_CARDS_STAY = FolderRules(keeps_edit=lambda name: name.endswith(".yml"))


@in_a_job
def hyperscan(
    card: CardOrRun,
    output: PathLike | None = None,
    *,
    trials: int | None = None,
    select: int = 10,
    replay: int | None = None,
    stack_width: int | None = None,
    cores: int = 1,
) -> dict[str, Any]:
    """Scan until there are this many `trials`, and select up to `select`. Or `replay` one trial."""
    run = open_for_stage(card, output)
    if trials is not None and replay is None:
        return _scan(run, trials, select, stack_width)
    if trials is None and replay is not None:
        return _replay(run, replay, stack_width)
    raise InputError("Give either --trials or --replay.")


def _scan(run: Run, trials: int, select: int, stack_width: int | None) -> dict[str, Any]:
    """Work until the trials 1 to `trials` have finished, here or in other jobs."""
    ranks, queue, fitter = world(), TrialQueue(run, trials), None
    _prepare(run)
    with progress("Trials", trials) as show:
        while ranks.once(queue.has_work):
            fitter = fitter or FoldFitter(run, stack_width)
            if (trial := ranks.once(queue.claim)) is None:
                time.sleep(_SECONDS_BETWEEN_LOOKS)  # the jobs that have the rest may be killed
                continue
            if trial["status"] == PROPOSED:
                trial |= _score(fitter, trial, partial(show, trial["id"] - 1))
            ranks.once(lambda: queue.finish(trial))  # noqa: B023
            loss = "" if trial["loss"] is None else f", loss {trial['loss']:.4g}"
            notice(f"Trial {trial['id']} of {trials}: {trial['status']}{loss}.")
        show(trials)
    return ranks.once(lambda: _sum_up(run, select))


def _replay(run: Run, number: int, stack_width: int | None) -> dict[str, Any]:
    """Fit a trial again, or for 0 the card's own parameters. Its result is not stored."""
    ranks = world()
    _prepare(run)
    own = {"id": 0, "parameters": run.card.parameters.model_dump(mode="json")}
    known = {t["id"]: t for t in [own, *ranks.once(lambda: read_trials(run.files))]}
    if number not in known:
        raise InputError(f"{run.files.path} has no trial {number}. Give --replay one that it has.")
    trial = known[number] | dict.fromkeys(("loss", "chi2", "phi2", "chi2_folds"))
    with progress("Trials", 1) as show:
        trial |= _score(FoldFitter(run, stack_width), trial, partial(show, 0))
        show(1)
    return {"run": str(run.files.path), "trials": [trial], "selected": []}


def _score(fitter: FoldFitter, trial: Trial, remark: Callable[[str], None]) -> dict[str, Any]:
    parameters = Parameters.model_validate(trial["parameters"])
    return fitter.score(parameters, lambda epoch: remark(f"(rank 0 is at epoch {epoch})"))


def _prepare(run: Run) -> None:
    world().once(lambda: check_scan(run.card, str(run.source)))
    set_up(run)


def _sum_up(run: Run, select: int) -> dict[str, Any]:
    from nnpdf_tools.report.parts import save_section
    from nnpdf_tools.report.scan import scan_section

    folder = run.files.scan_summary
    with lock(run.files.lock("scan")), atomic_write(folder, _EDITED_CARDS_STAY) as draft:
        trials = finished(read_trials(run.files))
        selected = select_trials(trials, select)
        draft.mkdir()
        write_provenance(draft, run)
        save_section(draft, scan_section(trials, selected))
        for trial in selected:
            text = dump_card(_card_of(run.card, trial))
            (draft / run.files.selected_card(trial["id"]).name).write_text(text, encoding="utf-8")
    if selected and selected[0]["status"] != "ok":
        notice(
            "No trial is good, so the selection is among those whose replicas failed. A fit with "
            "their settings needs more epochs."
        )
    ids = [trial["id"] for trial in selected]
    return {"run": str(run.files.path), "trials": trials, "selected": ids, "summary": str(folder)}


def _card_of(card: Card, trial: Trial) -> Card:
    """Return a card for a full fit with a trial's settings, and the default number of replicas."""
    given = card.model_dump(exclude_unset=True, exclude={"hyperscan_config", "kfold", "replicas"})
    noise = {"genrep": True} if card.mcseed is not None else {}
    description = f"{card.description} (trial {trial['id']})".strip()
    return Card.model_validate(
        given | noise | {"parameters": trial["parameters"], "description": description}
    )
