"""The theories with varied scales that a prescription needs: NNPDF's, listed ones, or our own.

A variation is written as two signs, for mu_F and mu_R: + doubles a scale, and - halves it.
"""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any

import yaml

from nnpdf_tools.card.theory_errors import SCALE_PRESCRIPTIONS, TheoryCovariance
from nnpdf_tools.data.theory_card import TheoryCard
from nnpdf_tools.errors import InputError, check_choice
from nnpdf_tools.theory.prescriptions import CENTRE, Prescription

_SIGNS = {0.5: "-", 1.0: "0", 2.0: "+"}
_FACTORS = {sign: factor for factor, sign in _SIGNS.items()}
_VARIATIONS = [f + r for f in "-0+" for r in "-0+"]


@cache
def _families() -> list[dict[str, Any]]:
    text = files("nnpdf_tools.share").joinpath("scale_variations.yml").read_bytes()
    return [
        family
        | {"theories": {v: t for v, t in zip(_VARIATIONS, family["theories"], strict=True) if t}}
        for family in yaml.safe_load(text)
    ]


def varied_theories(config: TheoryCovariance, fitted: int | str) -> dict[str, int | str]:
    """Return the theory of each variation that the prescriptions need, and that of CENTRE.

    A shift is a difference within one family of theories, which need not include the fit's own.
    """
    needed = _needed(config.scale_prescriptions)
    listed = {_SIGNS[v.xif] + _SIGNS[v.xir]: v.theoryid for v in config.varied_theories}
    if has_own_variations(config, fitted):
        return {v: _name(fitted, v) for v in sorted(needed)} | {CENTRE: fitted}
    known = next((f["theories"] for f in _families() if fitted in f["serves"]), {}) | listed
    if missing := sorted(needed - known.keys()):
        raise InputError(
            f"theory {fitted} has no known variation with (xif, xir) = "
            f"{', '.join(map(_factors, missing))}. List them in theorycovmatconfig.varied_theories."
        )
    chosen = {variation: known[variation] for variation in sorted(needed)}
    centres = {_centre_of(theory, variation) or fitted for variation, theory in chosen.items()}
    if len(centres) > 1 and CENTRE not in listed:
        raise InputError(
            f"theorycovmatconfig.varied_theories mixes variations of the theories "
            f"{' and '.join(sorted(map(str, centres)))}. List the one to take shifts from, with "
            "xif: 1 and xir: 1."
        )
    return chosen and chosen | {CENTRE: listed.get(CENTRE, centres.pop())}


def has_own_variations(config: TheoryCovariance | None, fitted: int | str) -> bool:
    """Tell whether a card leaves it to us to vary the scales of a theory that was built here."""
    is_unlisted = config and config.scale_prescriptions and not config.varied_theories
    return bool(is_unlisted) and isinstance(fitted, str)


def own_variations(theory: TheoryCard, prescriptions: Sequence[str]) -> list[TheoryCard]:
    """Return the varied theories that some prescriptions need, named as in `mine_xif2_xir0.5`."""
    if prescriptions and (theory.XIF, theory.XIR) != (1, 1):
        raise InputError(
            f"Theory {theory.ID} has varied scales itself, but a prescription starts from XIF: 1 "
            "and XIR: 1. Choose such a theory."
        )
    return [
        theory.model_copy(
            update={"ID": _name(theory.ID, v), "XIF": _FACTORS[v[0]], "XIR": _FACTORS[v[1]]}
        )
        for v in sorted(_needed(prescriptions))
    ]


def _needed(prescriptions: Sequence[str]) -> set[str]:
    for name in prescriptions:
        check_choice("prescription", name, SCALE_PRESCRIPTIONS)
    return {variation for name in prescriptions for variation in Prescription.named(name).within}


def _name(centre: int | str, variation: str) -> str:
    return f"{centre}_xif{_FACTORS[variation[0]]:g}_xir{_FACTORS[variation[1]]:g}"


def centre_of_variation(name: str) -> str | None:
    """Return the theory that a name such as `mine_xif2_xir0.5` is a variation of, if it is one."""
    endings = (_name("", variation) for variation in _VARIATIONS)
    return next((name.removesuffix(end) for end in endings if name.endswith(end)), None)


def check_variation(theory: TheoryCard, variation: str, centre: TheoryCard) -> None:
    """Refuse a theory whose own card says that it is not this variation of the centre.

    One that says it is not varied at all may have been made by another program.
    """
    if variation not in _VARIATIONS or (own := (theory.XIF, theory.XIR)) == (1, 1):
        return
    if own != (_FACTORS[variation[0]], _FACTORS[variation[1]]):
        raise InputError(
            f"theory {theory.ID} has (xif, xir) = ({own[0]:g}, {own[1]:g}), but is taken for "
            f"{_factors(variation)}. Correct theorycovmatconfig.varied_theories."
        )
    ours, theirs = (t.parameters for t in (theory, centre))
    keys = [key for key in ours if key not in ("ID", "XIF", "XIR") and ours[key] != theirs[key]]
    if keys and isinstance(theory.ID, str) and isinstance(centre.ID, str):
        raise InputError(
            f"theory {theory.ID} differs from {centre.ID} in {', '.join(keys)} too, which would "
            "pass for a scale shift. Correct theorycovmatconfig.varied_theories."
        )


def _centre_of(theory: int | str, variation: str) -> int | None:
    """Return the central theory of one of NNPDF's variations."""
    for theories in (family["theories"] for family in _families()):
        for own in (v for v, varied in theories.items() if varied == theory):
            if own != variation:
                raise InputError(
                    f"theory {theory} has (xif, xir) = {_factors(own)}, but "
                    f"theorycovmatconfig.varied_theories gives it {_factors(variation)}. "
                    "Correct that."
                )
            return int(theories[CENTRE])
    return None


def _factors(variation: str) -> str:
    return f"({_FACTORS[variation[0]]:g}, {_FACTORS[variation[1]]:g})"
