"""What the rarer keys of n3fit do to the cuts, the covariance and the loss."""

import numpy as np
import pytest
from support import noted, refused, result
from toy_sets import SLAC

from nnpdf_tools.card.loader import load_card
from nnpdf_tools.card.parameters import Multiplier
from nnpdf_tools.data.catalogue import Catalogue
from nnpdf_tools.data.chi2 import Covariances
from nnpdf_tools.data.commondata import read_kinematics
from nnpdf_tools.replicas.sampling import closure_data, draw_sample
from nnpdf_tools.rundir.records import read_setup
from nnpdf_tools.theory.locations import find_theory_folder
from nnpdf_tools.training.loss import multiplier_schedule

FACTORS = {40008005: 1, 40008003: 0.99, 40008007: 1.03}
FLAT = {
    "dataset_inputs": [{"dataset": SLAC, "variant": "legacy_dw", "cfac": "FLAT"}],
    "theory": {"theoryid": 40008005},
}


@pytest.fixture
def set_up(card, here, monkeypatch):
    """Set a card up, with theories that are the bundled one times a number."""
    for theory, factor in FACTORS.items():
        (folder := here / f"theories/theory_{theory}/cfactor").mkdir(parents=True)
        (folder.parent / "fastkernel").symlink_to(find_theory_folder("nnlo-dis") / "fastkernel")
        (folder / "CF_FLAT_SLAC_NC_EM_P_F2.dat").write_text("****\n" + f"{factor} 0\n" * 211)
    monkeypatch.setenv("NNPDF_THEORY_PATH", str(here / "theories"))

    def made(name="run", **changes):
        result("setupfit", card(**FLAT | changes), "-o", name)
        return read_setup(here / name / "setup.h5")

    return made


def kept(card, name="run", **changes):
    return result("filter", card(**changes), "-o", name)["datasets"][SLAC]["kept"]


def test_t0theoryid_gives_t0_and_the_family_but_alpha_s_shifts_start_at_their_own_centre(
    set_up, card
):
    config = {"point_prescriptions": "alphas 0118 0120 0116", "pdf": "t0"}
    theory = {"theoryid": 40008003, "t0theoryid": 40008007}
    assert "NNPDF has no variations of theory nnlo-dis" in refused(
        "setupfit", card(theorycovmatconfig=config)
    )
    plain = set_up("plain").t0
    setup = set_up(theory=theory, theorycovmatconfig=config)
    assert setup.t0 == pytest.approx(1.03 * plain)
    assert setup.theory_covariance == pytest.approx(
        np.outer(plain, plain) * (0.03**2 + 0.01**2) / 2
    )
    other = card(**FLAT | {"theory": {"theoryid": 40008005, "t0theoryid": 40008007}})
    found = result("chi2", other, "-o", "other", "--pdf", "t0")["total"]["chi2_t0"]
    covariances = Covariances(load_card(other), setup.data.measurements, 1.03 * plain)
    assert found == pytest.approx(covariances.chi2("t0", plain))


def test_filter_rules_replace_the_standard_cuts(card):
    points = read_kinematics(Catalogue.default().find(SLAC))
    own = [{"dataset": SLAC, "rule": "Q2 > 3"}]
    expected = [n for n, point in enumerate(points) if point["Q2"] > 3]
    assert kept(card, filter_rules=own) == expected and len(expected) > len(kept(card, "a"))
    assert kept(card, "b", filter_rules=own, drop_internal_rules=[SLAC]) == list(range(211))


def test_cuts_come_from_a_run_or_from_a_fit_of_n3fit_under_an_older_name(card, here):
    def of(fit):
        return kept(card, f"{fit}_again", **{"datacuts.use_cuts": "fromfit", "datacuts.fit": fit})

    assert kept(card, q2min=10) == of("run") != kept(card, "plain")
    (folder := here / "old/filter/SLACP_dwsh").mkdir(parents=True)
    (folder / "FKMASK_SLACP_dwsh.dat").write_text("100\r\n102\r\n")
    assert of("old") == [100, 102]
    changes = {"datacuts.use_cuts": "fromfit", "datacuts.fit": "absent"}
    assert "nnpdf get fit absent" in refused("filter", card(**changes), "-o", "other")


def test_points_are_cut_where_two_theories_differ_by_more_than_the_error(set_up):
    plain = set_up("plain")
    without_factor = {"dataset_inputs": [{"dataset": SLAC, "variant": "legacy_dw"}]}
    theories = [
        {"theoryid": "nnlo-dis", "pdf": "t0"} | without_factor,
        {"theoryid": 40008007, "pdf": "t0"},
    ]
    cuts = {"use_cuts": "fromsimilarpredictions", "cuts_intersection_spec": theories}
    (measured,), size = plain.data.measurements, 0.03 * plain.t0
    pulls = size / np.linalg.norm(measured.errors, axis=1)
    cuts |= {"t0pdfset": "t0", "cut_similarity_threshold": float(np.quantile(pulls, 0.3))}
    assert (
        set_up(datacuts=cuts).data.index.tolist()
        == measured.kept[pulls < np.quantile(pulls, 0.3)].tolist()
    )


def test_an_inconsistent_closure_test_has_the_true_noise_and_fits_it_with_other_errors(
    set_up, here
):
    closure = {"fakedata": True, "fakepdf": "t0", "fakenoise": True, "filterseed": 5}
    true = set_up("true", closuretest=closure)
    settings = {
        "inconsistent_datasets": [SLAC],
        "treatment_names": ["ADD", "MULT"],
        "names_uncertainties": ["CORR", "SPECIAL"],
        "sys_rescaling_factor": 0,
    }
    wrong = set_up(
        closuretest=closure
        | {"inconsistent_fakedata": True, "inconsistent_data_settings": settings}
    )
    card = load_card(here / "card.yml")
    draws = [
        closure_data(card, s.data, s.t0, None, s.true_errors)(3).central for s in (true, wrong)
    ]
    assert wrong.data.central == pytest.approx(true.data.central, rel=1e-12)
    assert draws[0] == pytest.approx(draws[1], rel=1e-12) and draws[0] != pytest.approx(
        true.data.central
    )
    (measured,) = true.data.measurements
    alone = measured.scaled_to(true.t0).errors[:, [n is None for n in measured.nuisances]]
    assert wrong.covariances(card).matrix("t0") == pytest.approx(np.diag(np.sum(alone**2, axis=1)))
    settings["names_uncertainties"] = ["THEORYUNCORR"]
    (here / "card.yml").write_text(
        (here / "card.yml").read_text().replace("- CORR\n    - SPECIAL", "- THEORYUNCORR")
    )
    assert "changes no error" in noted("setupfit", here / "card.yml", "-o", "none")[1]


def test_modes_below_the_threshold_are_in_neither_part_of_the_split(set_up, here):
    data = set_up(threshold=0.7).data
    sample, (block,) = draw_sample(load_card(here / "card.yml"), data, 1), data.blocks
    assert (sample.unused == (np.linalg.eigvalsh(block.correlation) < 0.7)).all()
    assert 0 < sample.unused.sum() < data.size and not (sample.training & sample.unused).any()


@pytest.mark.parametrize(
    ("given", "maxlambda", "first"),
    [
        ({"multiplier": 0}, 1e6, 0),
        ({"multiplier": 0, "initial": 5}, 1e6, 5),
        ({"initial": 0}, 1e6, 0),
        ({}, 0, 1),
    ],
)
def test_a_zero_switches_a_constraint_off(given, maxlambda, first):
    assert multiplier_schedule(Multiplier(**given), maxlambda, 1000) == (first, 0)
