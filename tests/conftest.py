"""The runs and inputs that tests share, and which tests are slow."""

import json
import os
import shutil
from functools import partial
from pathlib import Path

from nnpdf_tools.cli.environment import collect_garbage_less_often, set_environment
from nnpdf_tools.mpi import join_job

# Many tests run a stage in this process, so it is set up as a rank is, before numpy starts.
set_environment()
collect_garbage_less_often()
join_job()
# ruff: noqa: E402

import own_theory
import pytest
from hypothesis import settings
from support import QUICK_CARD, SHARED, SMALL_CARD, nnpdf, read_json, result, write_card
from toy_sets import ONLY_SLAC, write_set

from nnpdf_tools.console import note_once
from nnpdf_tools.storage.locks import lock

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

# Every test that uses one of these fixtures is slow, even through another fixture.
WHOLE_FITS = {"quick_run", "small_run", "fitted"}


@pytest.hookimpl(tryfirst=True)  # before -m chooses
def pytest_collection_modifyitems(items):
    for item in items:
        if WHOLE_FITS.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)
    # Files of quick tests come last, so that the workers end together.
    with_slow = {item.path for item in items if item.get_closest_marker("slow")}
    items.sort(key=lambda item: item.path not in with_slow)


def skip_without(what):
    if os.environ.get("NNPDF_TESTS_MUST_RUN"):
        pytest.fail(f"needs {what}")
    pytest.skip(f"needs {what}")


@pytest.fixture(scope="session", autouse=True)
def empty_home(tmp_path_factory):
    """Keep what tests install and cache apart from what the user has."""
    os.environ["XDG_DATA_HOME"] = os.environ["XDG_CONFIG_HOME"] = str(
        tmp_path_factory.mktemp("home")
    )
    os.environ["XDG_CACHE_HOME"] = str(common_folder(tmp_path_factory) / "cache")
    paths = ("NNPDF_PROFILE_PATH", "NNPDF_THEORY_PATH", "LHAPDF_DATA_PATH", "LHAPATH")
    for name in (*paths, "NNPDF_CACHE_MB"):
        os.environ.pop(name, None)


@pytest.fixture(autouse=True)
def fresh_notes():
    note_once.cache_clear()


@pytest.fixture
def here(tmp_path, monkeypatch):
    """Work in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def profile(tmp_path, monkeypatch):
    """Write n3fit's profile with these keys."""
    monkeypatch.setenv("NNPDF_PROFILE_PATH", str(path := tmp_path / "nnprofile.yaml"))
    return lambda **keys: path.write_text(json.dumps(keys))


@pytest.fixture
def card(here):
    """Write a card of one dataset, with a toy as t0."""
    base = ONLY_SLAC | {"datacuts.t0pdfset": str(write_set(here / "t0"))}
    return lambda **changes: write_card(here / "card.yml", base | changes, QUICK_CARD)


def common_folder(tmp_path_factory):
    """Return the temporary folder that the workers of pytest-xdist share."""
    base = tmp_path_factory.getbasetemp()
    return base.parent if "PYTEST_XDIST_WORKER" in os.environ else base


def made_once(tmp_path_factory, name, make):
    """Return a folder and what `make` said of it, which is made by only one worker."""
    folder = common_folder(tmp_path_factory) / name
    with lock(folder.with_suffix(".lock")):
        if not (said := folder.with_suffix(".json")).exists():
            said.write_text(json.dumps(make(folder)))
    return folder, read_json(said)


def finished_run(tmp_path_factory, card, **options):
    """Return a run and what `run` printed."""
    return made_once(
        tmp_path_factory, card.stem, lambda folder: nnpdf("run", card, "-o", folder, **options)
    )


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
def fitted(tmp_path_factory):
    """A run with one replica, in a folder that has its card, its theory and its t0 set."""

    def fit(folder):
        write_set(folder / "t0")
        shutil.copytree(own_theory.BUNDLED, folder / "theory_mine")
        changes = {"parameters.epochs": 1, "parameters.threshold_chi2": 1e30, "replicas": 1}
        changes |= ONLY_SLAC | {"datacuts.t0pdfset": "t0", "theory.theoryid": "mine"}
        card = write_card(folder / "run.yml", changes, QUICK_CARD)
        return nnpdf("fit", card, cwd=folder, NNPDF_THEORY_PATH=".")

    return made_once(tmp_path_factory, "fitted", fit)[0]


@pytest.fixture
def own_inputs(tmp_path_factory, monkeypatch):
    """Put our own theory and PDF set, which the small card names, on the search paths."""
    folder, _ = made_once(tmp_path_factory, "inputs", own_theory.write_inputs)
    monkeypatch.setenv("NNPDF_THEORY_PATH", str(folder / "theories"))
    monkeypatch.setenv("LHAPDF_DATA_PATH", str(folder / "LHAPDF"))
    return folder


@pytest.fixture
def varied(own_inputs, tmp_path_factory, monkeypatch):
    """Add scale-varied theories, and return their entries for a card."""
    make = partial(own_theory.write_varied_theories, own_inputs)
    folder, entries = made_once(tmp_path_factory, "varied", make)
    monkeypatch.setenv("NNPDF_THEORY_PATH", str(folder), prepend=os.pathsep)
    return entries


@pytest.fixture
def small_setup(own_inputs, tmp_path_factory):
    """A card with hadronic data, set up and not fitted. Tests must not change it."""
    return made_once(
        tmp_path_factory, "small_setup", partial(result, "setupfit", SMALL_CARD, "-o")
    )[0]


@pytest.fixture
def wide_setup(own_inputs, tmp_path_factory):
    """The same for a card with as many data as a global fit, and hadronic positivity."""

    def set_up(folder):
        return result("setupfit", own_theory.wide_card(folder.with_suffix(".yml")), "-o", folder)

    return made_once(tmp_path_factory, "wide_setup", set_up)[0]


@pytest.fixture
def small_run(own_inputs, tmp_path_factory):
    """That card, run on two ranks. Tests must not change it."""
    return finished_run(tmp_path_factory, SMALL_CARD, ranks=2)


@pytest.fixture
def copied_run(small_run, tmp_path):
    return shutil.copytree(small_run[0], tmp_path / "small")


@pytest.fixture
def shared(monkeypatch):
    """Other people's numbers and files. Only for tests whose point is to compare with them."""
    if not (SHARED / "reference").is_dir():
        skip_without("the reference data in ../shared")
    monkeypatch.setenv("NNPDF_THEORY_PATH", str(SHARED / "NNPDF/theories"))
    monkeypatch.setenv("LHAPDF_DATA_PATH", str(SHARED / "LHAPDF"))
    return SHARED


@pytest.fixture(scope="session")
def lhapdf_python():
    if "LHAPDF_PYTHON" not in os.environ:
        skip_without("LHAPDF_PYTHON, a Python that has LHAPDF and numpy")
    return Path(os.environ["LHAPDF_PYTHON"])
