"""Evolution by an operator of eko (arXiv:2202.02338), for theories with a truncated solution."""

from collections.abc import Sequence
from math import isclose
from pathlib import Path
from tarfile import TarError
from tempfile import TemporaryDirectory
from typing import Any

import eko
import numpy as np
from eko.basis_rotation import flavor_basis_pids
from eko.io import runcards
from eko.runner.commons import couplings
from scipy.interpolate import make_interp_spline

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.data.theory_card import TheoryCard
from nnpdf_tools.errors import InputError
from nnpdf_tools.evolution.grid import EvolutionGrid
from nnpdf_tools.pdf.bases import PARTONS
from nnpdf_tools.pdf.grids import X_GRID, X_MIN, interpolate, q_grids, stretched
from nnpdf_tools.storage.atomic import atomic_write

_EKO_ORDER = [PARTONS.index(pid) for pid in flavor_basis_pids]

Scale = tuple[float, int]  # Q^2, and the number of flavours


def compute_operator(theory: TheoryCard, x: Float[Array, "x"], path: Path, cores: int) -> None:
    """Compute eko's operator from Q0 to the Q nodes of an LHAPDF set, and write it to `path`."""
    nf0 = theory.active_flavours(theory.Q0)
    grids = enumerate(q_grids(theory.Q0, theory.thresholds), start=nf0)
    operator = {
        "init": (theory.Q0, nf0),
        "mugrid": [(float(q), nf) for nf, grid in grids for q in grid],
        "xgrid": np.sort(x).tolist(),
        "configs": {
            "evolution_method": "truncated",
            "ev_op_max_order": [10, 0],
            "ev_op_iterations": 1,
            "scvar_method": None,
            "inversion_method": None,
            "interpolation_polynomial_degree": min(4, len(x) - 1),
            "interpolation_is_log": True,
            "polarized": False,
            "time_like": False,
            "n_integration_cores": cores,
        },
        "debug": {},
    }
    with atomic_write(path) as draft:
        eko.solve(_theory_card(theory), runcards.OperatorCard.from_dict(operator), draft)


def _theory_card(theory: TheoryCard) -> Any:
    parameters = theory.parameters | theory.absent_thresholds | {"alphaqed": 1 / 137}  # unused
    return runcards.Legacy(
        parameters | {"nfref": theory.active_flavours(theory.Qref)}, {}
    ).new_theory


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
        self._scales = _scales_from_q0(theory, operator.evolgrid)
        coupling, (q2, nf) = couplings(theirs, operator), np.transpose(self._scales)
        at_mz = theory.MZ**2, theory.active_flavours(theory.MZ)
        alpha_s = [4 * np.pi * coupling.a_s(*scale) for scale in (*self._scales, at_mz)]
        self.grid = EvolutionGrid(
            X_GRID, np.sqrt(q2), nf.astype(int), np.array(alpha_s[:-1]), alpha_s[-1]
        )

    def evolve_all(
        self, initial: Sequence[Float[Array, "grid parton"]]
    ) -> Float[Array, "pdf x q parton"]:
        """Evolve PDFs from Q0 to every node of `grid`.

        An operator may be gigabytes, so each of its scales is read once, for all the PDFs.
        """
        xf = np.zeros((len(initial), len(X_GRID), len(self._scales), len(PARTONS)), np.float32)
        with TemporaryDirectory() as scratch:
            operators = eko.EKO.read(self._path, dest=Path(scratch))
            x = np.asarray(operators.xgrid.raw)
            f = np.stack([interpolate(pdf, x)[:, _EKO_ORDER].T / x for pdf in initial], axis=-1)
            to_grid = make_interp_spline(-stretched(x), np.diag(x), min(5, len(x) - 1))
            for scale, operator in operators.items():
                for place in np.flatnonzero([_is_same(scale, ours) for ours in self._scales]):
                    evolved = to_grid(-stretched(X_GRID)) @ np.tensordot(operator.operator, f, 2)
                    xf[:, :, place][..., _EKO_ORDER] = evolved.T
        xf[:, :, 0] = initial
        xf[:, -1] = 0
        return np.where(self.grid.active, xf, 0)


def _scales_from_q0(theory: TheoryCard, scales: Sequence[Scale]) -> list[Scale]:
    """Return Q0, and each higher scale of an operator once.

    evolven3fit's operators repeat Q0 if it is 1 GeV, and else go down to 1 GeV. Evolution downwards
    is unstable, and there intrinsic charm would be a parton that is not active.
    """
    kept = [(theory.Q0**2, theory.active_flavours(theory.Q0))]
    for scale in sorted(scales, key=lambda scale: scale[::-1]):
        if scale[0] > theory.Q0**2 and not _is_same(scale, kept[-1]):
            kept.append(scale)
    return kept


def _is_same(one: Scale, other: Scale) -> bool:
    return one[1] == other[1] and isclose(one[0], other[0], rel_tol=1e-6)


def _differences(theory: TheoryCard, theirs: Any, operator: Any) -> list[str]:
    ours, count = _theory_card(theory), len(theory.thresholds)

    def numbers(card: Any) -> dict[str, Any]:
        return {
            "order": card.order,
            "alphas": card.couplings.alphas,
            "Qref": card.couplings.ref[0],
            "masses": [mass.value for mass in card.heavy.masses][:count],
            "thresholds": list(card.heavy.matching_ratios)[:count],
            "XIF": card.xif,
        }

    same = {
        key: np.allclose(value, numbers(theirs)[key], 1e-7) for key, value in numbers(ours).items()
    }
    configs = operator.configs
    same |= {
        "HQ": theirs.heavy.masses_scheme == ours.heavy.masses_scheme,
        "Q0": np.allclose(operator.init, (theory.Q0, theory.active_flavours(theory.Q0)), 1e-7),
        "ModEv": configs.evolution_method.value == "truncated",
        "MaxNfPdf": max(nf for _, nf in operator.mugrid) == theory.MaxNfPdf,
        "the range of x": operator.xgrid.raw[0] <= X_MIN * (1 + 1e-6),
        "the kind of PDF": not (configs.polarized or configs.time_like),
    }
    return [key for key, agrees in same.items() if not agrees]
