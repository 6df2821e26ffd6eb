"""What users bring: n3fit's profile, private data, covariances, rules and varied theories."""

import json
import shutil

import numpy as np
import pytest
import yaml
from support import QUICK_CARD, noted, refused, result, write_card
from toy_sets import ONLY_SLAC, SLAC, edit, write_set
from toys import tries_json, user_matrix

from nnpdf_tools.card.schema import TheoryCovariance
from nnpdf_tools.data.catalogue import package_folder
from nnpdf_tools.data.theory_card import find_theory_card
from nnpdf_tools.errors import InputError
from nnpdf_tools.rundir.records import read_setup
from nnpdf_tools.theory.locations import find_theory_folder, operator_path
from nnpdf_tools.theory.scale_variations import varied_theories

SET = SLAC.rpartition("_")[0]
POINTS = [(SLAC, index) for index in range(211)]


@pytest.fixture
def card(here):
    """Write a card of one dataset, with a toy as t0."""
    base = ONLY_SLAC | {"datacuts.t0pdfset": str(write_set(here / "t0"))}
    return lambda **changes: write_card(here / "card.yml", base | changes, QUICK_CARD)


@pytest.fixture
def private(here, monkeypatch):
    """A copy of that dataset, which n3fit's profile names."""
    (here / "profile.yaml").write_text(yaml.safe_dump({"data_path": ["absent", str(here / "own")]}))
    monkeypatch.setenv("NNPDF_PROFILE_PATH", str(here / "profile.yaml"))
    return shutil.copytree(package_folder() / "commondata" / SET, here / "own" / SET)


def test_a_private_copy_of_a_dataset_comes_first(card, private, here):
    (private / "data_legacy_EM-F2.yaml").write_text("\ufeffdata_central: " + str([0.25] * 211))
    (here / "own/BROKEN").mkdir()
    (here / "own/BROKEN/metadata.yaml").write_text("[")
    _, notes = noted("setupfit", card(added_filter_rules=[{"process_type": "DIS_NC", "rule": "1"}]))
    assert (read_setup(here / "card/setup.h5").data.central == 0.25).all()
    assert str(private) in notes and "absent, in data_path" in notes


@pytest.mark.parametrize(
    ("file", "old", "new", "why"),
    [
        ("metadata.yaml", b"ndata: 211", b"ndata: 210", "ndata is 210"),
        (
            "metadata.yaml",
            b"  ndata: 211\n",
            b"",
            "metadata.yaml cannot be read as data: it has no",
        ),
        ("metadata.yaml", b"setname:", b"[setname:", "metadata.yaml cannot be read"),
        ("metadata.yaml", b"data_legacy", b"gone", "gone_EM-F2.yaml cannot be read"),
        ("uncertainties_legacy_dw_EM-F2.yaml", b"MULT", b"mult", "must be ADD or MULT"),
        ("uncertainties_legacy_dw_EM-F2.yaml", b"UNCORR", b"uncorr", "in capitals"),
    ],
)
def test_a_mistake_in_private_data_is_named(card, private, file, old, new, why):
    edit(private / file, old, new)
    assert why in refused("setupfit", card())


def test_the_rest_of_the_profile_is_obeyed(here, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(here))
    for folder in ("NNPDF", "share/tables/theory_7", "share/operators"):
        (here / folder).mkdir(parents=True)
    (here / "share/operators/eko_7.tar").touch()
    profile = {"nnpdf_share": f"{here}/share", "theories_path": "tables", "ekos_path": "operators"}
    (here / "NNPDF/nnprofile.yml").write_text(yaml.safe_dump(profile))
    assert find_theory_folder(7) == here / "share/tables/theory_7"
    assert operator_path(7) == here / "share/operators/eko_7.tar"
    monkeypatch.setenv("NNPDF_PROFILE_PATH", "absent.yaml")
    assert "NNPDF_PROFILE_PATH" in refused("theory", "list")


@pytest.fixture
def with_matrix(card, here):
    def make(labels, values, changes=None, **options):
        path = user_matrix(here / "m.csv", labels, values, **options)
        return card(theorycovmatconfig={"user_covmat_path": str(path)}, **changes or {})

    return make


def test_a_users_matrix_says_what_it_covers(with_matrix):
    other = {"dataset": "SLAC_NC_NOTFIXED_D_EM-F2", "variant": "legacy_dw"}
    both = {"dataset_inputs": [*ONLY_SLAC["dataset_inputs"], other]}
    _, notes = noted("setupfit", with_matrix(POINTS, np.eye(211), both))
    assert f"covers {SLAC}. It adds nothing to {other['dataset']}." in notes


