"""No byte that the program did not write is destroyed."""

import os
import stat

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import QUICK_CARD, noted, refused, result, write_card
from toy_sets import edit

from nnpdf_tools.errors import InputError
from nnpdf_tools.storage.atomic import atomic_write


def write(folder, text, *names):
    with atomic_write(folder) as draft:
        for name in names:
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_text(text)


def texts(folder):
    files = (path for path in folder.rglob("[!.]*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_text() for path in files}


def test_others_files_folders_modes_and_links_outlive_a_replacement(tmp_path):
    out, real = tmp_path / "out", tmp_path / "elsewhere"
    write(real, "old", "stale/file", "kept")
    out.symlink_to(real)
    (out / "mine/empty").mkdir(parents=True)
    (out / "mine/notes").write_text("theirs")
    (out / "link").symlink_to("mine")
    (out / "dangling").symlink_to("nowhere")
    modes = {".": 0o750, "mine": 0o700, "mine/notes": 0o400, "kept": 0o600}
    for name, mode in modes.items():
        (out / name).chmod(mode)
    write(out, "new", "kept")
    assert out.is_symlink() and (out / "mine/empty").is_dir() and not (out / "stale").exists()
    assert [os.readlink(out / name) for name in ("link", "dangling")] == ["mine", "nowhere"]  # noqa: PTH115
    assert {name: stat.S_IMODE((out / name).stat().st_mode) for name in modes} == modes
    with pytest.raises(InputError, match="notes is not this program's"):
        write(out, "new", "mine/notes")
    assert texts(real) == {"kept": "new", "mine/notes": "theirs"}


NAMES = st.sets(st.sampled_from(["a", "b", "c/a", "c/b", "d", "d/a"]), min_size=1).filter(
    lambda names: not {"d", "d/a"} <= names
)


@given(first=NAMES, theirs=NAMES, second=NAMES, has_fingerprints=st.booleans())
def test_whatever_a_user_writes_is_somewhere_afterwards(
    tmp_path_factory, first, theirs, second, has_fingerprints
):
    out = tmp_path_factory.mktemp("parent") / "out"
    write(out, "old", *first)
    if not has_fingerprints:
        (out / ".written-by-nnpdf").write_text("\n".join(first))
    theirs = [n for n in theirs if not (out / n).is_dir() and not (out / n).parent.is_file()]
    for name in theirs:
        (out / name).parent.mkdir(exist_ok=True)
        (out / name).write_text(f"their {name}")
    before = texts(out)
    try:
        write(out, "new", *second)
    except InputError:
        assert texts(out) == before
    else:
        assert {name for name, text in texts(out).items() if text in ("old", "new")} == second
    assert {f"their {name}" for name in theirs} <= set(texts(out.parent).values())


def test_edits_of_the_info_file_stay(quick):
    info = quick / "lhapdf/quick/quick.info"
    mine = ["SetDesc: For the paper", "# checked", "Note: [a,\n  b]", "SetIndex: 990000"]
    rest = (line for line in info.read_text().splitlines() if not line.startswith("Set"))
    info.write_text(edited := "\n".join([*mine, *rest, ""]))
    result("iterate", quick)
    assert info.read_text() == edited and result("status", quick)["next"] is None
    result("postfit", quick, "--keep", 3)
    result("export", quick)
    assert info.read_text().startswith("\n".join(mine)) and "NumMembers: 4\n" in info.read_text()


def test_a_description_that_was_not_edited_follows_the_card(quick):
    edit(quick / "card.yml", b"A quick fit", b"A second name")
    result("postfit", quick, "--keep", 3)
    result("export", quick)
    info = (quick / "lhapdf/quick/quick.info").read_text()
    assert "A second name" in info and "mem=1-3" in info
    assert [path.name for path in (quick / "lhapdf").iterdir()] == ["quick"]


def test_validphys_finds_the_error_type_by_its_text_even_in_an_old_set(quick):
    info = quick / "lhapdf/quick/quick.info"
    assert "\nErrorType: replicas\n" in info.read_text()
    edit(info, b"ErrorType: replicas", b'ErrorType: "replicas"')
    result("export", quick)
    assert "\nErrorType: replicas\n" in info.read_text()


@pytest.mark.parametrize("name", ["card.yml", "cuts.json", "cuts.json/inside"])
def test_a_file_of_the_user_under_one_of_our_names_is_not_overwritten(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("{}")
    for command in ("filter", "setupfit"):
        assert "would be overwritten" in refused(command, QUICK_CARD, "-o", tmp_path)
    assert texts(tmp_path) == {name: "{}"}


def test_nor_is_one_called_postfit(quick):
    (quick / "postfit.h5").write_text("mine")
    assert "postfit.h5" in refused("postfit", quick)
    assert (quick / "postfit.h5").read_text() == "mine"


def test_an_edited_copy_of_the_card_is_set_aside_and_an_untouched_one_is_not(here):
    for q2min in (4, 5):
        result("filter", write_card(here / "run.yml", {"datacuts.q2min": q2min}, QUICK_CARD))
    assert sorted(path.name for path in here.glob("run/[!.]*")) == ["card.yml", "cuts.json"]
    edit(here / "run/card.yml", b"replicas: 7", b"replicas: 7  # too few")
    _, notes = noted("filter", here / "run.yml")
    assert "too few" in (here / "run/card.yml.old-1").read_text() and "card.yml.old-1" in notes


def test_a_slip_in_the_info_file_stops_only_what_needs_that_file(quick):
    edit(info := quick / "lhapdf/quick/quick.info", b"SetIndex: 0", b"SetIndex: to do: ask")
    assert result("status", quick)["next"] == "export" and result("postfit", quick, "--keep", 3)
    assert "line 2 is not valid YAML" in refused("export", quick) and "to do" in info.read_text()
