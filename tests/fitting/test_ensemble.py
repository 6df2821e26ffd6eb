"""A whole ensemble, against n3fit's."""

import numpy as np
import pytest
from support import nnpdf, read_json, result, write_card

from nnpdf_tools.pdf.bases import PARTONS
from nnpdf_tools.pdf.grids import X_GRID
from nnpdf_tools.rundir.records import read_replica


@pytest.mark.slow
def test_a_dis_fit_is_statistically_that_of_n3fit(shared, tmp_path):
    card = write_card(tmp_path / "dis.yml", {"replicas": 64}, shared / "cards/dis.yml")
    nnpdf("fit", card, "-o", tmp_path / "run", ranks=2)
    members = result("postfit", tmp_path / "run")["members"]
    replicas = [read_replica(tmp_path / f"run/replicas/replica_{i:04d}.h5") for i in members]
    reference = read_json(shared / "reference/n3fit_dis_ensemble.json")
    assert len(members) >= 0.9 * 64

    chi2 = np.mean([replica.chi2_per_point for replica in replicas])
    expected = np.mean([replica["chi2_per_point"] for replica in reference["replicas"]])
    window, partons = (
        (X_GRID > 1e-4) & (X_GRID < 0.7),
        list(map(PARTONS.index, reference["partons"])),
    )
    ours = np.array([replica.xf[window][:, partons] for replica in replicas])
    theirs = np.array([replica["xf"] for replica in reference["replicas"]])[:, window]
    error = np.sqrt(sum(xf.var(axis=0, ddof=1) / len(xf) for xf in (ours, theirs)))
    distances = np.sqrt(np.mean(((ours.mean(axis=0) - theirs.mean(axis=0)) / error) ** 2, axis=0))
    spread = np.median(ours.std(axis=0, ddof=1) / theirs.std(axis=0, ddof=1))
    print(f"{len(members)} pass; chi2 {chi2:.4f}, n3fit {expected:.4f}; {distances=}; {spread=}")
    assert chi2 == pytest.approx(expected, abs=0.01)
    assert distances.max() < 2
    assert spread == pytest.approx(1, abs=0.1)
