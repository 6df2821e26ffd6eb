"""The commands, as a user runs them in a shell."""

import shlex
import shutil

import pytest
from support import SMALL_CARD, execute, imported, write_card
from toy_sets import edit

from nnpdf_tools.card.loader import load_card


def test_help_and_card_errors_import_nothing_heavy(tmp_path):
    card = write_card(tmp_path / "bad.yml", {"epocs": 1})
    for arguments, status in ((["--help"], 0), (["fit", "--help"], 0), (["fit", card], 2)):
        returned, modules = imported(*arguments)
        assert returned == status and "click" in modules
        assert not modules & {"tensorflow", "keras", "mpi4py", "numpy", "h5py"}


@pytest.mark.slow
def test_a_set_up_with_a_named_t0_set_needs_no_tensorflow(own_inputs, tmp_path):
    status, modules = imported("setupfit", SMALL_CARD, cwd=tmp_path)
    assert status == 0 and "pineappl" in modules and "tensorflow" not in modules


def test_the_six_stages_chain_in_a_shell(small_run, tmp_path):
    folder = tmp_path / "a folder"
    folder.mkdir()
    shutil.copy(SMALL_CARD, folder)
    count = shlex.quote("import json, sys; print(len(json.load(sys.stdin)['replicas']))")
    script = f"""set -o pipefail
        nnpdf filter small.yml && nnpdf setupfit small.yml &&
        nnpdf fit small.yml --replicas 1-{len(small_run[1]["replicas"])} --json |
            python -c {count} > count &&
        nnpdf postfit small --keep 4 && nnpdf evolve small.yml && nnpdf export small || exit 9
        nnpdf postfit small --keep 99 && touch unreached"""
    done = execute("bash", "-c", script, cwd=folder)
    assert done.returncode == 1 and "fewer than 99" in done.stderr, done.stderr
    assert int((folder / "count").read_text()) == len(small_run[1]["replicas"])
    assert not (folder / "unreached").exists()
    for member in range(5):  # one rank here, and two in `run`
        name = f"lhapdf/small/small_{member:04d}.dat"
        assert (folder / "small" / name).read_bytes() == (small_run[0] / name).read_bytes()


def test_a_card_is_printed_as_utf_8_in_any_locale(quick):
    edit(quick / "card.yml", b"A quick fit", "\u03b1s \xe9".encode())
    done = execute("sh", "-c", "nnpdf iterate quick > next.yml", PYTHONIOENCODING="latin-1")
    assert done.returncode == 0, done.stderr
    assert load_card(quick.parent / "next.yml").description.startswith("\u03b1s \xe9")
