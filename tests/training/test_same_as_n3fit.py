"""The loss, its gradient and a hundred steps, against what n3fit 4.1.5 gave on our own tables.

n3fit_case/make.py makes the records.
"""

import numpy as np
import pytest
import yaml
from same_as_n3fit import ROUNDING, Ours, differences, n3fit_numbers, n3fit_quadrature
from support import ROOT

from nnpdf_tools.training import backend

CASE = ROOT / "tests/n3fit_case"


@pytest.mark.slow
def test_loss_gradient_and_steps_are_n3fits_with_either_split(own_inputs, tmp_path, request):
    request.addfinalizer(lambda: backend.use_precision(False))
    records = [dict(np.load(CASE / f"by_{split}.npz")) for split in ("points", "modes")]
    ours = Ours(yaml.safe_load((CASE / "card.yml").read_bytes()), tmp_path)
    with n3fit_quadrature(records[0]):
        losses, ends = list(map(ours.loss, records)), ours.trained(records, 100)
    for record, loss, end in zip(records, losses, ends, strict=True):
        assert record["positivity"].max() > 1 and record["positivity"].min() < 0  # both branches
        apart = differences(loss | end, n3fit_numbers(record))
        limits = dict.fromkeys(loss, ROUNDING) | dict.fromkeys(end, 50 * ROUNDING)  # see the card
        assert {row: size for row, size in apart.items() if not size < limits[row]} == {}
