"""The standard cuts, and the rules that a card adds."""

import csv
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import (
    QUICK_CARD,
    card_text,
    nnpdf,
    noted,
    read_json,
    refusal,
    refused,
    result,
    write_card,
)
from toy_sets import SLAC

from nnpdf_tools.card.loader import parse_card
from nnpdf_tools.data.catalogue import Catalogue
from nnpdf_tools.data.commondata import read_central, read_kinematics
from nnpdf_tools.data.cuts import kept_points
from nnpdf_tools.data.theory_card import find_theory_card
from nnpdf_tools.errors import InputError

NNLO = find_theory_card(40008005)


def kept(dataset, theory=NNLO, **changes):
    return kept_points(
        Catalogue.default().find(dataset), parse_card(card_text(changes), "card"), theory
    )


@pytest.mark.slow
def test_filter_keeps_the_points_that_validphys_keeps(shared, tmp_path):
    result = nnpdf("filter", shared / "cards/nnpdf40-like.yml", cwd=tmp_path, NNPDF_THEORY_PATH="")
    assert result["ndata"] == 4615
    assert {name: entry["kept"] for name, entry in result["datasets"].items()} == read_json(
        shared / "reference/kept_points_nnpdf40_like.json"
    )
    assert read_json(tmp_path / "nnpdf40-like/cuts.json").items() > result.items()


@pytest.mark.slow
@pytest.mark.parametrize("order", [1, 2])
def test_every_standard_cut_of_a_dataset_agrees_with_the_reference(shared, order):
    with (shared / "reference/standard_cuts.tsv").open() as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["dataset"]]
    applies = {"": True, "PTO=NNLO+": order == 2, "PTO=NNLO-": order == 1}
    for name in {row["dataset"] for row in rows}:
        entry, expected = Catalogue.default().find(name), []
        rules = [row for row in rows if row["dataset"] == name and applies[row["applies_if"]]]
        for index, point in enumerate(read_kinematics(entry)):
            point |= vars(math) | {"idat": index, "maxTau": 0.08}
            point["central_value"] = read_central(entry)[index] if "D0" in name else None
            exec("\n".join(rule["where"] for rule in rules), point)
            expected += [index] * all(eval(rule["keep_if"], point) for rule in rules)
        assert kept(name, NNLO.model_copy(update={"PTO": order})).tolist() == expected, name


def test_rules_can_be_dropped_and_added_under_other_names():
    name = "LHCB_Z0_8TEV_MUON_Y"
    rule = {"dataset": name, "rule": "eta < top", "local_variables": {"top": "2 + 0.25"}}
    standard = kept(name)
    replaced = kept(name, drop_internal_rules=[name], added_filter_rules=[rule])
    assert len(replaced) and [*replaced, *standard] == list(
        range(Catalogue.default().find(name).size)
    )


@pytest.mark.slow
@given(st.floats(0, 1), st.floats(1, 5000), st.integers(0, 50))
def test_added_rules_keep_just_the_points_that_meet_them_all(x, q2, index):
    name = "HERA_CC_318GEV_EM-SIGMARED"
    points, rules = (
        read_kinematics(Catalogue.default().find(name)),
        [f"x > {x} or Q2 < {q2}", f"idat != {index}"],
    )
    expected = [
        n for n in kept(name) if (points[n]["x"] > x or points[n]["Q2"] < q2) and n != index
    ]
    added = [{"dataset": name, "rule": rules[0]}, {"process_type": "DIS_ALL", "rule": rules[1]}]
    assert list(kept(name, added_filter_rules=added)) == expected


@pytest.mark.slow
def test_cuts_that_leave_nothing_name_the_dataset(tmp_path):
    card = write_card(tmp_path / "card.yml", {"datacuts.q2min": 1e9}, QUICK_CARD)
    assert "the cuts leave no point of HERA" in refusal("filter", card, cwd=tmp_path)


def test_an_unknown_variable_is_named_beside_the_known_ones():
    rule = {"process_type": "DIS_ALL", "rule": "q2 > 1"}
    with pytest.raises(InputError, match=r"uses 'q2'.*Q2"):
        kept("HERA_CC_318GEV_EM-SIGMARED", added_filter_rules=[rule])


def test_a_condition_of_a_rule_matches_in_any_letter_case_or_is_named(card):
    def rule(**condition):
        return card(added_filter_rules=[{"dataset": SLAC, "rule": "Q2 > 10"} | condition])

    assert result("filter", rule(FNS="fonll-c"))["ndata"] == 10
    assert result("filter", rule(PTO="nnlo+"))["ndata"] == 10
    assert "FNS is FONLLC" in refused("filter", rule(FNS="FONLLC"))
    assert "below LO" in refused("filter", rule(PTO="LO-"))
    kept, notes = noted("filter", rule(FNS="FONLL-B"))
    assert kept["ndata"] == 33 and "has no effect in theory nnlo-dis" in notes
