"""The card of the next fit."""

from support import QUICK_CARD, execute

from nnpdf_tools.card.loader import load_card, parse_card
from nnpdf_tools.rundir.find_sets import find_member


def test_the_next_card_is_the_old_one_with_new_t0_seeds_and_ranges(quick_run):
    done, old = execute("nnpdf", "iterate", quick_run[0]), load_card(QUICK_CARD)
    new = parse_card(done.stdout, done.stderr)
    assert old.differences(new) == [
        "datacuts.t0pdfset",
        "mcseed",
        "trvlseed",
        "nnseed",
        "fitting.basis",
    ]
    assert find_member(new.datacuts.t0pdfset) == find_member(str(quick_run[0]))
