"""Make a run's set-up file once, however many jobs ask for it.

Of the jobs on one run, one at a time holds the lock `setup` to change it. Those that fit share the
lock `fitting`, and while any does, the run's card cannot be replaced.
"""

from typing import BinaryIO

from nnpdf_tools.errors import InputError
from nnpdf_tools.mpi import world
from nnpdf_tools.rundir.consistency import check_replicas, check_results, check_unchanged
from nnpdf_tools.rundir.editable_files import check_overwriting, has_its_card, keep_card
from nnpdf_tools.rundir.records import write_setup
from nnpdf_tools.rundir.run import Run
from nnpdf_tools.setup.changed_inputs import is_set_up
from nnpdf_tools.storage.atomic import remove_abandoned_drafts
from nnpdf_tools.storage.locks import lock, shared_lock, try_lock
from nnpdf_tools.theory.scale_variations import has_own_variations


def set_up(run: Run) -> None:
    """Make the set-up file, unless the run has one for this card. All ranks call this together."""
    card, ranks = run.card, world()
    is_varied = has_own_variations(card.theorycovmatconfig, card.theory.for_t0)
    if is_varied and not ranks.once(lambda: is_set_up(run)):
        from nnpdf_tools.setup.variations import build_variations

        build_variations(run)
    ranks.once(lambda: _set_up(run))


def _set_up(run: Run) -> None:
    if is_set_up(run):
        check_replicas(run)
        if not has_its_card(run):
            hold_setup(run).close()
    else:
        # Imported here, so that a fit on a finished set-up file needs no data or theory library.
        from nnpdf_tools.setup.builder import SetupBuilder

        check_results(run)
        check_overwriting(run)
        builder = SetupBuilder(run)
        with lock(run.files.lock("setup")):  # of several jobs, one does the work
            if not is_set_up(run):
                check_not_in_use(run)
                write_setup(run.files.setup, run.card, *builder.build())
    remove_abandoned_drafts(run.files.path)


def hold_setup(run: Run) -> BinaryIO:
    """Keep other jobs from changing the run's card, until the returned file is closed."""
    with lock(run.files.lock("setup")):
        check_unchanged(run, run.files.setup, "set-up")
        keep_card(run)
        return shared_lock(run.files.lock("fitting"))


def check_not_in_use(run: Run) -> None:
    """Refuse to change the set-up while another job is fitting with it."""
    if (free := try_lock(run.files.lock("fitting"))) is None:
        raise InputError(
            f"Another job is fitting {run.files.path} with another card or other inputs than "
            f"{run.source} has. Give each card its own run directory with -o."
        )
    free.close()
