"""The user's cache gives what would have been computed, whatever has happened to its folder."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from nnpdf_tools.errors import InputError
from nnpdf_tools.storage.cache import cache_folder, cached


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))


def is_computed(inputs, size=3, **options):
    calls, values = [], np.arange(float(size))
    found = cached(inputs, lambda: calls.append(1) or (values, repr(inputs)), **options)
    assert np.array_equal(found[0], values) and found[1] == repr(inputs)
    return bool(calls)


def test_an_entry_serves_only_the_same_inputs():
    zeros = np.zeros(4)
    inputs = [zeros, zeros + 1, zeros.reshape(2, 2), zeros.astype(int), [zeros], 1, "1", None]
    assert all(map(is_computed, inputs))
    assert not any(map(is_computed, inputs))


def test_inputs_that_changed_meanwhile_are_not_stored():
    assert is_computed(1, is_unchanged=lambda: False) and is_computed(1)


def test_no_damaged_byte_gives_a_wrong_result():
    is_computed(1)
    (path,) = cache_folder().iterdir()
    whole, noticed = path.read_bytes(), 0
    for place in range(0, len(whole), 5):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        noticed += is_computed(1, is_unchanged=lambda: False)
    path.write_bytes(whole[:-30])
    assert noticed and is_computed(1) and not is_computed(1)


def test_an_entry_under_the_name_of_another_is_not_used():
    is_computed(1), is_computed(2)
    shutil.copy(*cache_folder().iterdir())
    assert is_computed(1) != is_computed(2)


def test_the_entries_used_longest_ago_go_and_other_files_stay(monkeypatch):
    monkeypatch.setenv("NNPDF_CACHE_MB", "1")
    is_computed(1, 50_000), is_computed(2, 50_000)
    (foreign := cache_folder() / "mine.npz").write_bytes(bytes(10**6))
    for path in cache_folder().iterdir():
        os.utime(path, (0, 0))
    assert not is_computed(1, 50_000) and is_computed(3, 50_000)
    assert is_computed(4, 200_000) and is_computed(4, 200_000)  # too large to keep
    assert not is_computed(1, 50_000) and is_computed(2, 50_000) and foreign.exists()


def test_jobs_may_fill_and_trim_it_at_once(monkeypatch):
    monkeypatch.setenv("NNPDF_CACHE_MB", "1")
    with ThreadPoolExecutor(4) as jobs:
        list(jobs.map(lambda n: is_computed(n % 3, 50_000), range(24)))
    assert 0 < sum(path.stat().st_size for path in cache_folder().iterdir()) <= 10**6


def test_a_cache_that_is_off_or_cannot_be_written_is_left_alone(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("NNPDF_CACHE_MB", "1G")
        with pytest.raises(InputError, match="NNPDF_CACHE_MB"):
            is_computed(1)
        patch.setenv("NNPDF_CACHE_MB", "0")
        assert is_computed(1) and not cache_folder().exists()
    cache_folder().write_text("mine")
    assert is_computed(1) and cache_folder().read_text() == "mine"
    cache_folder().unlink()
    nearly_full = shutil.disk_usage(cache_folder().parent)._replace(free=100)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: nearly_full)
    assert is_computed(1) and not any(cache_folder().iterdir())
