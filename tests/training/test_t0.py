"""The t0 predictions that `t0pdfset: auto` fits."""

from functools import partial

import numpy as np

from nnpdf_tools.card.loader import load_card
from nnpdf_tools.data.fitted import combine
from nnpdf_tools.replicas.tables import make_training_tables
from nnpdf_tools.rundir.records import read_setup
from nnpdf_tools.training.t0 import T0Finder


def test_a_fitted_t0_does_not_depend_on_the_seeds_of_the_card(quick_run):
    setup, card = read_setup(quick_run[0] / "setup.h5"), load_card(quick_run[0] / "card.yml")
    tables = make_training_tables(setup.tables, setup.constraint_sizes, setup.correlated)
    found = [
        T0Finder(tables, changed).find(partial(combine, setup.data.measurements))[0]
        for changed in (card, card.model_copy(update={"nnseed": 5, "trvlseed": 6}))
    ]
    assert np.array_equal(*found)
