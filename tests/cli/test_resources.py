"""The example cards and the job scripts that the command prints."""

import os

import pytest
from support import ROOT, execute, result


@pytest.mark.parametrize(
    ("script", "command"),
    [
        ("slurm-cpu", "srun --kill-on-bad-exit nnpdf run"),
        ("slurm-gpu", "srun --kill-on-bad-exit nnpdf fit"),
        ("slurm-array", "nnpdf fit"),
        ("pbs", "mpirun -n 2 nnpdf run"),
    ],
)
def test_each_job_script_starts_its_command(tmp_path, script, command):
    """The scheduler's variables and programs are stand-ins."""
    (tmp_path / "job.sh").write_text(execute("nnpdf", "jobs", script).stdout)
    (tmp_path / "nodes").write_text("a\nb\n")
    for program in ("srun", "mpirun", "nnpdf"):
        (tmp_path / program).write_text(f'#!/bin/sh\nprintf "%s\\n" {program} "$@"')
        (tmp_path / program).chmod(0o755)
    variables = {"SLURM_ARRAY_TASK_ID": "2", "CARD": "my card.yml", "PBS_NODEFILE": "nodes"}
    variables |= {"PBS_O_WORKDIR": str(tmp_path), "PATH": f"{tmp_path}:/usr/bin:/bin"}
    done = execute("bash", "job.sh", "my card.yml", cwd=tmp_path, **variables)
    ids = ["--replicas", "17-24"] * (script == "slurm-array")
    assert done.stdout.splitlines() == [*command.split(), "my card.yml", *ids]
    assert len(list(ROOT.glob("share/jobs/*"))) == 4


@pytest.mark.parametrize(("restarts", "after"), [("9", ["requeue 5"]), ("10", [])])
@pytest.mark.parametrize("script", ["slurm-cpu", "slurm-gpu"])
def test_a_job_that_runs_out_of_time_saves_and_then_queues_again(tmp_path, script, restarts, after):
    programs = {
        "srun": "kill -USR1 $PPID; read signal < signals; sleep 0.1; echo saved on $signal; exit 1",
        "scancel": "echo $1 > signals",
        "scontrol": "echo $*",
    }
    os.mkfifo(tmp_path / "signals")
    for program, text in programs.items():
        (tmp_path / program).write_text(f"#!/bin/sh\n{text}")
        (tmp_path / program).chmod(0o755)
    variables = {"SLURM_JOB_ID": "5", "SLURM_RESTART_COUNT": restarts}
    path = ROOT / f"share/jobs/{script}.sh"
    done = execute(
        "bash", path, "a.yml", cwd=tmp_path, PATH=f"{tmp_path}:/usr/bin:/bin", **variables
    )
    assert done.stdout.splitlines()[1:] == ["saved on --signal=TERM", *after]
    assert "#SBATCH --open-mode=append" in path.read_text()


@pytest.mark.slow
def test_every_example_card_is_printed_and_passes_filter(here):
    listed = [line.split()[0] for line in execute("nnpdf", "cards").stdout.splitlines()]
    assert sorted(listed) == sorted(path.stem for path in ROOT.glob("cards/*.yml"))
    for name in listed:
        (here / f"{name}.yml").write_text(execute("nnpdf", "cards", name).stdout)
        ndata = result("filter", f"{name}.yml")["ndata"]
        assert ndata == {"global": 4615, "nnpdf31": 3944, "quick": 339}.get(name, 3089)
