"""Choose how a theory is evolved: exactly by hoppet, or with an operator of eko."""

import sys
from collections.abc import Iterator, Sequence
from functools import partial
from importlib.util import find_spec
from itertools import batched
from pathlib import Path
from types import ModuleType
from typing import Any

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.data.theory_card import TheoryCard
from nnpdf_tools.data.theory_support import check_theory
from nnpdf_tools.errors import InputError
from nnpdf_tools.evolution.grid import EvolutionGrid
from nnpdf_tools.evolution.numba_mode import use_numba
from nnpdf_tools.pdf.grids import interpolate

MATRICES_FROM = 400  # replicas. Making the matrices costs about as much as evolving 350.
_BATCH = 200  # replicas that share one pass through an operator


def check_evolvable(theory: TheoryCard) -> None:
    """Refuse a theory whose FK tables were evolved in a way that cannot be done here."""
    check_theory(theory, "evolve")
    if theory.ModEv == "TRN" and not find_spec("eko"):
        raise InputError(
            f"Theory {theory.ID} evolves with a truncated solution, which needs eko. Install "
            "nnpdf-tools with its `theory` extra."
        )


def evolve_each(
    theory: TheoryCard,
    initial: Sequence[Float[Array, "grid parton"]],
    operator: Path | None,
    set_size: int,
) -> Iterator[tuple[EvolutionGrid, Float[Array, "x q parton"]]]:
    """Evolve this rank's PDFs from Q0: with the operator, or exactly if there is none.

    All the ranks must call this together. Only the size of the whole set decides how it is done,
    so a replica is rounded alike on any number of ranks, and after any interruption.
    """
    if operator is None and set_size >= MATRICES_FROM:
        from nnpdf_tools.evolution.exact import Evolution
        from nnpdf_tools.evolution.matrices import BATCH, EvolutionMatrices

        return _in_batches(EvolutionMatrices(Evolution(theory)), initial, BATCH)
    if not initial:
        return iter(())
    if operator is None:
        from nnpdf_tools.evolution.exact import Evolution

        exact = Evolution(theory)
        return ((exact.grid, exact.evolve(partial(interpolate, xf))) for xf in initial)
    return _in_batches(import_eko(compiled=False).EkoEvolution(theory, operator), initial, _BATCH)


def _in_batches(
    evolution: Any, initial: Sequence[Float[Array, "grid parton"]], size: int
) -> Iterator[tuple[EvolutionGrid, Float[Array, "x q parton"]]]:
    for batch in batched(initial, size):
        yield from ((evolution.grid, xf) for xf in evolution.evolve_all(batch))


def import_eko(*, compiled: bool) -> ModuleType:
    """Import and return the module `truncated`. The first call decides if numba compiles eko."""
    if "eko" not in sys.modules:
        use_numba(compiled=compiled)
    from nnpdf_tools.evolution import truncated

    return truncated