def test_a_users_matrix_that_cannot_be_meant_is_refused(with_matrix):
    misspelt = with_matrix([*POINTS, ("SLAC_NC_NOTFIXED_D_EM_F2", 0)], np.eye(212))
    assert "Did you mean SLAC_NC_NOTFIXED_D_EM-F2?" in refused("setupfit", misspelt)
    assert "negative variance" in refused("setupfit", with_matrix(POINTS, -1e-9 * np.eye(211)))
    semicolons = with_matrix(POINTS, np.eye(211), sep=";", decimal=",")
    assert "semicolons" in refused("setupfit", semicolons)
    for changes in ({}, {"norm_threshold": 4}):
        message = refused("setupfit", with_matrix(POINTS, 2 * np.eye(211) - 1, changes))
        assert "m.csv" in message and "is not positive" in message


def test_a_condition_of_a_rule_matches_in_any_letter_case_or_is_named(card):
    def rule(**condition):
        return card(added_filter_rules=[{"dataset": SLAC, "rule": "Q2 > 10"} | condition])

    assert result("filter", rule(FNS="fonll-c"))["ndata"] == 10
    assert result("filter", rule(PTO="nnlo+"))["ndata"] == 10
    assert "FNS is FONLLC" in refused("filter", rule(FNS="FONLLC"))
    assert "below LO" in refused("filter", rule(PTO="LO-"))
    kept, notes = noted("filter", rule(FNS="FONLL-B"))
    assert kept["ndata"] == 33 and "has no effect in theory nnlo-dis" in notes


def test_a_key_in_sampling_gets_a_notice_where_n3fit_would_differ(card):
    assert "n3fit 4.1.5 ignores" in noted("filter", card(sampling={"use_t0_sampling": False}))[1]
    assert not noted("filter", card(sampling={"use_t0_sampling": True}))[1]
    assert not noted("filter", card(use_t0_sampling=False))[1]


@pytest.mark.parametrize("bad", [np.nan, -np.inf, None])
def test_a_trial_of_n3fit_with_no_finite_loss_is_never_taken(card, here, bad):
    specs, trials = tries_json(here / "tries.json") | {"thermalization": 0}, []
    (model, *_) = json.loads((here / "tries.json").read_text())
    for width, loss in enumerate([5, bad, 3, bad, 1, bad], start=1):
        model["misc"]["space_vals"]["nodes_per_layer"], model["result"]["loss"] = [width, 8], loss
        trials.append(json.dumps(model))
    (here / "tries.json").write_text(f"[{','.join(trials)}]")
    result("setupfit", card(trial_specs=specs | {"number_of_trials": 2}, parameters=None))
    chosen = map(yaml.safe_load, read_setup(here / "card/setup.h5").methodologies)
    assert [parameters["nodes_per_layer"][0] for parameters in chosen] == [5, 3]


@pytest.mark.parametrize("listed", [[], [(704, 0.5), (712, 2)]])
def test_scale_shifts_are_taken_from_the_centre_of_the_family(card, here, monkeypatch, listed):
    """Each theory is the bundled one times a number."""
    for theory, factor in {40008007: 1.03, 708: 1, 704: 0.99, 712: 1.01}.items():
        (folder := here / f"theories/theory_{theory}/cfactor").mkdir(parents=True)
        (folder.parent / "fastkernel").symlink_to(find_theory_folder("nnlo-dis") / "fastkernel")
        (folder / "CF_FLAT_SLAC_NC_EM_P_F2.dat").write_text("****\n" + f"{factor} 0\n" * 211)
    monkeypatch.setenv("NNPDF_THEORY_PATH", str(here / "theories"))
    varied = [{"theoryid": theory, "xif": xi, "xir": xi} for theory, xi in listed]
    changes = {
        "dataset_inputs": [{"dataset": SLAC, "variant": "legacy_dw", "cfac": "FLAT"}],
        "theory": {"theoryid": 40008007},
        "theorycovmatconfig": {
            "point_prescriptions": "3 point",
            "pdf": "t0",
            "varied_theories": varied,
        },
    }
    result("setupfit", card(**changes))
    setup = read_setup(here / "card/setup.h5")
    assert np.sqrt(np.diag(setup.theory_covariance)) == pytest.approx(0.01 * setup.t0 / 1.03)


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


def test_a_c_factor_that_is_not_a_number_is_refused(card, here, monkeypatch):
    folder = shutil.copytree(find_theory_folder("nnlo-dis"), here / "theory_mine")
    (folder / "cfactor").mkdir()
    (folder / "cfactor/CF_BAD_SLAC_NC_EM_P_F2.dat").write_text("****\n" + "nan 0\n" * 211)
    monkeypatch.setenv("NNPDF_THEORY_PATH", str(here))
    data = [{"dataset": SLAC, "variant": "legacy_dw", "cfac": "BAD"}]
    assert "CF_BAD" in refused("setupfit", card(dataset_inputs=data, theory={"theoryid": "mine"}))
