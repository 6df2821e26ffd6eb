"""Launchers, GPUs and batch logs. The variables are those that SLURM 22.05 and both MPIs set."""

import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from support import execute, refusal

from nnpdf_tools import console, mpi
from nnpdf_tools.errors import InputError
from nnpdf_tools.launcher import HYDRA, OPEN_MPI, SRUN, find_launcher, given_gpus, outer_variables

NONE = {"SLURM_STEP_NUM_TASKS": "4", "SLURM_PROCID": "1", "SLURM_TASK_PID": "0"}
PMI2 = NONE | {"PMI_FD": "11", "PMI_RANK": "1", "PMI_SIZE": "4"}
PMIX = NONE | {"PMIX_RANK": "1", "PMIX_NAMESPACE": "slurm.pmix.16.0"}
PTY = {"SLURM_PTY_PORT": "35205"}
OF_HYDRA = {"MPI_LOCALNRANKS": "2", "PMI_FD": "5", "PMI_RANK": "0", "PMI_SIZE": "2"}
OF_OPEN_MPI = {"OMPI_COMM_WORLD_SIZE": "2", "PMIX_RANK": "0", "PMIX_NAMESPACE": "86441985"}
MPICH = "MPICH Version:      5.0.2\nMPICH configure:    --with-device=ch4:ucx,ofi --with-pm=hydra"


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"SLURM_NTASKS": "4"}, None),  # a batch script
        (NONE, (SRUN, 4, 1, None)),
        (PMI2, (SRUN, 4, 1, "PMI")),
        (PMIX, (SRUN, 4, 1, "PMIx")),
        (PMIX | {"SLURM_STEP_NUM_TASKS": "1"}, None),
        (PMI2 | PTY, None),
        (PMIX | PTY | {"SLURM_TASK_PID": "ours"}, (SRUN, 4, 1, "PMIx")),
        (PMI2 | PTY | {"SLURM_TASK_PID": "ours", "SLURM_PROCID": "0"}, None),  # sbatch from there
        (PMIX | {"PMI_SIZE": "8"}, (SRUN, 4, 1, "PMIx")),
        (PMIX | PTY | OF_HYDRA, (HYDRA, 2, 0, "PMI")),
        (PMI2 | PTY | OF_OPEN_MPI, (OPEN_MPI, 2, 0, "PMIx")),
    ],
)
def test_the_innermost_launcher_is_found(variables, expected):
    found = find_launcher({k: v.replace("ours", str(os.getpid())) for k, v in variables.items()})
    assert (found and found[:4]) == expected


def test_only_the_pmix_of_an_outer_srun_is_dropped():
    assert outer_variables(PMIX | OF_HYDRA) == ["PMIX_RANK", "PMIX_NAMESPACE"]
    assert outer_variables(PMIX | PMI2 | {"SLURM_MPI_TYPE": "pmi2"})
    assert outer_variables(PMIX) == outer_variables(PMIX | OF_OPEN_MPI) == []


@pytest.mark.parametrize(
    ("library", "variables", "may"),
    [
        (MPICH, PMI2, True),
        (MPICH, PMIX, False),
        (MPICH + " --with-pmix=/usr", PMIX, True),
        ("Open MPI v4.1.4", PMIX, True),
        ("Open MPI v4.1.4", PMI2, False),
        ("Open MPI v4.1.4", NONE, False),
        ("Open MPI v4.1.4", OF_HYDRA, False),
        ("Intel(R) MPI Library 2021", NONE, True),
    ],
)
def test_an_mpi_that_would_abort_is_not_started(monkeypatch, library, variables, may):
    monkeypatch.setenv("PATH", "")
    assert mpi.may_join(find_launcher(variables), library) == may


def test_an_open_mpi_that_was_built_for_pmi2_may_use_it(tmp_path, monkeypatch):
    (info := tmp_path / "ompi_info").write_text("#!/bin/sh\necho mca:pmix:s2:version:mca:2.1.0")
    info.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert mpi.may_join(find_launcher(PMI2), "Open MPI v4.1.4")


