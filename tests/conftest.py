import os
from pathlib import Path

import pytest
from hypothesis import settings
from support import QUICK_CARD, SHARED, SMALL_CARD, nnpdf

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def skip_without(what):
    if os.environ.get("NNPDF_TESTS_MUST_RUN"):
        pytest.fail(f"needs {what}")
    pytest.skip(f"needs {what}")


@pytest.fixture(scope="session", autouse=True)
def empty_home(tmp_path_factory):
    """Keep what tests install apart from what the user has."""
    os.environ["XDG_DATA_HOME"] = str(tmp_path_factory.mktemp("home"))


@pytest.fixture(scope="session")
def quick_run(tmp_path_factory):
    """A finished run of the quick card, on nothing but what is installed. Do not change it."""
    folder = tmp_path_factory.mktemp("runs") / "quick"
    return folder, nnpdf("run", QUICK_CARD, "-o", folder, NNPDF_THEORY_PATH="", LHAPDF_DATA_PATH="")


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
        skip_without("LHAPDF_PYTHON, a Python that has LHAPDF, numpy, jaxtyping and PyYAML")
    return Path(os.environ["LHAPDF_PYTHON"])


@pytest.fixture(scope="session")
def small_run(shared, tmp_path_factory):
    """A finished run of the small card, and what `run` printed. Tests must not change it."""
    folder = tmp_path_factory.mktemp("runs") / "small"
    return folder, nnpdf("run", SMALL_CARD, "-o", folder, ranks=2)
