"""Choose how a theory is evolved: exactly by hoppet, or with an operator of eko."""

import sys
from collections.abc import Iterator, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.data.theory_card import TheoryCard
from nnpdf_tools.data.theory_support import check_theory
from nnpdf_tools.errors import InputError
from nnpdf_tools.evolution.grid import EvolutionGrid
from nnpdf_tools.evolution.numba_mode import use_numba
from nnpdf_tools.pdf.grids import interpolate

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
    theory: TheoryCard, initial: Sequence[Float[Array, "grid parton"]], operator: Path | None
) -> Iterator[tuple[EvolutionGrid, Float[Array, "x q parton"]]]:
    """Evolve PDFs from Q0: with the operator, or exactly if there is none."""
    if operator is None:
        from nnpdf_tools.evolution.exact import Evolution

        exact = Evolution(theory)
        yield from ((exact.grid, exact.evolve(partial(interpolate, xf))) for xf in initial)
        return
    eko = import_eko(compiled=False).EkoEvolution(theory, operator)
    for start in range(0, len(initial), _BATCH):
        yield from ((eko.grid, xf) for xf in eko.evolve_all(initial[start:][:_BATCH]))


def import_eko(*, compiled: bool) -> ModuleType:
    """Import and return the module `truncated`. The first call decides if numba compiles eko."""
    if "eko" not in sys.modules:
        use_numba(compiled=compiled)
    from nnpdf_tools.evolution import truncated

    return truncated
