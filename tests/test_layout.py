"""The rules of the layout that import-linter cannot see."""

import re

from support import ROOT

import nnpdf_tools
from nnpdf_tools.cli.main import nnpdf

PACKAGE = ROOT / "nnpdf_tools"


def test_stages_has_one_file_for_each_command():
    commands = {
        f"{name}_{inner}".strip("_")
        for name, command in nnpdf.commands.items()
        for inner in getattr(command, "commands", [""])
    }
    assert {path.stem for path in PACKAGE.glob("stages/*.py")} == commands | {"__init__"}


def test_only_the_command_line_sets_the_environment_or_exits():
    forbidden = re.compile(
        r"environ(\[.*\] *=[^=]|\.(update|setdefault|pop)| *\|=)|putenv|\bexit\(|SystemExit\("
    )
    found = [p for p in PACKAGE.rglob("*.py") if forbidden.search(p.read_text())]
    # TensorFlow must be told of a temporary folder, and is imported only by ranks that train.
    assert {p.parent.name for p in found if p.name != "with_tensorflow.py"} == {"cli"}


def test_every_public_name_is_in_the_manual():
    manual = (ROOT / "docs/library.md").read_text()
    for owner in (nnpdf_tools, nnpdf_tools.plots):
        for name in owner.__all__:
            assert getattr(owner, name).__doc__ and re.search(rf"[`.]{name}\b", manual), name
