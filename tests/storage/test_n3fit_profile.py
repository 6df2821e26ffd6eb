"""The folders that n3fit's profile, LHAPDF's variables and the environment name."""

import pytest
import yaml
from support import execute, refused
from toy_sets import write_set

from nnpdf_tools.data.theory_card import find_theory_card
from nnpdf_tools.errors import InputError
from nnpdf_tools.rundir.find_sets import find_set
from nnpdf_tools.theory.locations import find_operator, find_theory_folder, installed_operator


def test_the_rest_of_the_profile_is_obeyed(here, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(here))
    for folder in ("NNPDF", "share/tables/theory_7", "share/operators"):
        (here / folder).mkdir(parents=True)
    (here / "share/operators/eko_7.tar").touch()
    profile = {"nnpdf_share": f"{here}/share", "theories_path": "tables", "ekos_path": "operators"}
    (here / "NNPDF/nnprofile.yml").write_text(yaml.safe_dump(profile))
    assert find_theory_folder(7) == here / "share/tables/theory_7"
    assert (
        find_operator(find_theory_card(723).model_copy(update={"ID": 7}))
        == here / "share/operators/eko_7.tar"
    )
    monkeypatch.setenv("NNPDF_PROFILE_PATH", "absent.yaml")
    assert "NNPDF_PROFILE_PATH" in refused("theory", "list")


def test_ekos_path_comes_before_a_folder_beside_the_theories(here, profile):
    profile(nnpdf_share=str(here), ekos_path="new")
    for folder in ("ekos", "new"):
        (here / folder).mkdir()
        (here / folder / "eko_7.tar").touch()
    assert installed_operator(7) == here / "new/eko_7.tar"


@pytest.mark.parametrize("stage", ["postfit", "nnfit"])
def test_a_fit_in_results_path_is_a_set_but_comes_after_the_working_directory(here, profile, stage):
    profile(nnpdf_share="~/nowhere", results_path=str(here / "fits"))
    folder = write_set(here / "fits/old" / stage / "old", factors=(1, 2))
    assert find_set("old/1") == (folder, 1)
    assert write_set(here / "old") == find_set("old")[0]


@pytest.mark.parametrize("way", ["CONDA_PREFIX", "n3fit", "lhapdf-config"])
def test_the_inputs_of_another_environment_are_found(here, monkeypatch, way):
    folder = write_set(here / "env/share/LHAPDF/toy")
    (theory := here / "env/share/NNPDF/theories/theory_7").mkdir(parents=True)
    if way == "CONDA_PREFIX":
        monkeypatch.setenv(way, str(here / "env"))
    else:
        (here / "env/bin").mkdir()
        (here / "env/bin" / way).touch(0o755)
        monkeypatch.setenv("PATH", str(here / "env/bin"))
    assert (find_set("toy")[0], find_theory_folder(7)) == (folder, theory)


@pytest.mark.parametrize(
    "variables",
    [
        {"LHAPATH": "a:b"},
        {"LHAPATH": "a", "LHAPDF_DATA_PATH": "b"},
        {"LHAPATH": "a", "LHAPDF_DATA_PATH": ""},
        {"LHAPDF_DATA_PATH": "a::"},
    ],
)
def test_the_search_path_has_the_folders_that_lhapdf_has(
    here, monkeypatch, lhapdf_python, variables
):
    prefix = lhapdf_python.parent.parent
    for name, value in (variables | {"CONDA_PREFIX": str(prefix)}).items():
        monkeypatch.setenv(name, value)
    theirs = execute(lhapdf_python, "-c", "import lhapdf; print(*lhapdf.paths(), sep='\\n')")
    with pytest.raises(InputError) as error:
        find_set("absent")
    ours = str(error.value).split(" is not in ")[1].split(", ")
    assert [
        path for path in ours if path.startswith((str(here), str(prefix / "share/LHAPDF")))
    ] == [str(here / path) for path in theirs.stdout.splitlines()]


@pytest.mark.parametrize("entry", [{"fit_urls": "http://127.0.0.1/"}, {"results_path": ["a"]}])
def test_a_key_of_the_wrong_type_is_named(profile, entry):
    profile(**entry)
    assert f"{next(iter(entry))} must be" in refused("theory", "list")
