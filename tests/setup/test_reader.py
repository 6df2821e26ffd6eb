"""A set-up from the cache is the one that the files would give."""

import os
import shutil
from dataclasses import replace
from itertools import count

import numpy as np
import pytest
from own_theory import BUNDLED
from support import SMALL_CARD, run_of
from toy_sets import ONLY_SLAC, SLAC, write_set
from toys import user_matrix

from nnpdf_tools.data.catalogue import Catalogue
from nnpdf_tools.setup import reader
from nnpdf_tools.setup.inputs import CutDataset
from nnpdf_tools.setup.setting_up import set_up
from nnpdf_tools.theory.locations import table_path
from nnpdf_tools.theory.pineappl_file import read_fktable, write_fktable

TABLE = "SLAC_NC_EM_P_F2"


@pytest.fixture
def setup_file(here, monkeypatch):
    """Return the bytes of a card's set-up file, made with or without the cache."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(here / "cache"))
    numbers = count()

    def make(*card, megabytes=100):
        monkeypatch.setenv("NNPDF_CACHE_MB", str(megabytes))
        set_up(run := run_of(here / f"run{next(numbers)}", *card))
        return run.files.setup.read_bytes()

    return make


def test_a_second_card_reads_nothing_and_gets_the_same_file(own_inputs, setup_file, monkeypatch):
    cold = setup_file({"nnseed": 2}, SMALL_CARD, megabytes=0)
    setup_file({"nnseed": 1}, SMALL_CARD)
    for slow in ("read_observables", "read_measurement", "covariance_blocks"):
        monkeypatch.delattr(reader, slow)
    assert setup_file({"nnseed": 2}, SMALL_CARD) == cold


def test_no_changed_input_gives_a_stale_set_up(here, setup_file, monkeypatch):
    (theory := here / "theory_mine").joinpath("fastkernel").mkdir(parents=True)
    shutil.copy(BUNDLED / "theory.yml", theory)
    table = shutil.copy(table_path(BUNDLED, TABLE), table_path(theory, TABLE))
    (factor := theory / f"cfactor/CF_K_{TABLE}.dat").parent.mkdir()
    factor.write_text("1\n" * 211)
    points = [(SLAC, index) for index in range(211)]
    matrix = user_matrix(here / "m.csv", points, np.eye(211))
    monkeypatch.setenv("NNPDF_THEORY_PATH", str(here))
    card = ONLY_SLAC | {
        "dataset_inputs": [{"dataset": SLAC, "variant": "legacy_dw", "cfac": "K"}],
        "datacuts.t0pdfset": str(t0 := write_set(here / "t0")),
        "theory.theoryid": "mine",
        "theorycovmatconfig": {"user_covmat_path": str(matrix)},
        "positivity": {"posdatasets": []},
        "integrability": {"integdatasets": []},
        "added_filter_rules": [],
    }
    changes = [
        lambda: write_fktable(table, read_fktable(table, 1.65).scaled(1.1), 1.65, {}),
        lambda: factor.write_text("2\n" * 211),
        lambda: user_matrix(matrix, points, 2 * np.eye(211)),
        lambda: (info := t0 / "t0.info").write_text(info.read_text() + "Interpolator: log\n"),
        lambda: card.update({"datacuts.q2min": 5}),
        lambda: card.update(norm_threshold=1.0001),
    ]
    setup_file(card)
    for change in changes:
        change()
        assert setup_file(card) == setup_file(card, megabytes=0)


def test_a_data_file_counts_by_its_content(tmp_path):
    dataset = Catalogue.default().find(SLAC, ("legacy_dw",))
    cut = CutDataset(replace(dataset, central=tmp_path / "data.yaml"), np.arange(2), ())
    for value in (1, 2):
        cut.dataset.central.write_text(f"data_central: {[value] * 211}")
        os.utime(cut.dataset.central, (0, 0))
        assert reader.CachedReader().measurements([cut])[0].central.tolist() == [value] * 2
