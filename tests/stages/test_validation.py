"""Closure tests and future tests."""

import numpy as np
import pytest
from support import QUICK_CARD, nnpdf, noted, refusal, run_of, write_card

from nnpdf_tools.data.fitted import combine
from nnpdf_tools.rundir.records import read_replica, read_setup
from nnpdf_tools.stages.futuretest import futuretest

HERA = ["HERA_CC_318GEV_EM-SIGMARED", "HERA_NC_300GEV_EP-SIGMARED"]


def test_a_closure_test_has_the_right_noise_and_errors_and_resumes(quick_run, tmp_path, here):
    """Training on a share f of the data gives R_bv = sqrt(f / (2 - f)), which is 0.77.

    That is for a linear fit. These short ones scatter more, and give 0.65 +- 0.03 over seeds.
    """
    closure = {"fakepdf": str(quick_run[0]), "fakenoise": True, "out_of_sample": HERA[:1]}
    card = write_card(tmp_path / "c.yml", {"closuretest": closure, "replicas": 8}, QUICK_CARD)
    result = nnpdf("closure", card, "--fits", 16, cwd=tmp_path, ranks=2)
    assert (result["in_sample"]["ndata"], result["out_of_sample"]["ndata"]) == (297, 42)
    fitted = result["in_sample"]  # out of sample, so few replicas say nothing
    print(fitted)
    assert 0.5 < fitted["bias_variance_ratio"] < 0.8
    assert fitted["bias_variance_ratio_error"] < 0.12 and sum(fitted["pulls"]) == 16 * 297
    paths = sorted(tmp_path.glob("c/closure/fit_*/replicas/*.h5"))
    targets = np.array([read_replica(path).pseudodata for path in paths]).reshape(16, 8, -1)
    assert np.isnan(targets).sum() == 128 * 42
    data = read_setup(tmp_path / "c/setup.h5").data
    level_2 = np.mean(data.whiten(targets - targets.mean(axis=1, keepdims=True)) ** 2) * 8 / 7
    level_1 = np.mean(data.whiten(targets.mean(axis=1)).var(axis=0, ddof=1)) - level_2 / 8
    assert (level_1, level_2) == pytest.approx((1, 1), abs=0.1)
    assert not np.isclose(targets[0, 0] - targets[0, 1], targets[1, 0] - targets[1, 1]).any()
    paths[7].unlink()
    assert noted("closure", card, "--fits", 16)[0] == result
    assert "Closure test" in (tmp_path / noted("report", "c")[0]["path"]).read_text()
    assert "not a closure test of level 2" in refusal("closure", QUICK_CARD, cwd=tmp_path)


def test_a_future_test_matches_a_direct_calculation(named_t0, tmp_path):
    run = run_of(tmp_path / "old", named_t0 | {"futuretest": {"future": HERA}})
    result, setup = futuretest(run), read_setup(run.files.setup)
    future = np.isin(setup.data.dataset, HERA)
    assert not setup.data.included[future].any()
    data = combine([m for m in setup.data.measurements if m.name in HERA])
    (block,), predictions = data.blocks, run.predictions[:, future]
    residual, own = (
        predictions.mean(0) - data.central,
        block.correlation * np.outer(block.sigma, block.sigma),
    )
    expected = [
        residual @ np.linalg.solve(c, residual) / 112 for c in (own, own + np.cov(predictions.T))
    ]
    assert list(result["future"].values()) == pytest.approx([112, *expected])
