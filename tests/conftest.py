import json
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings
from support import QUICK_CARD, SHARED, SMALL_CARD, nnpdf, read_json

from nnpdf_tools.console import note_once
from nnpdf_tools.storage.locks import lock

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def skip_without(what):
    if os.environ.get("NNPDF_TESTS_MUST_RUN"):
        pytest.fail(f"needs {what}")
    pytest.skip(f"needs {what}")


@pytest.fixture(scope="session", autouse=True)
def empty_home(tmp_path_factory):
    """Keep what tests install apart from what the user has."""
    os.environ["XDG_DATA_HOME"] = os.environ["XDG_CONFIG_HOME"] = str(
        tmp_path_factory.mktemp("home")
    )
    os.environ.pop("NNPDF_PROFILE_PATH", None)


@pytest.fixture(autouse=True)
def fresh_notes():
    note_once.cache_clear()


@pytest.fixture
def here(tmp_path, monkeypatch):
    """Work in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


def finished_run(tmp_path_factory, card, **options):
    """Return a run and what `run` printed. The workers of pytest-xdist make it once for all."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / card.stem
    with lock(folder.with_suffix(".lock")):
        if not (printed := folder.with_suffix(".json")).exists():
            printed.write_text(json.dumps(nnpdf("run", card, "-o", folder, **options)))
    return folder, read_json(printed)


@pytest.fixture(scope="session")
def quick_run(tmp_path_factory):
    """The quick card, run on nothing but what is installed. Tests must not change it."""
    return finished_run(tmp_path_factory, QUICK_CARD, NNPDF_THEORY_PATH="", LHAPDF_DATA_PATH="")


@pytest.fixture
def quick(quick_run, here):
    """A copy of that run, in the working directory."""
    return shutil.copytree(quick_run[0], here / "quick")


@pytest.fixture(scope="session")
def named_t0(quick_run):
    """Changes to the quick card that spare a test the fits of `t0pdfset: auto`."""
    return {"datacuts.t0pdfset": str(quick_run[0])}


@pytest.fixture(scope="session")
def shared():
    """The reference theory and values, which belong to others and are not in the repository."""
    if not (SHARED / "reference").is_dir():
        skip_without("the reference data in ../shared")
    os.environ["NNPDF_THEORY_PATH"] = str(SHARED / "NNPDF" / "theories")
    os.environ["LHAPDF_DATA_PATH"] = str(SHARED / "LHAPDF")
    return SHARED


@pytest.fixture(scope="session")
def lhapdf_python():
    if "LHAPDF_PYTHON" not in os.environ:
        skip_without("LHAPDF_PYTHON, a Python that has LHAPDF and numpy")
    return Path(os.environ["LHAPDF_PYTHON"])


@pytest.fixture(scope="session")
def small_run(shared, tmp_path_factory):
    """A card with hadronic data, run on two ranks. Tests must not change it."""
    return finished_run(tmp_path_factory, SMALL_CARD, ranks=2)


@pytest.fixture
def copied_run(small_run, tmp_path):
    return shutil.copytree(small_run[0], tmp_path / "small")
