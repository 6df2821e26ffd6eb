"""Evolution by an operator of eko (arXiv:2202.02338), for its own N3LO approximation."""

from collections.abc import Iterator, Sequence
from math import isclose
from pathlib import Path
from tarfile import TarError
from tempfile import TemporaryDirectory
from typing import Any

import eko
import numpy as np
from eko.basis_rotation import flavor_basis_pids
from eko.io import runcards
from scipy.interpolate import make_interp_spline

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.data.theory_card import TheoryCard
from nnpdf_tools.errors import InputError
from nnpdf_tools.evolution.grid import EvolutionGrid, Scale
from nnpdf_tools.pdf.bases import PARTONS
from nnpdf_tools.pdf.grids import X_GRID, X_MIN, interpolate, stretched

_EKO_ORDER = [PARTONS.index(pid) for pid in flavor_basis_pids]


class EkoEvolution:
    """Evolves PDFs with an eko operator from a file. An operator of another theory is refused."""

    def __init__(self, theory: TheoryCard, path: Path) -> None:
        self._path = path
        try:
            _, theirs, operator = runcards.read_eko_cards(path)
        except (TarError, EOFError, LookupError, TypeError, ValueError) as error:
            raise InputError(f"{path} is not a whole eko operator ({error}). Delete it.") from None
        if wrong := _differences(theory, theirs, operator):
            raise InputError(
                f"{path} differs from theory {theory.ID} in {', '.join(wrong)}. Install that "
                "theory's own operator in its place, or delete it."
            )
        self.grid = EvolutionGrid.at(theory, _scales_from_q0(theory, operator.mugrid))
        self._present = self.grid.present(theory)

    def evolve_each(
        self, initial: Sequence[Float[Array, "grid parton"]]
    ) -> Iterator[Float[Array, "x q parton"]]:
        """Evolve PDFs from Q0 to every node of `grid`.

        An operator may be gigabytes, so each of its scales is read once, for all the PDFs.
        """
        scales = self.grid.scales
        xf = np.zeros((len(initial), len(X_GRID), len(scales), len(PARTONS)), np.float32)
        with TemporaryDirectory() as scratch:
            operators = eko.EKO.read(self._path, dest=Path(scratch))
            x = np.asarray(operators.xgrid.raw)
            f = np.stack([interpolate(pdf, x)[:, _EKO_ORDER].T / x for pdf in initial], axis=-1)
            to_grid = make_interp_spline(-stretched(x), np.diag(x), min(5, len(x) - 1))
            for (q2, nf), operator in operators.items():
                for place in np.flatnonzero([_is_same((q2**0.5, nf), ours) for ours in scales]):
                    evolved = to_grid(-stretched(X_GRID)) @ np.tensordot(operator.operator, f, 2)
                    xf[:, :, place][..., _EKO_ORDER] = evolved.T
        xf[:, :, 0] = initial
        xf[:, -1] = 0
        return (np.where(self._present, one, 0) for one in xf)


def _scales_from_q0(theory: TheoryCard, scales: Sequence[Scale]) -> list[Scale]:
    """Return Q0, and each higher scale of an operator once.

    evolven3fit's operators repeat Q0 if it is 1 GeV, and else go down to 1 GeV. Evolution downwards
    is unstable.
    """
    kept = [(theory.Q0, theory.active_flavours(theory.Q0))]
    for scale in sorted(scales, key=lambda scale: scale[::-1]):
        if scale[0] > theory.Q0 and not _is_same(scale, kept[-1]):
            kept.append((float(scale[0]), int(scale[1])))
    return kept


def _is_same(one: Scale, other: Scale) -> bool:
    return one[1] == other[1] and isclose(one[0], other[0], rel_tol=1e-6)


def _differences(theory: TheoryCard, theirs: Any, operator: Any) -> list[str]:
    count, heavy, configs = len(theory.thresholds), theirs.heavy, operator.configs
    ratios = np.array([theory.kcThr, theory.kbThr, theory.ktThr][:count])
    numbers = {
        "order": (theirs.order, (theory.PTO + 1, theory.QED)),
        "alphas": (theirs.couplings.alphas, theory.alphas),
        "Qref": (theirs.couplings.ref[0], theory.Qref),
        "masses": ([mass.value for mass in heavy.masses][:count], theory.thresholds / ratios),
        "thresholds": (list(heavy.matching_ratios)[:count], ratios),
        "Q0": (operator.init, (theory.Q0, theory.active_flavours(theory.Q0))),
        "n3lo_ad_variation": (theirs.n3lo_ad_variation, theory.n3lo_variation),
    }
    method = {"TRN": "truncated", "EXA": "iterate-exact"}[theory.ModEv]
    same = {key: np.allclose(*pair, 1e-7) for key, pair in numbers.items()} | {
        "use_fhmruvv": not theirs.use_fhmruvv,
        "HQ": heavy.masses_scheme.name == theory.HQ,
        "ModEv": configs.evolution_method.value == method,
        "ModSV": configs.scvar_method is None or theirs.xif == 1,  # a set is not varied
        "MaxNfPdf": max(nf for _, nf in operator.mugrid) == theory.MaxNfPdf,
        "the range of x": operator.xgrid.raw[0] <= X_MIN * (1 + 1e-6),
        "the kind of PDF": not (configs.polarized or configs.time_like),
    }
    return [key for key, agrees in same.items() if not agrees]
