import errno
import os

import h5py
import numpy as np
import pytest

from nnpdf_tools.errors import InputError, StageError
from nnpdf_tools.storage import hdf5
from nnpdf_tools.storage.atomic import atomic_write, remove_abandoned_drafts, write_text
from nnpdf_tools.training import backend


def test_a_nest_reads_back(tmp_path):
    content = {"a": [{"n": i} for i in range(12)], "b": "é", "c": np.array(["x", "yz"]), "d": []}
    hdf5.write(tmp_path / "f.h5", "test", content | {"absent": None})
    np.testing.assert_equal(hdf5.read(tmp_path / "f.h5", "test"), content)


def test_another_version_kind_or_a_cut_off_file_is_refused(tmp_path):
    path = tmp_path / "f.h5"
    hdf5.write(path, "test", {"a": np.ones(1000)})
    with pytest.raises(InputError, match="not a replica file"):
        hdf5.read(path, "replica")
    with h5py.File(path, "r+") as file:
        file.attrs["version"] = 2
    with pytest.raises(InputError, match="format version 2"):
        hdf5.read(path, "test")
    path.write_bytes(path.read_bytes()[:3000])
    with pytest.raises(InputError, match="cannot be read"):
        hdf5.read(path, "test")


def test_a_failed_write_leaves_the_old_file(tmp_path):
    write_text(tmp_path / "f", "old")
    with pytest.raises(StageError, match="No space left"), atomic_write(tmp_path / "f") as draft:
        draft.write_text("ne")
        raise OSError(errno.ENOSPC, "full")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("f", "old")]


def test_only_old_drafts_are_removed_and_never_the_only_copy(tmp_path):
    old, new, only = (f".partial-{digit * 32}" for digit in "012")
    for name in (f"a/b/{old}", new, f"{only}/.replaced", ".partial-mine"):
        (tmp_path / name).mkdir(parents=True)
    for name in (f"a/b/{old}", only, ".partial-mine"):
        os.utime(tmp_path / name, (0, 0))
    remove_abandoned_drafts(tmp_path)
    assert {path.name for path in tmp_path.rglob(".partial-*")} == {new, only, ".partial-mine"}


def test_tensorflow_reads_large_tables_from_the_file_without_a_copy(tmp_path):
    path = tmp_path / "f.h5"
    hdf5.write(path, "test", {"odd": np.ones(3, "i1"), "table": np.zeros(10**5, "f4")})
    backend.use_device(0)
    tensor = backend.to_device(hdf5.read(path, "test", mapped=True)["table"])
    with h5py.File(path, "r+", locking=False) as file:
        file["table"][7] = 3
    assert tensor[7] == 3
