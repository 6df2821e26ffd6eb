"""The prescriptions for scale variations, and the families of varied theories."""

import itertools

import numpy as np
import pytest
from own_theory import VARIATIONS

from nnpdf_tools.card.theory_errors import PRESCRIPTIONS, TheoryCovariance
from nnpdf_tools.data.catalogue import package_folder
from nnpdf_tools.data.theory_card import find_theory_card
from nnpdf_tools.errors import InputError
from nnpdf_tools.theory.families import theories_to_vary
from nnpdf_tools.theory.prescriptions import prescribed_covariance
from nnpdf_tools.theory.scale_variations import varied_theories

SCHEMES = {
    "3 point": "++ --", "3r point": "0+ 0-", "3f point": "+0 -0", "5 point": "+0 -0 0+ 0-",
    "5bar point": "++ +- -+ --", "7 point": "+0 -0 0+ 0- ++ --", "9 point": " ".join(VARIATIONS),
}  # fmt: skip


@pytest.mark.parametrize("name", SCHEMES)
def test_each_prescription_is_an_average_over_scales_that_vary_apart(name):
    """Two processes share mu_F and each has its own mu_R (arXiv:1906.10698, section 4)."""
    random, points = np.random.default_rng(0), SCHEMES[name].split()
    shifts = {v: random.normal(size=4) for v in VARIATIONS} | {"00": np.zeros(4)}
    process, factor = np.array(list("abab")), 1 if name.startswith("3") else 2
    if name in ("5 point", "7 point", "3 point", "3r point"):
        # mu_F alone is common to both processes; every point with a varied mu_R is independent.
        groups = [[v] for v in points if v[1] == "0"]
        groups += [
            g
            for g in ([v for v in points if v in pair] for pair in (("0+", "0-"), ("++", "--")))
            if g
        ]
    else:
        groups = [g for f in "-0+" if (g := [v for v in points if v[0] == f])]
    expected = np.zeros((4, 4))
    for group in groups:
        for one, other in itertools.product(group, repeat=2):
            shift = np.where(process == "a", shifts[one], shifts[other])
            expected += factor / len(points) / len(group) * np.outer(shift, shift)
    assert prescribed_covariance([name], shifts, process) == pytest.approx(expected)


def variations(fitted, *listed):
    varied = [{"theoryid": theory, "xif": xi, "xir": xi} for theory, xi in listed]
    config = TheoryCovariance(point_prescriptions="3 point", pdf="A", varied_theories=varied)
    return varied_theories(config, fitted)


def test_listed_variations_bring_their_own_centre():
    assert variations(40008005, ("low", 0.5), ("high", 2))["00"] == 40008005
    assert variations(40008005, ("high", 2), ("mine", 1))["00"] == "mine"
    with pytest.raises(InputError, match="mixes variations"):
        variations(40008005, ("high", 2))
    with pytest.raises(InputError, match=r"704 has \(xif, xir\) = \(0.5, 0.5\)"):
        variations(708, (704, 2))


def test_each_known_family_has_the_scales_and_the_order_that_nnpdf_data_gives_it():
    config, served = TheoryCovariance(point_prescriptions="7 point", pdf="A"), 0
    for path in package_folder().glob("theory_cards/*.yaml"):
        try:
            family = varied_theories(config, int(path.stem))
        except InputError:
            continue
        served += 1
        for variation, card in ((v, find_theory_card(t)) for v, t in family.items()):
            assert [2.0 ** ("-0+".index(sign) - 1) for sign in variation] == [card.XIF, card.XIR]
            assert find_theory_card(int(path.stem)).PTO == card.PTO
    assert served == 76


def test_the_other_families_vary_what_nnpdf_data_says_they_do():
    def family(prescription, theory):
        config = TheoryCovariance(point_prescriptions=prescription, pdf="A")
        return {v: find_theory_card(t) for v, t in theories_to_vary(config, theory).items()}

    for theory in (717, 708, 40008005, 702, 824, 722, 40007005):
        for name in (name for name in PRESCRIPTIONS if name.startswith("alphas")):
            values = [round(1000 * card.alphas) for card in family(name, theory).values()]
            assert values == [int(word) for word in name.split()[1:]]
    for name, theory, sizes in (("ad", 722, (19, 21, 15, 6)), ("fhmruvv", 40005000, (2,) * 7)):
        found = [card.n3lo_ad_variation for card in family(f"{name} ihou", theory).values()]
        steps = [n * np.eye(7)[k] for k, size in enumerate(sizes) for n in range(1, size + 1)]
        assert np.array_equal(found, [np.zeros(7), *steps])


def test_approximations_are_averaged_for_each_function_and_fully_correlated():
    predicted = {"incomplete": np.ones(2)} | {f"ad{n}": np.ones(2) for n in range(61)}
    predicted |= {"ad18": np.array([2, 3]), "ad60": np.array([1, 7])}  # the last of gg, and of qq
    assert prescribed_covariance(["ad ihou"], predicted, np.array(["a", "b"])) == pytest.approx(
        np.outer([1, 2], [1, 2]) / 19 + np.outer([0, 6], [0, 6]) / 6
    )
