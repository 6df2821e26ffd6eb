"""Ranks that fail, disagree, or were started by another MPI."""

import sys

import pytest
from support import QUICK_CARD, SMALL_CARD, execute, refusal, write_card


@pytest.mark.parametrize("variable", ["SLURM_STEP_NUM_TASKS", "OMPI_COMM_WORLD_SIZE"])
def test_a_launcher_of_another_mpi_is_refused(tmp_path, variable):
    assert "does not belong" in refusal("fit", SMALL_CARD, cwd=tmp_path, **{variable: "4"})
    assert not list(tmp_path.iterdir())


def test_ranks_with_different_commands_are_refused(here):
    commands = [["nnpdf", "filter", QUICK_CARD, "-o", name] for name in "ab"]
    done = execute(*commands[0], ":", "-n", 1, *commands[1], ranks=1)
    assert done.returncode == 2 and "srun --mpi=none" in done.stderr and not list(here.iterdir())
    for name in "01":
        (here / name).mkdir()
    done = execute("sh", "-c", 'cd $PMI_RANK && exec nnpdf filter "$0"', QUICK_CARD, ranks=2)
    assert done.returncode == 2 and "one MPI job" in done.stderr


def test_an_exception_on_one_rank_ends_the_job(copied_run):
    script = """if True:
        import os, nnpdf_tools.fitting.worker as fit, nnpdf_tools.cli.main as cli
        if os.environ["PMI_RANK"] == "1":
            fit.read_setup = lambda path: 1 / 0
        cli.main()"""
    done = execute(sys.executable, "-c", script, "fit", copied_run, "--replicas=21-99", ranks=2)
    assert done.returncode == 1
    assert "Error on rank 1: ZeroDivisionError: division by zero" in done.stderr


def test_bad_input_under_mpirun_is_reported_once(tmp_path):
    card = write_card(tmp_path / "bad.yml", {"parameters.epocs": 1})
    assert "Did you mean epochs?" in refusal("fit", card, ranks=3)
    assert "--replicas" in refusal("fit", SMALL_CARD, "--replicas", "5-1", ranks=2)
