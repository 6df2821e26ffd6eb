"""Build the scale variations that a card needs, if its theory is one that was built here."""

import os
from contextlib import ExitStack

from nnpdf_tools.console import notice
from nnpdf_tools.errors import InputError
from nnpdf_tools.mpi import world
from nnpdf_tools.rundir.consistency import check_results
from nnpdf_tools.rundir.editable_files import check_overwriting
from nnpdf_tools.rundir.run import Run
from nnpdf_tools.setup.builder import SetupBuilder
from nnpdf_tools.setup.inputs import Inputs
from nnpdf_tools.storage.home import install_folder
from nnpdf_tools.storage.locks import lock
from nnpdf_tools.theory.building.plan import Job, Source, Target, plan_jobs, sources_of
from nnpdf_tools.theory.building.work import do_jobs
from nnpdf_tools.theory.locations import bundled_folder, installed_theories, table_path
from nnpdf_tools.theory.pineappl_file import read_provenance
from nnpdf_tools.theory.scale_variations import own_variations


def build_variations(run: Run) -> None:
    """Make the varied tables that the card lacks. All the ranks must call this together."""
    with ExitStack() as held:
        do_jobs(world().once(lambda: _plan(run, held)))


def _plan(run: Run, held: ExitStack) -> list[Job]:
    own, config = run.card.theory.for_t0, run.card.theorycovmatconfig
    assert config is not None, "the card has no variations"
    check_results(run)
    check_overwriting(run)
    inputs = SetupBuilder(run, variations=False).inputs  # report other errors before a long build
    theory, folder = inputs.installed[own]
    is_ours = folder.parent != bundled_folder() and os.access(folder.parent, os.W_OK)
    home, installed = folder.parent if is_ours else install_folder("theories"), installed_theories()
    targets = [
        Target.variation(str(own), varied, installed.get(varied.ID, home / f"theory_{varied.ID}"))
        for varied in own_variations(theory, config.scale_prescriptions)
    ]
    sources = _computed_sources(inputs, own, targets, config.scale_prescriptions)
    held.enter_context(lock(run.files.lock("variations")))  # of several jobs, one does the work
    if jobs := plan_jobs(targets, sources):
        where = jobs[0].targets[0].folder.parent
        notice(f"Building the scale variations of theory {own}, once, in {where}.")
    return jobs


def _computed_sources(
    inputs: Inputs, own: int | str, targets: list[Target], prescriptions: list[str]
) -> list[Source]:
    """Return the sources of the tables that were computed here.

    A shift is right only between tables of one origin, so those from grids must be there already.
    """
    (theory, folder), found = inputs.installed[own], []
    for dataset in (cut.dataset for cut in inputs.data):
        try:
            computed = {source.table: source for source in sources_of(dataset, None)}
        except InputError:
            computed = {}
        for table in dataset.recipe.tables if dataset.recipe else ():
            origin = read_provenance(table_path(folder, table)).get("origin")
            paths = [table_path(target.folder, table) for target in targets]
            if table in computed and computed[table].origin == origin:
                found.append(computed[table])
            elif not all(p.is_file() and read_provenance(p).get("origin") == origin for p in paths):
                raise InputError(
                    f"The table {table} of theory {theory.ID} is from a grid, and its scale "
                    f"variations need that grid. Run the `nnpdf theory build {theory.ID}` that "
                    f'made it again, with --prescription "{prescriptions[0]}".'
                )
    return found
