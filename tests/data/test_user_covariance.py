"""A user's own covariance matrix."""

from csv import QUOTE_ALL

import numpy as np
import pytest
from support import noted, refused
from toy_sets import ONLY_SLAC, SLAC
from toys import KEPT, user_matrix

from nnpdf_tools.data.catalogue import Catalogue
from nnpdf_tools.data.user_covariance import read_user_covariance
from nnpdf_tools.errors import InputError

POINTS = [(SLAC, index) for index in range(211)]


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


@pytest.mark.parametrize(
    "options",
    [{}, {"sep": "\t", "encoding": "utf-8-sig", "lineterminator": "\r\n"}, {"quoting": QUOTE_ALL}],
)
def test_a_users_matrix_is_matched_by_label(tmp_path, options):
    values = [[4, 1, 2], [1, 5, 3], [2, 3, 6]]
    path = user_matrix(tmp_path / "m.csv", [(KEPT[0], 7), ("A", 0), ("A", 2)], values, **options)
    matrix = read_user_covariance(path, [("A", 2), ("C", 0), (KEPT[0], 7)], Catalogue.default())
    assert matrix.tolist() == [[6, 0, 2], [0, 0, 0], [2, 0, 4]]
    with pytest.raises(InputError, match="lacks point 1 of A"):
        read_user_covariance(path, [("A", 1)], Catalogue.default())
    with pytest.raises(InputError, match="not a symmetric"):
        read_user_covariance(
            user_matrix(path, [("A", 0), ("A", 1)], [[1, 0], [1, 1]]),
            [("A", 0)],
            Catalogue.default(),
        )


def test_a_large_matrix_is_made_symmetric_or_refused(tmp_path):
    values = np.eye(211) + 1e-6 * np.random.default_rng(0).random((211, 211))
    path = user_matrix(tmp_path / "m.csv", POINTS, values)
    matrix = read_user_covariance(path, POINTS, Catalogue.default())
    assert np.array_equal(matrix, (values + values.T) / 2)
    values[200, 70] = 1e-3
    with pytest.raises(InputError, match="not a symmetric"):
        read_user_covariance(user_matrix(path, POINTS, values), POINTS, Catalogue.default())
