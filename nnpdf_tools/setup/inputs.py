"""Find all that a card names, and report all that is missing in one message."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nnpdf_tools.arrays import Array, Int
from nnpdf_tools.card.data import DatasetInput
from nnpdf_tools.card.schema import Card
from nnpdf_tools.console import note_once
from nnpdf_tools.data.catalogue import Catalogue, package_folder
from nnpdf_tools.data.cuts import kept_points
from nnpdf_tools.data.dataset import Dataset
from nnpdf_tools.data.normalised import note_redundant_bin
from nnpdf_tools.data.theory_card import TheoryCard
from nnpdf_tools.errors import ErrorCollector, InputError
from nnpdf_tools.rundir.consistency import differences_from
from nnpdf_tools.rundir.find_sets import find_member
from nnpdf_tools.rundir.records import read_setup
from nnpdf_tools.rundir.run import Run
from nnpdf_tools.setup.cuts_of_fit import points_of_fit
from nnpdf_tools.setup.rule_checks import check_rule_targets, note_rules_without_effect
from nnpdf_tools.theory.locations import cfactor_path, find_theory, find_theory_folder, table_path
from nnpdf_tools.theory.older_layout import find_recipe, is_older

_CARD_KEYS = {
    "data": "dataset_inputs",
    "positivity": "posdatasets",
    "integrability": "integdatasets",
}


@dataclass(frozen=True)
class CutDataset:
    """A dataset, and the points of it that pass the cuts."""

    dataset: Dataset
    kept: Int[Array, "point"]
    cfactors: tuple[str, ...]
    variants: tuple[str, ...] = ()  # which choose among the tables of an older theory


class InstalledTheory(NamedTuple):
    """A theory, and the folder of its tables."""

    card: TheoryCard
    folder: Path


@dataclass(frozen=True)
class Inputs:
    """All that a card names, as it was found: datasets with their cuts, theories and PDF sets."""

    catalogue: Catalogue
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
    catalogue = Catalogue.default()
    theory = errors.attempt(find_theory, card.theory.theoryid)
    cutting = [
        errors.attempt(find_theory, t.theoryid) for t in card.datacuts.cuts_intersection_spec
    ]
    installed = {
        name: found for name in theories if (found := errors.attempt(find_installed, name))
    }
    pdf_files = {name: path for name in pdfs if (path := errors.attempt(find_pdf, run, name))}
    wanted = [(given, "data") for given in card.dataset_inputs]
    wanted += [(DatasetInput(dataset=c.dataset), "positivity") for c in card.positivity.posdatasets]
    wanted += [
        (DatasetInput(dataset=c.dataset), "integrability") for c in card.integrability.integdatasets
    ]
    check_rule_targets(card, catalogue, errors)
    selections, files = [], list(pdf_files.values())
    for given, role in wanted:
        if (dataset := errors.attempt(_find_dataset, catalogue, given, role)) is None:
            continue
        files += dataset.files
        for name, (_, folder) in installed.items():
            if role == "data" or name == card.theory.theoryid:
                files += (
                    errors.attempt(table_files, dataset, given.variant, given.cfac, folder) or ()
                )
        if theory and all(cutting):
            is_exempt = dataset.name in card.datacuts.do_not_require_similarity_for
            by = [theory] if is_exempt and card.datacuts.compares_predictions else cutting
            kept = errors.attempt(_cut, dataset, card, by or [theory])
            if kept is not None:
                selections.append(CutDataset(dataset, kept, given.cfac, given.variant))
    errors.raise_if_any(f"{run.source} cannot be used as it is", run.source)
    assert theory is not None, "a missing theory was reported"
    note_rules_without_effect(
        card, [selection.dataset for selection in selections], [*filter(None, cutting)] or [theory]
    )
    data = len(card.dataset_inputs)
    if card.datacuts.compares_predictions:
        from nnpdf_tools.setup.similar_predictions import cut_where_they_differ  # reads tables

        selections[:data] = cut_where_they_differ(run, catalogue, selections[:data])
    if own := installed.get(card.theory.theoryid):
        _note_unused_nnlo_factors(own, selections[:data])
    for cut in selections[:data]:
        note_redundant_bin(cut.dataset, cut.kept)
    return Inputs(
        catalogue, theory, selections[:data], selections[data:], installed, pdf_files, files
    )


def changed_cuts(run: Run, inputs: Inputs) -> str | None:
    """Return a message if the cuts now keep other points than the run's set-up has."""
    if run.files.setup.exists() and not differences_from(run, run.files.setup, "set-up"):
        stored = read_setup(run.files.setup).data.measurements
        for then, now in zip(stored, inputs.data, strict=True):
            if not np.array_equal(then.kept, now.kept):
                return f"The cuts of {then.name} changed since {run.files.path} was set up."
    return None


