"""The theory covariance that a set-up puts together."""

import numpy as np
import pytest
import yaml
from own_theory import PROTON, TOP
from support import QUICK_CARD, nnpdf, result, run_of, write_card
from toy_sets import SLAC
from toys import KEPT, user_matrix

from nnpdf_tools.rundir.records import read_setup
from nnpdf_tools.setup.setting_up import set_up
from nnpdf_tools.theory.locations import find_theory_folder


def test_chi2_with_a_theory_covariance_is_right_in_any_order_of_the_datasets(
    varied, named_t0, tmp_path
):
    pdf, datasets = (
        named_t0["datacuts.t0pdfset"],
        yaml.safe_load(QUICK_CARD.read_text())["dataset_inputs"],
    )
    labels = [(KEPT[2], index) for index in range(42)]
    config = {
        "point_prescriptions": ["3f point"],
        "pdf": pdf,
        "varied_theories": varied,
        "mult_factor": 2,
    }
    config["user_covmat_path"] = str(user_matrix(tmp_path / "m.csv", labels, np.eye(42) / 1e3))
    chi2 = [
        nnpdf("chi2", card, "--pdf", f"{pdf}/1", cwd=tmp_path)
        for name, order in (("a", datasets), ("b", datasets[::-1]))
        for card in [
            write_card(
                tmp_path / f"{name}.yml",
                named_t0 | {"theorycovmatconfig": config, "dataset_inputs": order},
                QUICK_CARD,
            )
        ]
    ]
    assert chi2[0] == chi2[1]
    set_up(plain := run_of(tmp_path / "plain", named_t0))
    setup = read_setup(plain.files.setup)
    shift = 0.01 * setup.t0 * (setup.data.dataset != KEPT[0])  # a factor cancels in that ratio
    covariance = np.outer(shift, shift) + np.diag(setup.data.dataset == KEPT[2]) * 2e-3
    for block in setup.data.blocks:
        covariance[np.ix_(block.points, block.points)] += block.correlation * np.outer(
            block.sigma, block.sigma
        )
    residual = (
        np.concatenate([d["prediction"] for d in chi2[0]["datasets"].values()]) - setup.data.central
    )
    assert chi2[0]["total"]["chi2_t0"] == pytest.approx(
        residual @ np.linalg.solve(covariance, residual), rel=1e-5
    )


def test_two_processes_share_their_factorisation_scale_and_no_other(varied, here):
    """The tables move by 1% with mu_F, and by 0.3% with mu_R."""
    datasets = [{"dataset": name, "variant": "legacy"} for name in (KEPT[2], TOP)]
    config = {"point_prescriptions": ["5 point"], "pdf": PROTON, "varied_theories": varied}
    changes = {"dataset_inputs": datasets, "theorycovmatconfig": config}
    result("setupfit", write_card(here / "card.yml", changes))
    setup = read_setup(here / "card/setup.h5")
    same = setup.data.dataset[:, None] == setup.data.dataset
    assert setup.theory_covariance / np.outer(setup.t0, setup.t0) == pytest.approx(
        0.01**2 + 0.003**2 * same, rel=1e-3
    )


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
