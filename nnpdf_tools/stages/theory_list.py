"""`nnpdf theory list`: show the theories, and what can be done with each."""

from contextlib import suppress
from pathlib import Path
from typing import Any, get_args

from nnpdf_tools.data.catalogue import Catalogue
from nnpdf_tools.data.dataset import Dataset
from nnpdf_tools.data.theory_card import TheoryCard, theory_ids
from nnpdf_tools.data.theory_support import Use, unsupported
from nnpdf_tools.errors import InputError
from nnpdf_tools.evolution.choice import missing_for_evolution
from nnpdf_tools.theory.locations import find_operator, find_theory, installed_theories, table_path
from nnpdf_tools.theory.older_layout import find_recipe


def list_theories(*, everything: bool = False) -> dict[str, Any]:
    """Return the installed theories, or with `everything` also all those of nnpdf-data.

    Each has the datasets that it has tables for. `can` says whether it can be fitted, evolved and
    built, and `why_not` has the reasons.
    """
    datasets = Catalogue.default().datasets()

    def covered(folder: Path) -> set[str]:
        return {dataset.name for dataset in datasets if _has_tables(folder, dataset)}

    installed = installed_theories()
    others = [number for number in theory_ids() if everything and number not in installed]
    return {
        "theories": [
            {
                "id": theory_id,
                "path": folder and str(folder),
                **_described(theory_id),
                "datasets": sorted(covered(folder)) if folder else [],
            }
            for theory_id, folder in [*installed.items(), *((number, None) for number in others)]
        ]
    }


def _has_tables(folder: Path, dataset: Dataset) -> bool:
    """Tell whether a theory has a dataset's tables, for any variant."""
    for variants in [(), *((variant,) for variant in dataset.variants)]:
        with suppress(InputError):
            recipe, _ = find_recipe(folder, dataset, variants)
            if all(table_path(folder, table).is_file() for table in recipe.tables):
                return True
    return False


def _described(theory_id: int | str) -> dict[str, Any]:
    try:
        theory = find_theory(theory_id)
    except InputError as error:
        summary, reasons = str(error), {use: ["its card cannot be read"] for use in get_args(Use)}
    else:
        summary, reasons = (
            _summary(theory),
            {use: unsupported(theory, use) for use in get_args(Use)},
        )
        if not reasons["evolve"] and (cure := missing_for_evolution(theory, find_operator(theory))):
            reasons["evolve"] = [f"eko's own N3LO splitting functions, until you {cure}"]
    return {
        "summary": summary,
        "can": {use: not found for use, found in reasons.items()},
        "why_not": {use: found for use, found in reasons.items() if found},
    }


def _summary(theory: TheoryCard) -> str:
    more = f", XIF = {theory.XIF:g}, XIR = {theory.XIR:g}" * ((theory.XIF, theory.XIR) != (1, 1))
    more += ", meant for polarised fits" * theory.is_for_polarised_fits
    return (
        f"{theory.order_name}, {theory.FNS}, {'fitted' if theory.IC else 'perturbative'} charm, "
        f"{theory.ModEv} evolution from {theory.Q0:g} GeV, alpha_s({theory.Qref:g}) = "
        f"{theory.alphas:g}, mc = {theory.mc:g}, mb = {theory.mb:g}{more}"
    )