def check_same_points(run: Run, inputs: Inputs) -> None:
    """Refuse to go on if the cuts have changed since the run was set up."""
    if message := changed_cuts(run, inputs):
        raise InputError(f"{message} Start a new run with -o.")


def find_pdf(run: Run, name: str) -> Path:
    """Return the file of a PDF that the card names.

    The run's own set is searched last, since a fit cannot be made from its own result.
    """
    beside, is_own = [run.files.lhapdf.parent], name.split("/")[0] == run.files.lhapdf.name
    return find_member(name, last=beside) if is_own else find_member(name, first=beside)


def find_installed(theory_id: int | str) -> InstalledTheory:
    """Return a theory with the folder of its tables."""
    return InstalledTheory(find_theory(theory_id), find_theory_folder(theory_id))


def _find_dataset(catalogue: Catalogue, given: DatasetInput, role: str) -> Dataset:
    dataset = catalogue.find(given.dataset, given.variant)
    if dataset.role != role:
        raise InputError(
            f"{dataset.name} is in {_CARD_KEYS[role]}. Move it to {_CARD_KEYS[dataset.role]}."
        )
    if role == "data" and not (dataset.central and dataset.uncertainties):
        cure = f"Choose a variant: {', '.join(dataset.variants)}." * bool(dataset.variants)
        raise InputError(
            f"{dataset.name} has no data or no uncertainties. {cure or 'It cannot be fitted.'}"
        )
    if not dataset.kinematics.is_relative_to(package_folder()):
        note_once(
            f"{dataset.name} is read from {dataset.kinematics.parent}, as n3fit's profile says."
        )
    return dataset


def table_files(
    dataset: Dataset, variants: tuple[str, ...], cfactors: tuple[str, ...], folder: Path
) -> list[Path]:
    """Return the files of a dataset's FK tables and C-factors. Refuse it if any is missing."""
    recipe, paths = find_recipe(folder, dataset, variants)
    tables = recipe.tables
    paths += [table_path(folder, table) for table in tables]
    paths += [cfactor_path(folder, cfactor, table) for cfactor in cfactors for table in tables]
    if missing := [os.path.relpath(path, folder) for path in paths if not path.is_file()]:
        raise InputError(
            f"{dataset.name} needs {', '.join(missing)} in {folder}. Install that, or choose a "
            "theory that has it."
        )
    return paths


def _note_unused_nnlo_factors(theory: InstalledTheory, data: list[CutDataset]) -> None:
    """Name the datasets that stay at NLO. Cards for newer theories need no QCD factors."""
    if theory.card.PTO < 2 or not is_older(theory.folder):
        return
    if names := [
        cut.dataset.name
        for cut in data
        if not any(cfactor.startswith("QCD") for cfactor in cut.cfactors)
        for table in find_recipe(theory.folder, cut.dataset, cut.variants)[0].tables[:1]
        if cfactor_path(theory.folder, "QCD", table).is_file()
    ]:
        note_once(
            f"{', '.join(names)}: the prediction is only NLO. For NNLO in theory {theory.card.ID}, "
            "add QCD to cfac."
        )


def _cut(dataset: Dataset, card: Card, theories: list[TheoryCard]) -> Int[Array, "point"]:
    if card.datacuts.fit and dataset.role == "data":
        return some_points(dataset, points_of_fit(card.datacuts.fit, dataset))
    kept = reduce(np.intersect1d, (kept_points(dataset, card, theory) for theory in theories))
    return some_points(dataset, kept)


def some_points(dataset: Dataset, kept: Int[Array, "point"]) -> Int[Array, "point"]:
    """Return the points that pass the cuts, or refuse a dataset that has none."""
    if len(kept) == 0:
        raise InputError(
            f"the cuts leave no point of {dataset.name}. Loosen them, or take it out of the card, "
            "which gives the same fit."
        )
    return kept
