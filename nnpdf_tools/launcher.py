"""What the launcher and the scheduler have told this process, in environment variables."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

SRUN, HYDRA, OPEN_MPI, OTHER = "srun", "MPICH's mpirun", "Open MPI's mpirun", "the launcher"
_NO_GPU = ("", "-1", "NoDevFiles")  # the last is SLURM's


class Launcher(NamedTuple):
    """The program that started this process as one of several tasks."""

    name: str
    tasks: int | None  # None if only MPI can tell
    rank: int
    protocol: str | None  # "PMI" or "PMIx", through which an MPI library finds the other tasks
    is_parent: bool = True  # False if the task is a script, and this is one of its commands


def find_launcher(environment: Mapping[str, str] = os.environ) -> Launcher | None:
    """Return the launcher of this process, or None if the process is alone.

    Launchers nest: mpirun starts its helpers with srun, and may be typed in a shell from srun. The
    variables of the outer one are then inherited, so mpirun's are tried first.
    """

    def number(*names: str) -> int | None:
        return next((int(environment[name]) for name in names if environment.get(name)), None)

    has_pmi = any(name in environment for name in ("PMI_RANK", "PMI_FD", "PMI_PORT"))
    protocol = "PMIx" if "PMIX_RANK" in environment else "PMI" if has_pmi else None
    rank = number("PMIX_RANK", "PMI_RANK", "PMI_ID") or 0
    if tasks := number("OMPI_COMM_WORLD_SIZE"):
        found = Launcher(OPEN_MPI, tasks, rank, "PMIx")
    elif "MPI_LOCALNRANKS" in environment:
        found = Launcher(HYDRA, number("PMI_SIZE"), number("PMI_RANK", "PMI_ID") or 0, "PMI")
    elif tasks := number("SLURM_STEP_NUM_TASKS"):
        is_task = number("SLURM_TASK_PID") == os.getpid()
        rank = number("SLURM_PROCID") or 0
        # Typed in the shell of `srun --pty`, or a batch script that was submitted from there.
        if is_interactive(environment) and (not is_task or (rank == 0 and not os.isatty(0))):
            return None
        if "SLURM_HET_SIZE" in environment:  # else PMI_SIZE may be that of an outer srun
            tasks = number("PMI_SIZE") or tasks
        found = Launcher(SRUN, tasks, rank, protocol, is_task)
    elif protocol or number("PMI_SIZE"):
        found = Launcher(OTHER, number("PMI_SIZE"), rank, protocol)
    else:
        return None
    return None if found.tasks == 1 else found


def is_interactive(environment: Mapping[str, str] = os.environ) -> bool:
    """Tell whether this process belongs to a task of `srun --pty`."""
    if "SLURM_PTY_PORT" not in environment:
        return False
    # An srun that is typed there passes that variable on, but gives its tasks a pipe to read.
    return not Path(f"/proc/{environment.get('SLURM_TASK_PID')}/fd/0").is_fifo()


def outer_variables(environment: Mapping[str, str] = os.environ) -> list[str]:
    """Return the PMIx variables that an outer srun has left, on which MPICH would abort."""
    launcher = find_launcher(environment)
    has_pmi2 = environment.get("SLURM_MPI_TYPE") == "pmi2"
    uses_pmi = launcher and (launcher.name == HYDRA or (launcher.name == SRUN and has_pmi2))
    if uses_pmi and environment.get("PMIX_NAMESPACE", "").startswith("slurm."):
        return [name for name in environment if name.startswith("PMIX_")]
    return []


def given_gpus(environment: Mapping[str, str] = os.environ) -> str | None:
    """Return the setting, as NAME=VALUE, by which this process was given GPUs, if it was.

    An empty CUDA_VISIBLE_DEVICES gives them up.
    """
    if environment.get("CUDA_VISIBLE_DEVICES") in _NO_GPU:
        return None
    for name in ("CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "SLURM_STEP_GPUS"):
        if environment.get(name, "") not in _NO_GPU:
            return f"{name}={environment[name]}"
    on_node = environment.get("SLURM_GPUS_ON_NODE", "0")
    return None if on_node == "0" else f"SLURM_GPUS_ON_NODE={on_node}"


def job_id(environment: Mapping[str, str] = os.environ) -> str:
    """Return the scheduler's id of this job, or nothing outside one."""
    return environment.get("SLURM_JOB_ID") or environment.get("PBS_JOBID", "")
