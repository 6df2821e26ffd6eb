"""Find out which tables a theory and its scale variations lack, and what each is made from."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from nnpdf_tools.data.dataset import Dataset
from nnpdf_tools.data.observables import DisObservable
from nnpdf_tools.data.theory_card import TheoryCard
from nnpdf_tools.data.theory_support import check_theory
from nnpdf_tools.errors import InputError
from nnpdf_tools.storage.digests import digest
from nnpdf_tools.theory.building.definitions import Definition, table_definitions
from nnpdf_tools.theory.building.grids import read_grid
from nnpdf_tools.theory.locations import table_path
from nnpdf_tools.theory.manifest import manifest_path, read_manifest, write_manifest
from nnpdf_tools.theory.pineappl_file import is_outdated, read_provenance


@dataclass(frozen=True)
class Source:
    """What a table is made from: its definition, or the grid at a path."""

    table: str
    made_from: Definition | Path
    is_data: bool  # and not a constraint, which needs no variations

    @property
    def bins(self) -> int:
        """Count the bins that report their progress. A grid counts as one."""
        return 1 if isinstance(self.made_from, Path) else len(self.made_from.points)

    @property
    def needs_yadism(self) -> bool:
        """Whether the table needs DIS coefficient functions."""
        return isinstance(getattr(self.made_from, "observable", None), DisObservable)

    @cached_property
    def origin(self) -> str:
        """The words by which a table's file says what it was made from."""
        if isinstance(self.made_from, Path):
            return f"the grid with the fingerprint {digest([self.made_from])}"
        return repr(self.made_from.observable)


class Target(NamedTuple):
    """A theory to build, its folder, and what its manifest says that it was derived from."""

    theory: TheoryCard
    folder: Path
    origin: dict[str, Any]
    is_variation: bool = False

    @classmethod
    def variation(cls, centre: str, theory: TheoryCard, folder: Path) -> "Target":
        """Return the target for a scale variation of the theory named `centre`."""
        return cls(theory, folder, {"base": centre, "XIF": theory.XIF, "XIR": theory.XIR}, True)


class Job(NamedTuple):
    """One table, and the theories that lack it."""

    source: Source
    targets: list[Target]


def plan_jobs(targets: Sequence[Target], sources: Iterable[Source]) -> list[Job]:
    """Return the work to do, largest first. Unless something is refused, write the manifests."""
    sources = sorted({source.table: source for source in sources}.values(), key=lambda s: -s.bins)
    new = [t for t in targets if not _is_started(t.folder)]
    for target in targets:
        check_theory(target.theory, "build")
        if target not in new:
            _check_same_theory(target)
    jobs = [Job(source, [t for t in targets if _lacks(t, source)]) for source in sources]
    jobs = [job for job in jobs if job.targets]
    if any(job.source.needs_yadism for job in jobs) and not find_spec("yadism"):
        raise InputError(
            f"Building the DIS tables of theory {jobs[0].targets[0].theory.ID} needs yadism. "
            "Install nnpdf-tools with its `theory` extra."
        )
    for target in new:
        write_manifest(target.folder, target.theory, target.origin)
    return jobs


def _is_started(folder: Path) -> bool:
    return manifest_path(folder).exists() or any(folder.glob("fastkernel/*"))


def _check_same_theory(target: Target) -> None:
    stored, wanted = read_manifest(target.folder).parameters, target.theory.parameters
    if keys := [key for key in wanted if wanted[key] != stored[key]]:
        raise InputError(
            f"{target.folder} was built with another {', '.join(keys)}. Delete it, or choose "
            "another name."
        )


def _lacks(target: Target, source: Source) -> bool:
    if target.is_variation and not source.is_data:
        return False
    if not (path := table_path(target.folder, source.table)).exists():
        return True
    if (provenance := read_provenance(path)).get("origin") != source.origin:
        raise InputError(
            f"{path} was not made from {source.origin}. Delete it, or choose another name."
        )
    return is_outdated(provenance)


def sources_of(dataset: Dataset, grids: Path | None) -> list[Source]:
    """Return the source of each table of a dataset. A user's grid comes before our own code."""
    if dataset.recipe is None:
        raise InputError(f"{dataset.name} has no FK tables in nnpdf-data, so none can be built.")
    found: dict[str, Definition | Path] = {}
    for operand in dataset.recipe.operands:
        brought = dict(_grids_of(operand, grids)) if grids else {}
        if len(brought) == len(operand) and not dataset.recipe.shifts:
            _check_bins(dataset, list(brought.values()))
        found |= brought or table_definitions(dataset, operand)
    if lacking := [
        f"{table}.pineappl.lz4" for table in dataset.recipe.tables if table not in found
    ]:
        raise InputError(
            f"{dataset.name} needs the grids {', '.join(lacking)}. Give them with --grids."
        )
    return [Source(table, made_from, dataset.role == "data") for table, made_from in found.items()]


def _grids_of(tables: Sequence[str], folder: Path) -> Iterator[tuple[str, Path]]:
    for table in tables:
        for suffix in ("pineappl", "pineappl.lz4"):
            if (path := folder / f"{table}.{suffix}").is_file():
                yield table, path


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
