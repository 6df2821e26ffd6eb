"""Check that a card's own cut rules name something, and that each has an effect."""

from nnpdf_tools.card.data import CutRule
from nnpdf_tools.card.schema import Card
from nnpdf_tools.console import note_once
from nnpdf_tools.data.catalogue import Catalogue
from nnpdf_tools.data.cuts import SCHEMES, applies_to, base_rules, matches_theory
from nnpdf_tools.data.dataset import Dataset
from nnpdf_tools.data.theory_card import TheoryCard
from nnpdf_tools.errors import ErrorCollector, suggestion


def check_rule_targets(card: Card, catalogue: Catalogue, errors: ErrorCollector) -> None:
    """Report a cut's misspelt target or condition, which would leave its points in the fit."""
    rules, config = _rules_by_key(card), card.theorycovmatconfig
    for name in (
        *card.drop_internal_rules,
        *(name for rule in rules.values() for name in rule.dataset),
        *card.datacuts.do_not_require_similarity_for,
        *(config.pc_excluded_datasets if config else ()),
    ):
        errors.attempt(catalogue.find, name)
    known = (
        {*catalogue.process_types(), "DIS_ALL"}
        if any(rule.process_type for rule in rules.values())
        else set()
    )
    for key, rule in rules.items():
        if (kind := rule.process_type) is not None and kind not in known:
            hint = suggestion(kind, known)
            errors.problems.append(f"process type {kind} of {key} is not in nnpdf-data.{hint}")
        if rule.FNS is not None and rule.FNS.upper() not in SCHEMES:
            schemes = " or ".join(SCHEMES)
            errors.problems.append(f"{key}.FNS is {rule.FNS}, which no theory has. Use {schemes}.")
        if rule.PTO == "LO-":
            errors.problems.append(f"{key}.PTO is LO-, but no theory is below LO. Use LO or NLO-.")


def _rules_by_key(card: Card) -> dict[str, CutRule]:
    keys = ("filter_rules", "added_filter_rules")
    return {f"{key}[{n}]": rule for key in keys for n, rule in enumerate(getattr(card, key))}


def note_rules_without_effect(
    card: Card, datasets: list[Dataset], theories: list[TheoryCard]
) -> None:
    """Name each rule that cuts nothing in these datasets and theories."""
    ruled = [dataset for dataset in datasets if dataset.role != "data" or not card.datacuts.fit]
    for key, rule in _rules_by_key(card).items():
        if not any(applies_to(rule, dataset) for dataset in ruled):
            note_once(f"{key} applies to no dataset of the card.")
        elif not any(matches_theory(rule, theory) for theory in theories):
            ids = " or ".join(str(theory.ID) for theory in theories)
            note_once(f"{key} has no effect in theory {ids}.")
    with_rules = {name for rule in base_rules(card) for name in rule.dataset}
    for name in sorted(set(card.drop_internal_rules) - (with_rules & {d.name for d in datasets})):
        note_once(f"drop_internal_rules has no effect on {name}.")
