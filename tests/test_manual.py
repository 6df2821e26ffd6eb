import re
import shutil
import sys

from support import ROOT, execute, result


def test_the_tutorial_works(quick_run, tmp_path):
    """Its first fit is that of the fixture, and finds those replicas in place."""
    shutil.copytree(quick_run[0], tmp_path / "quick")
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL)
    done = execute("bash", "-e", "-c", "".join(blocks), cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "quick is complete" in done.stdout
    assert len(result("status", tmp_path / "quick")["members"]) > len(
        quick_run[1]["postfit"]["members"]
    )
    assert result("status", tmp_path / "next")["next"] == "fit"


def test_the_reference_is_current():
    done = execute(sys.executable, ROOT / "docs/make_reference.py")
    assert done.stdout == (ROOT / "docs/reference.md").read_text(), "run `make docs`"


def test_every_link_leads_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for name, heading in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists(), (page, name)
            if heading:
                assert f"# {heading.replace('-', ' ')}\n" in target.read_text().lower(), page


def test_the_shell_completes_commands_and_options():
    for words, expected in (("nnpdf sta", "status"), ("nnpdf fit --rep", "--replicas")):
        position = str(len(words.split()) - 1)
        done = execute(
            "nnpdf", _NNPDF_COMPLETE="bash_complete", COMP_WORDS=words, COMP_CWORD=position
        )
        assert done.stdout == f"plain,{expected}\n"
