"""The theories and the PDF sets that a card's set-up reads."""

from nnpdf_tools.card.schema import Card
from nnpdf_tools.theory.families import theories_to_vary


def t0_theory(card: Card) -> int | str:
    """Return the theory that predicts T0. In a closure test, T0 is the underlying law."""
    if card.closure:
        return card.closure.faketheoryid or card.theory.theoryid
    return card.theory.theoryid if card.datacuts.t0_is_fitted else card.theory.for_t0


def t0_set(card: Card) -> str | None:
    """Return the PDF set that gives T0, or None if T0 is fitted."""
    if card.closure:
        return card.closure.fakepdf
    return None if card.datacuts.t0_is_fitted else card.datacuts.t0pdfset


def variations_of(card: Card) -> dict[str, int | str]:
    """Return the theory of each variation that the card's prescriptions need."""
    config = card.theorycovmatconfig
    return theories_to_vary(config, card.theory.for_t0) if config else {}


def theories_of(card: Card, *, varied: bool = True) -> list[int | str]:
    """Return the theories that predict the card's datasets, with or without the variations."""
    config, theories = card.theorycovmatconfig, [card.theory.theoryid, t0_theory(card)]
    if varied:
        theories += variations_of(card).values()
    elif config and config.scale_prescriptions and isinstance(card.theory.for_t0, str):
        theories.append(card.theory.for_t0)  # its variations are made from it
    return list(dict.fromkeys(theories))


def compared_theories(card: Card) -> list[int | str]:
    """Return the theories whose predictions decide the cuts. They have their own C-factors."""
    cuts = card.datacuts
    return [theory.theoryid for theory in cuts.cuts_intersection_spec if cuts.compares_predictions]


def sets_of(card: Card) -> list[str]:
    """Return the PDF sets that are read, as the card names them."""
    config, cuts = card.theorycovmatconfig, card.datacuts
    names = [t0_set(card)]
    names += [t.pdf for t in cuts.cuts_intersection_spec if cuts.compares_predictions]
    if config and config.point_prescriptions and not config.pdf_is_fitted:
        names.append(config.pdf)
    return list(dict.fromkeys(filter(None, names)))
