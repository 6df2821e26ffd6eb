"""The card of a theory that is given by an id, a name, or a file of changes to one of NNPDF's."""

import re
from math import pi
from pathlib import Path
from typing import Any

from nnpdf_tools.card.loader import load
from nnpdf_tools.card.theory_changes import TheoryChanges
from nnpdf_tools.data.theory_card import TheoryCard, find_theory_card
from nnpdf_tools.errors import InputError
from nnpdf_tools.evolution.coupling import coupling
from nnpdf_tools.theory.locations import find_theory, installed_theories

# The base's values of these keys go with its own values of the others.
_IMPLIED = {
    "nf0": {"Q0", "mc", "mb", "kcThr", "kbThr", "MaxNfPdf"},
    "nfref": {"Qref", "mb", "mt", "kbThr", "ktThr", "MaxNfPdf"},
    "PTODIS": {"PTO", "FNS"},
    "ModSV": {"XIF"},
}


def derive_theory(given: str) -> tuple[TheoryCard, dict[str, Any]]:
    """Return a theory's card, and what it was derived from. A changed one has its file's name."""
    if re.fullmatch(r"\d(_?\d){0,17}", given, re.ASCII):
        return find_theory_card(int(given)), {"base": int(given)}
    if not Path(given).is_file():
        if given in installed_theories():
            return find_theory(given), {"base": given}
        raise InputError(
            f"--theory {given} is neither a number, a file nor an installed theory. Give one."
        )
    changes = load(TheoryChanges, Path(given))
    base, origin = find_theory_card(changes.base), changes.model_dump(exclude_unset=True)
    new = {key: value for key, value in origin.items() if key != "base" and value is not None}
    if "FNS" not in new and "PTO" in new and base.FNS.startswith("FONLL"):
        new["FNS"] = f"FONLL-{'ABCE'[new['PTO']]}"  # as NNPDF's theories of that order have
    reset = {key: None for key, causes in _IMPLIED.items() if causes & new.keys()}
    named = {"ID": Path(given).name if new else base.ID}
    theory = TheoryCard.model_validate(base.model_dump() | new | reset | named)
    if "alphas" not in new and "Qref" not in new:
        theory = _with_coupling_of(base, theory)
    return theory, origin


def _with_coupling_of(base: TheoryCard, theory: TheoryCard) -> TheoryCard:
    """Keep the base's coupling below the first quark that MaxNfPdf drops.

    Its `alphas` would otherwise be taken for that of another number of flavours.
    """
    uncapped, nf = theory.model_copy(update={"MaxNfPdf": base.MaxNfPdf}), theory.MaxNfPdf
    if uncapped.active_flavours(theory.Qref) <= nf:
        return theory
    threshold, _ = theory.matching_scale(nf)
    alphas = round(4 * pi * coupling(uncapped, threshold, nf), 10)
    return theory.model_copy(update={"alphas": alphas, "Qref": threshold})
