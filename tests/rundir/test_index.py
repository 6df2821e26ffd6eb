"""The index spares a command the files that it has seen, and never hides a change."""

import os
import shutil

import h5py
import numpy as np
import pytest
from support import ROOT, execute, refused, result

from nnpdf_tools.rundir import index, stored
from nnpdf_tools.rundir.files import RunDirectory


@pytest.fixture
def files(here, monkeypatch):
    """A run whose index is saved, and knows each file by its identity."""
    for tick in ("_FINE_TICK_NS", "_COARSE_TICK_NS"):
        monkeypatch.setattr(index, tick, 0)
    run = RunDirectory(shutil.copytree(ROOT / "tests/stored/version_2", here / "run"))
    saved = index.Index(run)
    for replica in run.replica_ids():
        saved.values("replica", replica)
    saved.save()
    return run


def edit_keeping_size_and_time(path, key, value):
    before = path.stat()
    with h5py.File(path, "r+") as file:
        file[key][()] = value
    while os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns)) or (
        path.stat().st_ctime_ns == before.st_ctime_ns
    ):
        pass
    assert path.stat().st_size == before.st_size


def test_a_known_file_is_not_parsed_again_even_in_a_copy(files, here, monkeypatch):
    keys = ["xf", "history", "prediction", "id", "card", "chi2_per_point"]
    expected = dict(stored.read(files.replica(2), "replica", keys))
    monkeypatch.delattr(stored, "outline")
    for run in (files, RunDirectory(shutil.copytree(files.path, here / "copy"))):
        np.testing.assert_equal(index.Index(run).read("replica", 2, keys), expected)


def test_an_edit_shows_though_it_keeps_the_size_and_the_time(files):
    digest = index.Index(files).digest([1])
    edit_keeping_size_and_time(files.replica(1), "chi2_per_point", 7.0)
    assert index.Index(files).values("replica", 1)["chi2_per_point"] == 7
    assert index.Index(files).digest([1]) != digest


def test_a_file_is_not_known_by_times_that_could_still_repeat(files, monkeypatch):
    for tick in ("_FINE_TICK_NS", "_COARSE_TICK_NS"):
        monkeypatch.setattr(index, tick, 10**12)
    monkeypatch.setattr(index, "_identity", lambda _: [1])  # a clock that has not moved on
    (known := index.Index(files)).values("replica", 1)
    edit_keeping_size_and_time(files.replica(1), "chi2_per_point", 7.0)
    assert known.values("replica", 1)["chi2_per_point"] == 7


def test_swapped_and_damaged_replicas_are_refused(files):
    one, two = files.replica(1).read_bytes(), files.replica(2).read_bytes()
    files.replica(1).write_bytes(two)
    assert "replica_0001.h5 holds replica 2" in refused("status", files.path)
    for length in (0, 5000):
        files.replica(1).write_bytes(one[:length])
        assert "replica_0001.h5 cannot be read" in refused("status", files.path)


def test_a_damaged_index_is_not_believed(files):
    files.index.write_bytes(files.index.read_bytes().replace(b'"id":1', b'"id":9'))
    assert index.Index(files).values("replica", 1)["id"] == 1


def test_a_file_of_the_users_in_its_place_stays(files):
    files.index.write_text("mine")
    result("postfit", files.path)
    assert files.index.read_text() == "mine"


def test_an_array_that_was_compressed_is_read_from_its_file(files):
    with h5py.File(files.replica(1), "r+") as file:
        xf = file["xf"][()]
        del file["xf"]
        file.create_dataset("xf", data=xf, compression="gzip")
    assert (index.Index(files).read("replica", 1, ["xf"])["xf"] == xf).all()


def test_status_imports_no_slow_library_and_writes_nothing(files):
    files.index.unlink()
    done = execute("nnpdf", "status", files.path, PYTHONPROFILEIMPORTTIME="1")
    assert done.returncode == 0 and "h5py" in done.stderr and not files.index.exists()
    for library in ("scipy.special", "scipy.sparse", "jaxtyping", "pandas", "matplotlib"):
        assert library not in done.stderr