def test_a_wrong_mpi_option_gets_the_right_one_unless_the_command_only_prints():
    assert "Give srun --mpi=pmi2" in refusal("fit", "card.yml", **PMIX)
    assert "--mpi=pmix" in mpi.wrong_launcher(find_launcher(PMI2), "Open MPI")
    assert "slurm-cpu" in execute("nnpdf", "jobs", **PMIX).stdout


def test_what_only_prints_is_printed_once_under_mpirun():
    assert execute("nnpdf", "--version", ranks=2).stdout.count("version") == 1


ON_TWO_HOSTS = """if True:
    import os, pathlib
    from nnpdf_tools import mpi
    mpi.gethostname = lambda: "node" + os.environ["PMI_RANK"]
    ranks = mpi.join_job()
    ranks.check_shared(pathlib.Path("new/run"))
    print("shared", flush=True)
    os.chdir(mpi.gethostname())  # the same name is now another folder on each
    try:
        ranks.check_shared(pathlib.Path("run"))
    except mpi.InputError as error:
        print(error, flush=True)
        ranks.abort(2)"""


def test_a_folder_that_another_node_cannot_see_is_named(here):
    folders = [here / host / "run" for host in ("node0", "node1")]
    for folder in folders:
        folder.mkdir(parents=True)
    printed = execute(sys.executable, "-c", ON_TWO_HOSTS, ranks=2).stdout
    assert printed.count("shared") == 2 and "run is on node0's own disk: node1 cannot" in printed
    assert not list(here.rglob(".*")) and not (here / "new").exists()


def test_gpus_are_given_by_the_scheduler_unless_they_are_given_up():
    given = {"SLURM_GPUS_ON_NODE": "2", "SLURM_STEP_GPUS": "0", "CUDA_VISIBLE_DEVICES": "0"}
    assert [given_gpus(dict([pair])) for pair in given.items()] == [*map("=".join, given.items())]
    for none in ("", "-1", "NoDevFiles"):
        assert given_gpus(given | {"CUDA_VISIBLE_DEVICES": none}) is None
    assert given_gpus({"SLURM_GPUS_ON_NODE": "0"}) is None


@pytest.mark.slow
def test_a_rank_takes_its_gpu_or_refuses_to_fall_back_to_the_cpu(monkeypatch):
    from nnpdf_tools.training import backend

    take, gpus, taken = backend.take_device.__wrapped__, [], []
    monkeypatch.setattr(backend, "framework", SimpleNamespace(start=gpus.copy, take=taken.append))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1")
    with pytest.raises(InputError, match=r"given GPUs .*CUDA_VISIBLE_DEVICES=0,1.* cuda extra"):
        take(0)
    gpus += ["first", "second"]
    assert take(3) == "GPU 1" and taken == ["second"]


def test_a_log_gets_the_time_left_without_the_time_of_compiling(monkeypatch, capsys):
    clock = SimpleNamespace(monotonic=lambda: now)
    monkeypatch.setattr(console, "time", clock)
    now = 0
    with console.progress("Fitting", 100) as show:
        # It compiles for 20 s and resumes at 10. Then each takes a minute.
        for now, done, estimate in ((20, 0, 10), (21, 0, 10), (620, 0, 20), (5420, 100, 0)):  # noqa: B007
            show(done, "", estimate)
    assert capsys.readouterr().err.splitlines() == [
        "Fitting [##                  ] 0/100 in 20 s",
        "Fitting [####                ] 0/100 in 10 min, about 80 min left",
        "Fitting [####################] 100/100 in 90 min",
    ]


WITHOUT_TENSORFLOW = """if True:
    import sys, tempfile
    from multiprocessing import forkserver
    from nnpdf_tools.scan.isolation import isolated, report_epoch
    forkserver.set_forkserver_preload = lambda _: None
    isolated(report_epoch, 300, report=print)
    print(isolated(tempfile.gettempdir), tempfile.gettempdir())"""


def test_a_long_tmpdir_is_used_for_all_but_the_socket(tmp_path):
    """Python avoids a TMPDIR of 80 characters or more, but the socket fails from 76 bytes on."""
    folder = Path(f"{tmp_path}/".ljust(78, "é") + "é")
    folder.mkdir()
    done = execute(sys.executable, "-c", WITHOUT_TENSORFLOW, TMPDIR=str(folder))
    assert done.stdout.split() == ["300", str(folder), str(folder)], done.stderr
