"""Compiled programs on their way between XLA's folder and the cache."""

from pathlib import Path

import pytest

from nnpdf_tools.errors import StageError
from nnpdf_tools.training.backend import programs


def test_a_program_comes_back_only_for_its_own_key(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    file = Path(programs._folder().name, "program.pb")

    def call():
        found = file.exists() and file.read_bytes()
        file.write_bytes(b"code")
        return found

    assert [programs.compile_and_run(key, call, KeyError) for key in "aab"] == [
        False,
        b"code",
        False,
    ]

    def fail():
        raise KeyError(f"{file}; File too large")

    with pytest.raises(StageError, match="TMPDIR"):
        programs.compile_and_run("c", fail, KeyError)
    with pytest.raises(KeyError):
        programs.compile_and_run("c", {}.popitem, KeyError)
