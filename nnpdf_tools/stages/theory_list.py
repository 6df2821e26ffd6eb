"""`nnpdf theory list`: show the installed theories."""

from typing import Any

from nnpdf_tools.data.catalogue import Catalogue
from nnpdf_tools.errors import InputError
from nnpdf_tools.theory.locations import find_theory, installed_theories, table_path


def list_theories() -> dict[str, Any]:
    """Return the installed theories, and the datasets that each has tables for."""
    recipes = [
        (dataset.name, dataset.recipe)
        for dataset in Catalogue.default().datasets()
        if dataset.recipe
    ]
    return {
        "theories": [
            {
                "id": theory_id,
                "path": str(folder),
                "summary": _summary(theory_id),
                "datasets": sorted({
                    name
                    for name, recipe in recipes
                    if all(table_path(folder, table).is_file() for table in recipe.tables)
                }),
            }
            for theory_id, folder in installed_theories().items()
        ]
    }  # fmt: skip


def _summary(theory_id: int | str) -> str:
    try:
        theory = find_theory(theory_id)
    except InputError as error:
        return str(error)
    return (
        f"{theory.order_name}, {theory.FNS}, {'fitted' if theory.IC else 'perturbative'} charm, "
        f"{theory.ModEv} evolution from {theory.Q0:g} GeV, alpha_s({theory.Qref:g}) = "
        f"{theory.alphas:g}, mc = {theory.mc:g}, mb = {theory.mb:g}"
    )
