"""The theories that a card's point prescriptions take their shifts from."""

from functools import cache
from importlib.resources import files
from typing import Any

import yaml

from nnpdf_tools.card.theory_errors import POWER_CORRECTIONS, SCALE_PRESCRIPTIONS, TheoryCovariance
from nnpdf_tools.errors import InputError
from nnpdf_tools.theory.prescriptions import CENTRE_OF_INCOMPLETE, Prescription
from nnpdf_tools.theory.scale_variations import varied_theories

_LOWEST_ALPHAS = 115  # in thousandths


@cache
def _families() -> dict[str, list[dict[str, Any]]]:
    text = files("nnpdf_tools.share").joinpath("other_variations.yml").read_bytes()
    return dict(yaml.safe_load(text))


def theories_to_vary(config: TheoryCovariance, own: int | str) -> dict[str, int | str]:
    """Return the theory of each variation that the prescriptions need, their centres included."""
    found = varied_theories(config, own)
    for name in config.point_prescriptions:
        if name not in (*SCALE_PRESCRIPTIONS, POWER_CORRECTIONS):
            if (family := _family(Prescription.named(name), own)) is None:
                raise InputError(
                    f"NNPDF has no variations of theory {own} for the prescription `{name}`. "
                    "Choose a theory that has them, as theory.theoryid or theory.t0theoryid."
                )
            found |= family
    return found


def _family(prescription: Prescription, own: int | str) -> dict[str, int] | None:
    centre, varied, _ = prescription
    is_incomplete = centre == CENTRE_OF_INCOMPLETE
    families = _families()["incomplete" if is_incomplete else "alphas"]
    if (family := next((f for f in families if own in f["serves"]), None)) is None:
        return None
    if not is_incomplete:
        known = {f"alphas{n}": t for n, t in enumerate(family["theories"], _LOWEST_ALPHAS)}
        return {variation: known[variation] for variation in (centre, *varied)}
    first = family["first"].get(next(iter(varied)).removesuffix("0"))
    return first and {centre: family["centre"]} | {v: n for n, v in enumerate(varied, first)}
