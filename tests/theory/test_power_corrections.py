"""The shifts of power corrections, against their definition."""

import numpy as np
import pytest

from nnpdf_tools.card.theory_errors import TheoryCovariance
from nnpdf_tools.data.dataset_info import DatasetInfo
from nnpdf_tools.errors import InputError
from nnpdf_tools.theory.power_corrections import relative_shifts

IN_X = {"nodes": [0, 0.2, 0.6], "yshift": [1, 2, 4]}
STAR = {"nodes": [0.2, 1, 2], "yshift": [1, 2, 3]}
BOOST = {"nodes": [0, 0.5, 1.5], "yshift": [3, 1, 2]}


def dataset(name, process, **at):
    values = np.array([[*at.values()]], float)
    return DatasetInfo(name, "data", "A", process, np.array([0]), tuple(at), values)


def shifts(datasets, excluded=(), **priors):
    config = TheoryCovariance(
        point_prescriptions="power corrections",
        pdf="A",
        pc_parameters=priors,
        pc_included_procs=["DIS NC", "JETS", "DIJET"],
        pc_excluded_datasets=excluded,
    )
    return relative_shifts(config, datasets)


def test_higher_twists_are_shared_by_target_and_enter_the_ratio_with_both_signs():
    datasets = [
        dataset(name, process, x=x, Q2=10)
        for name, process, x in [
            ("SLAC_NC_NOTFIXED_P_EM-F2", "DIS NC", 0.3),
            ("BCDMS_NC_NOTFIXED_D_EM-F2", "DIS NC", 0.2),
            ("NMC_NC_NOTFIXED_EM-F2", "DIS NC", 0.2),
            ("HERA_NC_300GEV_EP-SIGMARED", "DIS NC", 0.7),
            ("HERA_CC_318GEV_EM-SIGMARED", "DIS CC", 0.2),
            ("EMC_NC_250GEV_EM-F2CHARM", "DIS NC", 0.2),
        ]
    ]
    expected = np.zeros((6, 6))
    expected[:3] = [0, 0.15, 0.1, 0, 0, 0], [0, 0, 0, 0, 0.2, 0], [0, 1 / 1.2 - 1, 0, 0, 0.2, 0]
    found = shifts(datasets, [datasets[-1].name], f2p=IN_X, f2d=IN_X)
    assert found == pytest.approx(expected)
    with pytest.raises(InputError, match="no power correction is defined for EMC"):
        shifts(datasets, f2p=IN_X, f2d=IN_X)
    with pytest.raises(InputError, match=r"needs theorycovmatconfig.pc_parameters.f2d"):
        shifts(datasets, f2p=IN_X)


def test_a_dijet_bin_averages_the_surface_over_what_it_leaves_open():
    def of(points):
        return shifts(
            [dataset("A", "DIJET", m_jj=50, **at) for at in points], H2j_ystar=STAR, H2j_yb=BOOST
        )

    middles = (np.arange(600) + 0.5) / 600
    by_star, by_max, both = of([{"ystar": 0.6}, {"ymax": 1.7}, {"ystar": 0.6, "yb": 1}])
    assert both == pytest.approx(np.outer([0.5, 1, 0], [0, 0.5, 1]).ravel() / 50)
    assert by_star == pytest.approx(of([{"ystar": 0.6, "yb": y} for y in 1.5 * middles]).mean(0))
    along = of([{"ystar": y, "yb": 1.7 - y} for y in 0.2 + 1.8 * middles])
    assert by_max == pytest.approx(along.mean(0), abs=1e-6)
    assert by_max.max() > 1e-2


def test_single_jets_fall_with_their_momentum():
    assert shifts([dataset("A", "JETS", y=1.5, pT=100)], Hj=STAR)[0] == pytest.approx(
        [0, 0.01, 0.015]
    )
