"""What can be done with a theory: the one list of all that is not supported."""

from itertools import pairwise
from math import log, pi
from typing import Literal

from nnpdf_tools.data.theory_card import TheoryCard
from nnpdf_tools.errors import InputError

# To fit with its tables, to evolve a fit, or to build tables.
Use = Literal["fit", "evolve", "build"]

_SCHEME_ORDERS = {"ZM-VFNS": (0, 1, 2), "FONLL-A": (0, 1), "FONLL-B": (0, 1), "FONLL-C": (2,)}
_APART = 1.0001  # or the nodes between two scales would be printed alike
_REFUSALS = {
    "fit": "Theory {id} has {needs}, which is not supported. Choose another theory.",
    "evolve": (
        "Theory {id} evolves with {needs}, which is not supported. `nnpdf fit` and `nnpdf postfit` "
        "work with it, and `nnpdf export --format n3fit` hands the fit to evolven3fit."
    ),
    "build": (
        "Tables cannot be built with {needs}. Give --theory another id, such as 40008005, or a "
        "file that changes this."
    ),
}


def check_theory(theory: TheoryCard, use: Use) -> None:
    """Refuse a theory that cannot be put to this use, and name every reason."""
    use = "fit" if use == "evolve" and unsupported(theory, "fit") else use
    if needs := unsupported(theory, use):
        raise InputError(_REFUSALS[use].format(id=theory.ID, needs=" and ".join(needs)))


def unsupported(theory: TheoryCard, use: Use) -> list[str]:
    """Return the features of a theory that stand in the way of this use."""
    features = {"QED": theory.QED != 0}
    if use != "fit":
        features |= _in_evolution(theory)
    if use == "build":
        features |= _in_tables(theory)
    return [feature for feature, is_present in features.items() if is_present]


def _in_evolution(theory: TheoryCard) -> dict[str, bool]:
    counts = ((theory.nf0, theory.Q0), (theory.nfref, theory.Qref))
    return {
        f"the solution ModEv: {theory.ModEv}": theory.ModEv not in ("EXA", "TRN"),
        "running masses": theory.HQ != "POLE",
        "thresholds that do not rise from charm to top": any(
            high < low * _APART for low, high in pairwise(theory.thresholds)
        ),
        "a threshold within 0.01% above Q0": any(
            theory.Q0 < threshold < theory.Q0 * _APART for threshold in theory.thresholds
        ),
        "a number of flavours that does not follow its thresholds": any(
            nf not in (None, theory.active_flavours(q)) for nf, q in counts
        ),
    }


def _in_tables(theory: TheoryCard) -> dict[str, bool]:
    beta0 = 11 - 2 / 3 * theory.active_flavours(theory.MZ)
    one_loop = 1 / theory.alphas + beta0 / (2 * pi) * log(theory.MZ / theory.Qref)
    orders = _SCHEME_ORDERS.get(theory.FNS, ())
    return {
        "exponentiated scale variations": getattr(theory, "ModSV", None) == "exponentiated",
        "damped FONLL (DAMP: 1)": theory.DAMP != 0,
        "approximate target-mass corrections (TMC: 2)": theory.TMC == 2,
        "masses that do not rise from mc to mt": not theory.mc < theory.mb < theory.mt,
        "Q0 above mb": theory.active_flavours(theory.Q0) > 4 or theory.mb <= theory.Q0,
        "perturbative charm with Q0 above mc": not theory.IC
        and theory.active_flavours(theory.Q0) > 3,
        "alphas above 0.13 at the Z mass": round(1 / one_loop, 4) > 0.13 or one_loop < 0,
        f"{theory.FNS} at {theory.order_name}": theory.PTO not in orders,
    }
