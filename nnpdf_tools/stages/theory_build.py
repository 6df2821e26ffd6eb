"""`nnpdf theory build`: make the FK tables that a theory lacks, a slice of them on each rank."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from importlib.util import find_spec
from itertools import count
from pathlib import Path
from typing import Any

from nnpdf_tools import __version__
from nnpdf_tools.card.loader import load, load_card
from nnpdf_tools.card.theory_changes import TheoryChanges
from nnpdf_tools.card.values import THEORY_NAME
from nnpdf_tools.console import notice, progress
from nnpdf_tools.data.catalogue import Catalogue
from nnpdf_tools.data.dataset import Dataset
from nnpdf_tools.data.observables import DisObservable
from nnpdf_tools.data.theory_card import TheoryCard, find_theory_card
from nnpdf_tools.data.theory_support import check_theory
from nnpdf_tools.errors import ErrorCollector, InputError
from nnpdf_tools.launch import in_a_job
from nnpdf_tools.mpi import world
from nnpdf_tools.rundir.opening import PathLike
from nnpdf_tools.storage.digests import digest
from nnpdf_tools.storage.home import install_folder, user_path
from nnpdf_tools.theory.building.definitions import Definition, table_definitions
from nnpdf_tools.theory.building.grids import read_grid
from nnpdf_tools.theory.building.tables import TableMaker
from nnpdf_tools.theory.locations import installed_theories, table_path
from nnpdf_tools.theory.manifest import manifest_path, read_manifest, write_manifest
from nnpdf_tools.theory.pineappl_file import is_outdated, read_provenance, write_fktable


@dataclass(frozen=True)
class _Job:
    path: Path
    source: Definition | Path

    @property
    def bins(self) -> int:
        """Count the bins that report their progress. A grid counts as one."""
        return 1 if isinstance(self.source, Path) else len(self.source.points)

    @property
    def is_done(self) -> bool:
        return self.path.exists() and not is_outdated(read_provenance(self.path))

    @property
    def needs_yadism(self) -> bool:
        return isinstance(getattr(self.source, "observable", None), DisObservable)

    @property
    def origin(self) -> str:
        if isinstance(self.source, Path):
            return f"the grid with the fingerprint {digest([self.source])}"
        return repr(self.source.observable)


@in_a_job
def build_theory(
    name: str,
    datasets: Sequence[PathLike],
    *,
    theory: int | PathLike,
    grids: PathLike | None = None,
    output: PathLike | None = None,
    cores: int = 1,
) -> dict[str, Any]:
    """Make the FK tables of some datasets, or of all those in some cards, as the theory `name`.

    `theory` is an id in nnpdf-data, or a file of changes to one. `grids` is a folder of PineAPPL
    grids. The theory goes into `output`, or into the user's own folder of theories.
    """
    if grids is not None and not user_path(grids).is_dir():
        raise InputError(f"{grids} is not a folder. Give the one that holds the grids.")
    listed = [datasets] if isinstance(datasets, str | os.PathLike) else datasets
    names = [str(user_path(n)) for n in listed]
    ranks, folder = world(), user_path(output or install_folder("theories")) / f"theory_{name}"
    brought = None if grids is None else user_path(grids)
    card, jobs, missing = ranks.once(
        lambda: _plan(name, str(user_path(str(theory))), names, brought, folder)
    )
    if mine := ranks.share(missing):
        maker, done = TableMaker(card), count(1)
        total, share = (sum(job.bins for job in part) for part in (missing, mine))
        with progress("Building FK tables", total) as show:
            for job in mine:
                table = maker.make(job.source, lambda: show(next(done) / share * total))
                write_fktable(job.path, table, card.Q0, _provenance(job))
    ranks.wait()
    if (used := installed_theories().get(name)) is None or not used.samefile(folder):
        notice(f"Note: cards find this theory only with {folder.parent} in NNPDF_THEORY_PATH.")
    return {"name": name, "path": str(folder), "tables": len(jobs), "built": len(missing)}


def _provenance(job: _Job) -> dict[str, str]:
    libraries = ["hoppet", "pineappl", "nnpdf-data", *["yadism", "LeProHQ"] * job.needs_yadism]
    versions = [f"nnpdf-tools {__version__}", *(f"{name} {version(name)}" for name in libraries)]
    return {"origin": job.origin, "made_with": ", ".join(versions)}


def _plan(
    name: str, parameters: str, datasets: Sequence[str], grids: Path | None, folder: Path
) -> tuple[TheoryCard, list[_Job], list[_Job]]:
    if not THEORY_NAME.fullmatch(name):
        raise InputError(
            f"{name} cannot name a theory. Start with a letter, and use letters, digits and _.+-"
        )
    changes = _read_changes(parameters)
    base = find_theory_card(changes.base)
    given = changes.model_dump(exclude_unset=True, exclude={"base"})
    if "FNS" not in given and "PTO" in given and base.FNS.startswith("FONLL"):
        given["FNS"] = f"FONLL-{'ABC'[given['PTO']]}"  # as NNPDF's theories of that order have
    # The base's orders and numbers of flavours go with its own scales and PTO.
    implied = {"nf0": {"Q0", "mc"}, "nfref": {"Qref"}, "PTODIS": {"PTO", "FNS"}}
    reset = {key: None for key, causes in implied.items() if causes & given.keys()}
    theory = TheoryCard.model_validate(base.parameters | given | reset | {"ID": name})
    check_theory(theory, "build")

    errors = ErrorCollector()
    sources = dict(_sources(datasets, grids, errors))
    errors.raise_if_any(f"Theory {name} cannot be built")
    jobs = [_Job(table_path(folder, table), source) for table, source in sources.items()]
    missing = sorted((job for job in jobs if not job.is_done), key=lambda job: -job.bins)
    if any(job.needs_yadism for job in missing) and not find_spec("yadism"):
        raise InputError("DIS tables need yadism. Install nnpdf-tools with its `theory` extra.")
    if manifest_path(folder).exists() or any(folder.glob("fastkernel/*")):
        _check_same_theory(folder, theory, jobs)
    else:
        write_manifest(folder, theory, changes.model_dump(exclude_unset=True))
    return theory, jobs, missing


def _read_changes(parameters: str) -> TheoryChanges:
    if re.fullmatch(r"\d(_?\d){0,17}", parameters, re.ASCII):
        return TheoryChanges.model_validate({"base": parameters})
    if not Path(parameters).is_file():
        raise InputError(f"--theory {parameters} is neither a number nor a file. Give one of them.")
    return load(TheoryChanges, Path(parameters))


def _check_same_theory(folder: Path, theory: TheoryCard, jobs: list[_Job]) -> None:
    stored = read_manifest(folder)
    if keys := [key for key, value in theory if value != getattr(stored, key)]:
        raise InputError(f"{folder} was built with another {', '.join(keys)}. Choose another name.")
    for job in jobs:
        if job.path.exists() and read_provenance(job.path).get("origin") != job.origin:
            raise InputError(
                f"{job.path} was not made from {job.origin}. Delete it, or choose another name."
            )


def _sources(
    datasets: Sequence[str], grids: Path | None, errors: ErrorCollector
) -> Iterator[tuple[str, Definition | Path]]:
    for dataset, variants in (pair for given in datasets for pair in _listed(given)):
        yield from (errors.attempt(_sources_of, dataset, variants, grids) or {}).items()


def _listed(given: str) -> list[tuple[str, tuple[str, ...]]]:
    """Return a dataset, or those of a card, with their variants."""
    if not (Path(given).is_file() or Path(given).suffix.lower() in (".yml", ".yaml")):
        return [(given, ())]
    card = load_card(Path(given))
    data = [(entry.dataset, entry.variant) for entry in card.dataset_inputs]
    return data + [(entry.dataset, ()) for entry in card.constraints]


def _sources_of(
    name: str, variants: tuple[str, ...], grids: Path | None
) -> dict[str, Definition | Path]:
    """Return the source of each table of a dataset. A user's grid comes before our own code."""
    dataset = Catalogue.default().find(name, variants)
    if dataset.recipe is None:
        raise InputError(f"{name} has no FK tables in nnpdf-data. Remove it.")
    sources: dict[str, Definition | Path] = {}
    for operand in dataset.recipe.operands:
        brought = {
            table: path
            for table in operand
            for suffix in ("pineappl", "pineappl.lz4")
            if grids and (path := grids / f"{table}.{suffix}").is_file()
        }
        if len(brought) == len(operand) and not dataset.recipe.shifts:
            _check_bins(dataset, list(brought.values()))
        sources |= brought or table_definitions(dataset, operand)
    if lacking := [
        f"{table}.pineappl.lz4" for table in dataset.recipe.tables if table not in sources
    ]:
        raise InputError(f"{name} needs the grids {', '.join(lacking)}. Give them with --grids.")
    return sources


def _check_bins(dataset: Dataset, grids: list[Path]) -> None:
    """Refuse grids that do not have one bin for each point.

    Bins are matched to points by their order. The denominator of a ratio may have just one.
    """
    bins = sum(read_grid(path).bins() for path in grids)
    if bins != dataset.size and not (
        bins == 1 and dataset.recipe and len(dataset.recipe.operands) == 2
    ):
        raise InputError(
            f"{dataset.name} has {dataset.size} points, but {', '.join(map(str, grids))} has "
            f"{bins} bins. Bring grids with a bin for each point."
        )
