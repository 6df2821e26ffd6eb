"""Normalised distributions with a redundant bin."""

import re
from dataclasses import replace

import numpy as np
import pytest
import yaml
from support import card_text
from toys import measurement

from nnpdf_tools.card.loader import parse_card
from nnpdf_tools.data.catalogue import Catalogue
from nnpdf_tools.data.cuts import kept_points
from nnpdf_tools.data.fitted import combine
from nnpdf_tools.data.normalised import has_redundant_bin, note_redundant_bin
from nnpdf_tools.data.theory_card import find_theory_card
from nnpdf_tools.errors import InputError

CATALOGUE, NNLO = Catalogue.of_package(), find_theory_card(40008005)
UNCUT = [
    "CMS_TTBAR_8TEV_2L_DIF_MTTBAR-YTTBAR-NORM",
    "CMS_TTBAR_8TEV_2L_DIF_PTT-YT-NORM",
    "CMS_TTBAR_8TEV_LJ_DIF_MTTBAR-NORM",
    "CMS_TTBAR_8TEV_LJ_DIF_PTT-NORM",
]


def kept(dataset, *rules):
    return kept_points(
        dataset, parse_card(card_text({"added_filter_rules": list(rules)}), "card"), NNLO
    )


def test_the_standard_cuts_leave_four_datasets_with_a_redundant_bin():
    datasets = [CATALOGUE.find(name) for name in sorted(CATALOGUE.names()) if "NORM" in name]
    assert [d.name for d in datasets if has_redundant_bin(d, kept(d))] == UNCUT


@pytest.mark.parametrize("name", UNCUT)
def test_the_cure_cuts_one_bin_and_ends_the_notice(name, capsys):
    dataset = CATALOGUE.find(name)
    note_redundant_bin(dataset, kept(dataset))
    rule = yaml.safe_load(re.search("{.*}", capsys.readouterr().err)[0])
    assert kept(dataset, rule).tolist() == list(range(dataset.size - 1))
    assert not has_redundant_bin(dataset, kept(dataset, rule))


def test_a_singular_covariance_names_a_point_by_its_index_before_the_cuts():
    errors = np.array([[1.0, 0, 0], [0, 1, 0], [0, 0, 1], [0, -1, -1]]) / 10
    data = replace(
        measurement("A", [1.0] * 4, errors, ("K", "L", "M")), kept=np.array([0, 2, 4, 6])
    )
    with pytest.raises(InputError, match="dataset: A, rule: idat != 6"):
        combine([data])
