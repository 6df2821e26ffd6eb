"""Find all that a card names, and report all that is missing in one message."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nnpdf_tools.arrays import Array, Int
from nnpdf_tools.card.schema import Card, DatasetInput
from nnpdf_tools.console import note_once
from nnpdf_tools.data.catalogue import Dataset, find_dataset, package_folder, process_types
from nnpdf_tools.data.cuts import SCHEMES, applies_to, holds_in, kept_points, standard_rules
from nnpdf_tools.data.theory_card import TheoryCard
from nnpdf_tools.errors import ErrorCollector, InputError, suggestion
from nnpdf_tools.rundir.known_faults import find_pdf
from nnpdf_tools.rundir.records import read_setup
from nnpdf_tools.rundir.run import Run
from nnpdf_tools.theory.locations import cfactor_path, find_theory, find_theory_folder, table_path

_DATA, _POSITIVE, _INTEGRABLE = "dataset_inputs", "posdatasets", "integdatasets"
_HOMES = {"NNPDF_POS": _POSITIVE, "NNPDF_INTEG": _INTEGRABLE, "": _DATA}  # by the name's start


@dataclass(frozen=True)
class CutDataset:
    """A dataset, and the points of it that pass the cuts."""

    entry: Dataset
    kept: Int[Array, "point"]
    cfactors: tuple[str, ...]


class InstalledTheory(NamedTuple):
    """A theory, and the folder of its tables."""

    card: TheoryCard
    folder: Path


@dataclass(frozen=True)
class Inputs:
    theory: TheoryCard
    data: list[CutDataset]
    constraints: list[CutDataset]  # in the order of Card.constraints
    installed: dict[int | str, InstalledTheory]
    pdfs: dict[str, Path]
    files: list[Path]  # all that the data, the tables and the PDFs are read from


def find_inputs(
    run: Run,
    theories: Sequence[int | str] = (),
    pdfs: Sequence[str] = (),
    errors: ErrorCollector | None = None,
) -> Inputs:
    """Look up the card's datasets, their FK tables in these theories, and these PDF sets.

    Only the card's own theory needs tables for the constraints.
    """
    card, errors = run.card, errors or ErrorCollector()
    theory = errors.attempt(find_theory, card.theory.theoryid)
    cutting = [
        errors.attempt(find_theory, t.theoryid) for t in card.datacuts.cuts_intersection_spec
    ]
    installed = {name: found for name in theories if (found := errors.attempt(_installed, name))}
    members = {name: path for name in pdfs if (path := errors.attempt(_find_pdf, run, name))}
    wanted = [(given, _DATA) for given in card.dataset_inputs]
    wanted += [(DatasetInput(dataset=c.dataset), _POSITIVE) for c in card.positivity.posdatasets]
    wanted += [
        (DatasetInput(dataset=c.dataset), _INTEGRABLE) for c in card.integrability.integdatasets
    ]
    _check_rule_targets(card, errors)
    selections, files = [], list(members.values())
    for given, key in wanted:
        if (entry := errors.attempt(_find_entry, given, key)) is None:
            continue
        files += entry.files
        for name, (_, folder) in installed.items():
            if key == _DATA or name == card.theory.theoryid:
                files += errors.attempt(_table_files, entry, given.cfac, folder) or ()
        if theory and all(cutting):
            kept = errors.attempt(_cut, entry, card, cutting or [theory])
            selections += [] if kept is None else [CutDataset(entry, kept, given.cfac)]
    errors.raise_if_any(f"{run.source} cannot be used as it is")
    assert theory is not None, "a missing theory was reported"
    _note_rules_without_effect(
        card, [selection.entry for selection in selections], [*filter(None, cutting)] or [theory]
    )
    data = len(card.dataset_inputs)
    return Inputs(theory, selections[:data], selections[data:], installed, members, files)


def changed_cuts(run: Run, inputs: Inputs) -> str | None:
    """Say so if other points pass the cuts now than the run has stored for this card."""
    if run.files.setup.exists() and not run.differences_from(run.files.setup, "set-up"):
        stored = read_setup(run.files.setup).data.measurements
        for then, now in zip(stored, inputs.data, strict=True):
            if not np.array_equal(then.kept, now.kept):
                return f"The cuts of {then.name} changed since {run.files.path} was set up."
    return None


def check_same_points(run: Run, inputs: Inputs) -> None:
    if news := changed_cuts(run, inputs):
        raise InputError(f"{news} Start a new run with -o.")


def _find_pdf(run: Run, name: str) -> Path:
    """The run's own set comes last, since a fit cannot be made from its own result."""
    beside, is_own = [run.files.lhapdf.parent], name.split("/")[0] == run.files.lhapdf.name
    return find_pdf(name, last=beside) if is_own else find_pdf(name, first=beside)


