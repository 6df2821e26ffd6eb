"""Choose how a theory is evolved: by our own solution, or else with NNPDF's operator of eko."""

import sys
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from nnpdf_tools.data.theory_card import TheoryCard
from nnpdf_tools.data.theory_support import check_theory
from nnpdf_tools.errors import InputError, how_to_fetch
from nnpdf_tools.evolution.coupling import lowest_scale
from nnpdf_tools.evolution.numba_mode import without_numba

if TYPE_CHECKING:
    from nnpdf_tools.evolution.eko_operator import EkoEvolution
    from nnpdf_tools.evolution.replicas import Evolution


def missing_for_evolution(theory: TheoryCard, operator: Path | None) -> str:
    """Say what the user must still do to evolve a theory. `operator` is its eko's, if installed."""
    cures = {
        f"run `nnpdf get eko {theory.ID}`": operator is None,
        "install nnpdf-tools with its `theory` extra": not find_spec("eko"),
    }
    return " and ".join(cure for cure in cures if cures[cure] and theory.has_kernels_of_eko)


def check_evolvable(theory: TheoryCard, operator: Path | None, card: Path | None = None) -> None:
    """Refuse a theory that cannot be evolved here as its FK tables were. `card` has named it."""
    check_theory(theory, "evolve")
    if theory.has_kernels_of_eko and isinstance(theory.ID, str):
        raise InputError(
            f"The base of {theory.ID} has eko's own N3LO splitting functions, whose operator "
            "cannot be changed. Choose a base such as 41000100."
        )
    if cure := missing_for_evolution(theory, operator):
        raise InputError(
            f"Theory {theory.ID} has eko's own N3LO splitting functions, so only NNPDF's operator "
            f"can evolve it. First {cure}." + f" {how_to_fetch(card)}" * bool(card and not operator)
        )


def evolution_of(
    theory: TheoryCard, operator: Path | None, *, vary_scale: bool = False
) -> "Evolution | EkoEvolution":
    """Return what evolves a theory's PDFs to the nodes of a set, with its XIF if asked."""
    if vary_scale and theory.has_kernels_of_eko:
        raise InputError(
            f"NNPDF's operator of theory {theory.ID} has no varied scale. Drop --vary-scale."
        )
    check_evolvable(theory, operator)
    if vary_scale and (lowest := lowest_scale(theory.model_copy(update={"XIR": 1}))) > theory.Q0:
        raise InputError(
            f"With XIF: {theory.XIF:g}, the coupling is too large below Q = {lowest:g} GeV. "
            "Choose a theory with such a Q0, or drop --vary-scale."
        )
    if not (theory.has_kernels_of_eko and operator):
        from nnpdf_tools.evolution.replicas import Evolution

        return Evolution(theory, xif=theory.XIF if vary_scale else 1.0)
    if "eko" not in sys.modules:
        without_numba()
    from nnpdf_tools.evolution.eko_operator import EkoEvolution

    return EkoEvolution(theory, operator)
