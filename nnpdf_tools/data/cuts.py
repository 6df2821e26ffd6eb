"""Decide which points of a dataset are kept."""

import operator
from functools import cache
from importlib.resources import files

import numpy as np
import yaml

from nnpdf_tools.arrays import Array, Int
from nnpdf_tools.card.data import CutRule
from nnpdf_tools.card.expression import parse
from nnpdf_tools.card.schema import Card
from nnpdf_tools.data.commondata import read_central, read_kinematics
from nnpdf_tools.data.dataset import Dataset
from nnpdf_tools.data.theory_card import ORDERS, TheoryCard
from nnpdf_tools.errors import InputError

SCHEMES = (
    "FONLL-A", "FONLL-B", "FONLL-C", "FONLL-D", "FONLL-E", "FONLL-FFNS", "FONLL-FFN0", "ZM-VFNS",
    "FFNS", "FFN0",
)  # fmt: skip

_ORDER_TESTS = {"+": operator.ge, "-": operator.lt, "!": operator.ne, "": operator.eq}

# Datasets name one quantity in several ways. A rule may use any name of the group.
_SYNONYMS = (("y", "eta"), ("abs_y", "abs_eta"), ("M2", "m_ll2", "m_Z2", "m_W2", "m_V2"))


@cache
def standard_rules() -> tuple[CutRule, ...]:
    """Return NNPDF's standard cuts, which come with the package."""
    text = files("nnpdf_tools.share").joinpath("standard_cuts.yml").read_bytes()
    return tuple(map(CutRule.model_validate, yaml.load(text, yaml.BaseLoader)))


def base_rules(card: Card) -> tuple[CutRule, ...]:
    """Return the rules that `added_filter_rules` come on top of."""
    return card.filter_rules or standard_rules()


def applies_to(rule: CutRule, dataset: Dataset) -> bool:
    """Tell whether a rule names this dataset or its process type."""
    return (
        dataset.name in rule.dataset
        or rule.process_type == dataset.process_type
        or (rule.process_type == "DIS_ALL" and dataset.process_type.startswith("DIS"))
    )


def kept_points(dataset: Dataset, card: Card, theory: TheoryCard) -> Int[Array, "kept"]:
    """Return the indices of the points for which every rule that applies is true."""
    dropped = dataset.name in card.drop_internal_rules
    standard = [rule for rule in base_rules(card) if not (dropped and dataset.name in rule.dataset)]
    rules = [
        rule
        for rule in (*standard, *card.added_filter_rules)
        if applies_to(rule, dataset) and matches_theory(rule, theory)
    ]
    if not rules:
        return np.arange(dataset.size)
    limits = card.datacuts.model_dump(include={"q2min", "w2min", "maxTau"})
    points = [
        _with_synonyms(kinematics) | limits | {"idat": index, "central_value": float(value)}
        for index, (kinematics, value) in enumerate(
            zip(read_kinematics(dataset), read_central(dataset), strict=True)
        )
    ]
    return np.flatnonzero([all(_passes(rule, p, dataset.name) for rule in rules) for p in points])


def matches_theory(rule: CutRule, theory: TheoryCard) -> bool:
    """Tell whether a theory meets a rule's conditions on the order, the scheme and charm."""
    if rule.PTO is not None:
        order = rule.PTO.rstrip("+-!")
        if not _ORDER_TESTS[rule.PTO.removeprefix(order)](theory.PTO, ORDERS.index(order)):
            return False
    return (rule.FNS or theory.FNS).upper() == theory.FNS.upper() and rule.IC in (None, theory.IC)


def _with_synonyms(kinematics: dict[str, float]) -> dict[str, float]:
    borrowed = {
        synonym: kinematics[name]
        for group in _SYNONYMS
        for name in group
        if name in kinematics
        for synonym in group
    }
    return borrowed | kinematics


def _passes(rule: CutRule, point: dict[str, float], dataset: str) -> bool:
    variables = dict(point)
    try:
        for name, text in rule.local_variables.items():
            variables[name] = parse(text)(variables)
        return bool(parse(rule.rule)(variables))
    except KeyError as error:
        problem = f"uses {error}, but the variables of {dataset} are {', '.join(variables)}"
    except (ArithmeticError, ValueError) as error:
        problem = f"fails at point {point['idat']} of {dataset}: {error}"
    raise InputError(f"the cut {rule.rule!r} {problem}. Correct it in the card.")
