"""A user's own copy of a dataset."""

import shutil

import pytest
import yaml
from support import noted, refused
from toy_sets import SLAC, edit

from nnpdf_tools.data.catalogue import package_folder
from nnpdf_tools.rundir.records import read_setup

SET = SLAC.rpartition("_")[0]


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
