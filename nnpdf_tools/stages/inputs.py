"""Find all that a card names, and report all that is missing in one message."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nnpdf_tools.arrays import Array, Int
from nnpdf_tools.card.schema import Card, DatasetInput
from nnpdf_tools.console import notice
from nnpdf_tools.data.catalogue import Entry, find_dataset, process_types
from nnpdf_tools.data.cuts import is_aimed_at, kept_points, standard_rules
from nnpdf_tools.data.theory_card import TheoryCard
from nnpdf_tools.errors import InputError, Search, suggestion
from nnpdf_tools.pdf.reading import find_member
from nnpdf_tools.stages.run_state import Run
from nnpdf_tools.theory.locations import cfactor_path, find_theory, find_theory_folder, table_path

_DATA, _POSITIVE, _INTEGRABLE = "dataset_inputs", "posdatasets", "integdatasets"
_HOMES = {"NNPDF_POS": _POSITIVE, "NNPDF_INTEG": _INTEGRABLE, "": _DATA}  # by the name's start


@dataclass(frozen=True)
class Selection:
    """A dataset, and the points of it that pass the cuts."""

    entry: Entry
    kept: Int[Array, "point"]
    cfactors: tuple[str, ...]


class Installed(NamedTuple):
    """A theory, and the folder of its tables."""

    card: TheoryCard
    folder: Path


@dataclass(frozen=True)
class Inputs:
    theory: TheoryCard
    data: list[Selection]
    constraints: list[Selection]  # in the order of Card.constraints
    installed: dict[int | str, Installed]
    pdfs: dict[str, Path]
    files: list[Path]  # all that the data, the tables and the PDFs are read from


def find_inputs(
    run: Run,
    theories: Sequence[int | str] = (),
    pdfs: Sequence[str] = (),
    search: Search | None = None,
) -> Inputs:
    """Look up the card's datasets, their FK tables in these theories, and these PDF sets.

    Only the card's own theory needs tables for the constraints.
    """
    card, search = run.card, search or Search()
    theory = search.find(find_theory, card.theory.theoryid)
    cutting = [search.find(find_theory, t.theoryid) for t in card.datacuts.cuts_intersection_spec]
    installed = {name: found for name in theories if (found := search.find(_installed, name))}
    beside = [run.files.lhapdf.parent]
    members = {name: path for name in pdfs if (path := search.find(find_member, name, beside))}
    wanted = [(given, _DATA) for given in card.dataset_inputs]
    wanted += [(DatasetInput(dataset=c.dataset), _POSITIVE) for c in card.positivity.posdatasets]
    wanted += [
        (DatasetInput(dataset=c.dataset), _INTEGRABLE) for c in card.integrability.integdatasets
    ]
    _check_rule_targets(card, search)
    selections, files = [], list(members.values())
    for given, key in wanted:
        if (entry := search.find(_find_entry, given, key)) is None:
            continue
        files += entry.files
        for name, (_, folder) in installed.items():
            if key == _DATA or name == card.theory.theoryid:
                files += search.find(_table_files, entry, given.cfac, folder) or ()
        if theory and all(cutting):
            kept = search.find(_cut, entry, card, cutting or [theory])
            selections += [] if kept is None else [Selection(entry, kept, given.cfac)]
    search.report(f"{run.source} cannot be used as it is")
    assert theory is not None, "a missing theory was reported"
    _note_idle_rules(card, [selection.entry for selection in selections])
    data = len(card.dataset_inputs)
    return Inputs(theory, selections[:data], selections[data:], installed, members, files)


def _installed(theory_id: int | str) -> Installed:
    return Installed(find_theory(theory_id), find_theory_folder(theory_id))


def _find_entry(given: DatasetInput, listed_in: str) -> Entry:
    entry = find_dataset(given.dataset, given.variant)
    home = next(key for prefix, key in _HOMES.items() if entry.name.startswith(prefix))
    if home != listed_in:
        raise InputError(f"{entry.name} is in {listed_in}. Move it to {home}.")
    if home == _DATA and not (entry.central and entry.uncertainties):
        cure = f"Choose a variant: {', '.join(entry.variants)}" if entry.variants else "Remove it"
        raise InputError(f"{entry.name} has no data or no uncertainties. {cure}.")
    return entry


def _table_files(entry: Entry, cfactors: tuple[str, ...], folder: Path) -> list[Path]:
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


def _cut(entry: Entry, card: Card, theories: list[TheoryCard]) -> Int[Array, "point"]:
    kept = reduce(np.intersect1d, (kept_points(entry, card, theory) for theory in theories))
    if len(kept) == 0:
        raise InputError(f"the cuts leave no point of {entry.name}. Loosen them, or remove it.")
    return kept


def _check_rule_targets(card: Card, search: Search) -> None:
    """A misspelt target would leave points in the fit that were meant to be cut."""
    rules, known = card.added_filter_rules, {*process_types(), "DIS_ALL"}
    for name in [*card.drop_internal_rules, *(name for rule in rules for name in rule.dataset)]:
        search.find(find_dataset, name)
    search.problems += [
        f"process type {kind} of added_filter_rules is not in nnpdf-data.{suggestion(kind, known)}"
        for rule in rules
        if (kind := rule.process_type) is not None and kind not in known
    ]


def _note_idle_rules(card: Card, entries: list[Entry]) -> None:
    for number, rule in enumerate(card.added_filter_rules):
        if not any(is_aimed_at(rule, entry) for entry in entries):
            notice(f"Note: added_filter_rules[{number}] applies to no dataset of the card.")
    with_rules = {name for rule in standard_rules() for name in rule.dataset}
    for name in sorted(set(card.drop_internal_rules) - (with_rules & {e.name for e in entries})):
        notice(f"Note: drop_internal_rules has no effect on {name}.")
