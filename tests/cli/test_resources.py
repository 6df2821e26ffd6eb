"""The example cards and the job scripts that the command prints."""

import pytest
from support import ROOT, execute, nnpdf


@pytest.mark.parametrize(
    ("script", "command"),
    [
        ("slurm-cpu", "srun nnpdf run"),
        ("slurm-gpu", "srun nnpdf fit"),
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


@pytest.mark.slow
def test_every_example_card_is_printed_and_passes_filter(tmp_path):
    listed = [line.split()[0] for line in execute("nnpdf", "cards").stdout.splitlines()]
    assert listed == sorted(path.stem for path in ROOT.glob("cards/*.yml"))
    for name in listed:
        (tmp_path / f"{name}.yml").write_text(execute("nnpdf", "cards", name).stdout)
        ndata = nnpdf("filter", f"{name}.yml", cwd=tmp_path)["ndata"]
        assert ndata == {"global": 4615, "quick": 339}.get(name, 3089)
