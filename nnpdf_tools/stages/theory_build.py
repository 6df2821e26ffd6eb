"""`nnpdf theory build`: make the FK tables that a theory and its scale variations lack."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from nnpdf_tools.card.loader import load_card
from nnpdf_tools.card.values import THEORY_NAME
from nnpdf_tools.console import notice
from nnpdf_tools.data.catalogue import Catalogue
from nnpdf_tools.data.theory_card import TheoryCard
from nnpdf_tools.data.theory_support import check_theory
from nnpdf_tools.errors import ErrorCollector, InputError
from nnpdf_tools.launch import in_a_job
from nnpdf_tools.mpi import world
from nnpdf_tools.rundir.opening import PathLike
from nnpdf_tools.storage.home import install_folder, user_path
from nnpdf_tools.theory.building.plan import Job, Source, Target, plan_jobs, sources_of
from nnpdf_tools.theory.building.work import do_jobs
from nnpdf_tools.theory.derived import derive_theory
from nnpdf_tools.theory.locations import installed_theories
from nnpdf_tools.theory.scale_variations import own_variations


@in_a_job
def build_theory(
    name: str,
    datasets: Sequence[PathLike],
    *,
    theory: int | PathLike,
    prescription: str | None = None,
    grids: PathLike | None = None,
    output: PathLike | None = None,
    cores: int = 1,
) -> dict[str, Any]:
    """Make the FK tables of some datasets, or of all those in some cards, as the theory `name`.

    `theory` is an id in nnpdf-data, a file of changes to one, or an installed theory. A
    `prescription`, such as "7 point", adds the theories with varied scales. `grids` is a folder of
    PineAPPL grids. The theories go into `output`, or into the user's own folder of theories.
    """
    if grids is not None and not user_path(grids).is_dir():
        raise InputError(f"{grids} is not a folder. Give the one that holds the grids.")
    listed = [datasets] if isinstance(datasets, str | os.PathLike) else datasets
    names = [str(user_path(n)) for n in listed]
    folder = user_path(output or install_folder("theories")) / f"theory_{name}"
    brought = None if grids is None else user_path(grids)

    def plan() -> tuple[list[Target], list[Source], list[Job]]:
        targets = _targets(name, str(user_path(str(theory))), prescription, folder)
        sources = _sources(name, names, brought)
        return targets, sources, plan_jobs(targets, sources)

    targets, sources, jobs = world().once(plan)
    do_jobs(jobs)
    if (used := installed_theories().get(name)) is None or not used.samefile(folder):
        notice(f"Note: cards find this theory only with {folder.parent} in NNPDF_THEORY_PATH.")
    return {
        "name": name,
        "path": str(folder),
        "variations": [target.theory.ID for target in targets[1:]],
        "tables": sum({s.table: len(targets) if s.is_data else 1 for s in sources}.values()),
        "built": sum(len(job.targets) for job in jobs),
    }


def _targets(name: str, given: str, prescription: str | None, folder: Path) -> list[Target]:
    if not THEORY_NAME.fullmatch(name):
        raise InputError(
            f"{name} cannot name a theory. Start with a letter, and use letters, digits and _.+-"
        )
    whole, origin = derive_theory(given)
    check_theory(whole, "build")
    theory = TheoryCard.model_validate(whole.parameters | {"ID": name})
    varied = own_variations(theory, [] if prescription is None else [prescription])
    return [
        Target(theory, folder, origin),
        *(Target.variation(name, own, folder.with_name(f"theory_{own.ID}")) for own in varied),
    ]


def _sources(name: str, given: Sequence[str], grids: Path | None) -> list[Source]:
    errors, catalogue, found = ErrorCollector(), Catalogue.default(), []
    for listed in (pair for entry in given for pair in _listed(entry)):
        if dataset := errors.attempt(catalogue.find, *listed):
            found += errors.attempt(sources_of, dataset, grids) or []
    errors.raise_if_any(f"Theory {name} cannot be built")
    return found


def _listed(given: str) -> list[tuple[str, tuple[str, ...]]]:
    """Return a dataset, or those of a card, with their variants."""
    if not (Path(given).is_file() or Path(given).suffix.lower() in (".yml", ".yaml")):
        return [(given, ())]
    card = load_card(Path(given))
    data = [(entry.dataset, entry.variant) for entry in card.dataset_inputs]
    return data + [(entry.dataset, ()) for entry in card.constraints]
