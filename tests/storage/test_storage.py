"""Versioned files, and writes that are whole or not at all."""

import errno
import os
import shutil

import h5py
import numpy as np
import pytest
from support import execute, result

from nnpdf_tools.errors import InputError, StageError
from nnpdf_tools.storage import hdf5
from nnpdf_tools.storage.atomic import atomic_write, remove_abandoned_drafts, write_text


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
        file.attrs["version"] = 3
    with pytest.raises(InputError, match="format version 3"):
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


@pytest.mark.parametrize(
    ("stage", "output"),
    [("setupfit", "setup.h5"), ("evolve", "evolved"), ("export", "lhapdf/small/small_0002.dat")],
)
def test_a_full_disk_leaves_no_part_of_a_file(copied_run, stage, output):
    def contents():
        return {path: path.read_bytes() for path in copied_run.rglob("*") if path.is_file()}

    whole = contents()
    (shutil.rmtree if output == "evolved" else type(copied_run).unlink)(copied_run / output)
    before = contents()
    done = execute("bash", "-c", 'ulimit -f 100; nnpdf "$@"', "-", stage, copied_run)
    assert done.returncode == 1 and "Make room" in done.stderr and "Traceback" not in done.stderr
    assert contents() == before
    result(stage, copied_run)
    assert contents().keys() == whole.keys()