def _installed(theory_id: int | str) -> InstalledTheory:
    return InstalledTheory(find_theory(theory_id), find_theory_folder(theory_id))


def _find_entry(given: DatasetInput, listed_in: str) -> Dataset:
    entry = find_dataset(given.dataset, given.variant)
    home = next(key for prefix, key in _HOMES.items() if entry.name.startswith(prefix))
    if home != listed_in:
        raise InputError(f"{entry.name} is in {listed_in}. Move it to {home}.")
    if home == _DATA and not (entry.central and entry.uncertainties):
        cure = f"Choose a variant: {', '.join(entry.variants)}" if entry.variants else "Remove it"
        raise InputError(f"{entry.name} has no data or no uncertainties. {cure}.")
    if not entry.kinematics.is_relative_to(package_folder()):
        note_once(f"{entry.name} is read from {entry.kinematics.parent}, as n3fit's profile says.")
    return entry


def _table_files(entry: Dataset, cfactors: tuple[str, ...], folder: Path) -> list[Path]:
    if entry.recipe is None:
        raise InputError(f"{entry.name} has no FK tables in nnpdf-data. Remove it.")
    tables = entry.recipe.tables
    paths = [table_path(folder, table) for table in tables]
    paths += [cfactor_path(folder, cfactor, table) for cfactor in cfactors for table in tables]
    if missing := [str(path.relative_to(folder)) for path in paths if not path.is_file()]:
        raise InputError(
            f"{entry.name} needs {', '.join(missing)} in {folder}. Install that, or remove it."
        )
    return paths


def _cut(entry: Dataset, card: Card, theories: list[TheoryCard]) -> Int[Array, "point"]:
    kept = reduce(np.intersect1d, (kept_points(entry, card, theory) for theory in theories))
    if len(kept) == 0:
        raise InputError(f"the cuts leave no point of {entry.name}. Loosen them, or remove it.")
    return kept


def _check_rule_targets(card: Card, errors: ErrorCollector) -> None:
    """A misspelt target or condition would leave points in the fit that were meant to be cut."""
    rules = card.added_filter_rules
    for name in [*card.drop_internal_rules, *(name for rule in rules for name in rule.dataset)]:
        errors.attempt(find_dataset, name)
    known = {*process_types(), "DIS_ALL"} if any(rule.process_type for rule in rules) else set()
    for number, rule in enumerate(rules):
        key, kind = f"added_filter_rules[{number}]", rule.process_type
        if kind is not None and kind not in known:
            hint = suggestion(kind, known)
            errors.problems.append(f"process type {kind} of {key} is not in nnpdf-data.{hint}")
        if rule.FNS is not None and rule.FNS.upper() not in SCHEMES:
            schemes = " or ".join(SCHEMES)
            errors.problems.append(f"{key}.FNS is {rule.FNS}, which no theory has. Use {schemes}.")
        if rule.PTO == "LO-":
            errors.problems.append(f"{key}.PTO is LO-, but no theory is below LO. Use LO or NLO-.")


def _note_rules_without_effect(
    card: Card, entries: list[Dataset], theories: list[TheoryCard]
) -> None:
    for number, rule in enumerate(card.added_filter_rules):
        if not any(applies_to(rule, entry) for entry in entries):
            note_once(f"added_filter_rules[{number}] applies to no dataset of the card.")
        elif not any(holds_in(rule, theory) for theory in theories):
            ids = " or ".join(str(theory.ID) for theory in theories)
            note_once(f"added_filter_rules[{number}] has no effect in theory {ids}.")
    with_rules = {name for rule in standard_rules() for name in rule.dataset}
    for name in sorted(set(card.drop_internal_rules) - (with_rules & {e.name for e in entries})):
        note_once(f"drop_internal_rules has no effect on {name}.")
