"""Run eko on one of NNPDF's theory cards, with the settings that evolven3fit gives it."""

import eko
import numpy as np
from eko.basis_rotation import flavor_basis_pids
from eko.io import runcards

from nnpdf_tools.pdf.bases import PARTONS

ORDER = [PARTONS.index(pid) for pid in flavor_basis_pids]


def eko_cards(theory, x, scales, *, varied=False):
    given = theory.model_dump() | theory.absent_thresholds
    given |= {"nfref": theory.active_flavours(theory.Qref), "Qedref": 0}
    operator = {
        "init": (theory.Q0, theory.active_flavours(theory.Q0)),
        "mugrid": scales,
        "xgrid": list(x),
        "configs": {
            "evolution_method": {"TRN": "truncated", "EXA": "iterate-exact"}[theory.ModEv],
            "ev_op_max_order": [10, 0],
            "ev_op_iterations": 60 if theory.ModEv == "EXA" else 1,
            "scvar_method": "expanded" if varied and theory.XIF != 1 else None,
            "inversion_method": None,
            "interpolation_polynomial_degree": min(5, len(x) - 1),
            "interpolation_is_log": True,
            "polarized": False,
            "time_like": False,
            "n_integration_cores": 1,
        },
        "debug": {},
    }
    return runcards.Legacy(given, {}).new_theory, runcards.OperatorCard.from_dict(operator)


def compute_operator(theory, x, scales, path, *, varied=False):
    path.parent.mkdir(exist_ok=True)
    eko.solve(*eko_cards(theory, x, scales, varied=varied), path)
    return path


def apply_operator(path, initial, scale):
    """Evolve x f, given as [x, parton] on the operator's own nodes."""
    with eko.EKO.read(path) as operators:
        x, xf = np.asarray(operators.xgrid.raw), np.zeros_like(initial)
        operator = operators[operators.approx((scale[0] ** 2, scale[1]))].operator
        xf[:, ORDER] = (np.tensordot(operator, initial[:, ORDER].T / x, 2) * x).T
    return xf
