"""Run the shipped job scripts on a real SLURM of two nodes, with MPICH and with Open MPI.

    python benchmarks/on_slurm.py PRIVATE_SLURM [WORD...]

PRIVATE_SLURM is the script that starts the cluster, which needs root. Its header names the Debian
packages, Open MPI among them; MPICH is that of the `mpich` extra. With WORDs, only the cases whose
names have one of them are run.

Jobs run to the end, through a time limit, a preemption or SIGTERM, and with a killed rank. All must
end with the set of a fit on one core, byte for byte, and a wait of over ten minutes is a hang.
The cluster's GPUs are fake, and it has no PBS, so pbs.sh runs as a SLURM job with PBS's variables.
"""

import csv
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import yaml

from nnpdf_tools import example_cards, job_scripts

HANG_SECONDS = 600
REPLICAS, FITTED = 14, 16  # with its spares, a stack for each of two ranks or array jobs
MPIS = {
    "MPICH": {"SLURM_MPI_TYPE": "pmi2"},
    "Open MPI": {
        "SLURM_MPI_TYPE": "pmix",
        "MPI4PY_LIBMPI": "libmpi.so.40",
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_hwloc_base_binding_policy": "none",  # both nodes have this machine's cores
    },
}
TWO_NODES = ("--nodes=2", "--ntasks=2", "--ntasks-per-node=1")
ARRAY = ("--array=0-1", "--cpus-per-task=5")  # of a node's 8, so that each job gets its own node


class Case:
    """A folder with the card and the job scripts, and the commands that are typed in it."""

    def __init__(self, cluster: Path, folder: Path, mpi: str) -> None:
        self.folder, self.mpi, self._login = folder, mpi, [cluster, "run"]
        (programs := folder / "bin").mkdir(parents=True)
        if mpi == "Open MPI":  # as its module would
            (programs / "mpirun").symlink_to("/usr/bin/mpirun.openmpi")
        path = os.pathsep.join(
            map(str, [programs, Path(sys.executable).parent, os.environ["PATH"]])
        )
        self.environment = os.environ | MPIS[mpi] | {"PATH": path}
        for name, text in job_scripts().items():
            (folder / f"{name}.sh").write_text(text)
        card = yaml.safe_load(example_cards()["quick"]) | {"replicas": REPLICAS}
        card["parameters"] |= {"epochs": 6000, "stopping_patience": 1.0}  # time to interfere
        (folder / "card.yml").write_text(yaml.safe_dump(card))
        self.run = folder / "card"

    def type(self, *words: object, refused: bool = False) -> str:
        """Run a command on the login node, and return what it prints."""
        done = subprocess.run(
            list(map(str, [*self._login, *words])),
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=HANG_SECONDS,
        )
        assert bool(done.returncode) == refused, f"{words} gave {done.returncode}: {done.stdout}"
        return done.stdout

    def submit(self, script: str, *options: str) -> str:
        """Submit a job script, and return the job's id."""
        return self.type("sbatch", "--parsable", *options, f"{script}.sh", "card.yml").strip()

    def states(self, job: str) -> set[str]:
        """Return the state of a job, or those of an array's jobs."""
        return set(self.type("squeue", "-h", "--states=all", "-o", "%T", "-j", job).split())

    def wait(self, job: str, state: str) -> None:
        """Wait until a job has left its nodes, and check the state that it is in."""
        busy = {"RUNNING", "COMPLETING", *["PENDING"] * (state != "PENDING")}
        until(lambda: not self.states(job) & busy, f"job {job} to end")
        assert self.states(job) == {state}, f"job {job} is {self.states(job)}, not {state}"

    def log(self) -> str:
        """Return what all the jobs have printed."""
        return "".join(path.read_text() for path in sorted(self.folder.glob("slurm-*.out")))

    def hosts(self) -> list[dict[str, str]]:
        """Return the rows of the run's hosts.csv."""
        path = self.run / "hosts.csv"
        return list(csv.DictReader(path.read_text().splitlines())) if path.exists() else []

    def until_it_trains(self, job: str) -> None:
        """Wait until each rank has trained for a while, however busy the machine is."""
        until(lambda: len(self.hosts()) >= FITTED or "FAILED" in self.states(job), "the ranks")
        self.signal(signal.SIGSTOP)
        time.sleep(10)  # so that the first steps get a line in the log
        self.signal(signal.SIGCONT)
        until(lambda: "is at epoch" in self.log(), "the first steps")
        start = {rank: cpu_seconds(rank) for rank in self.processes("nnpdf")}
        until(lambda: all(cpu_seconds(rank) > start[rank] + 1.5 for rank in start), "training")

    def processes(self, program: str, node: str = "") -> list[int]:
        """Return the ids of a program's processes that work in this case's folder."""
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if (
                    (process / "cwd").readlink() == self.folder
                    and (process / "comm").read_text().strip() == program
                    and f"SLURMD_NODENAME={node}".encode() in (process / "environ").read_bytes()
                ):
                    found.append(int(process.name))
        assert found, f"no {program} is running: {self.log()}"
        return found

    def signal(self, number: int, program: str = "nnpdf", node: str = "") -> None:
        """Signal those processes."""
        for process in self.processes(program, node):
            os.kill(process, number)

    def check_saved(self) -> str:
        """Check that each replica was saved or had finished, and that some were in training."""
        saved, done = (
            {p.name for p in self.run.glob(f"{d}/*.h5")} for d in ("checkpoints", "replicas")
        )
        assert saved and len(saved | done) == FITTED, f"{len(saved)} saved, {len(done)} finished"
        return f"{len(saved)} saved"

    def finish(self) -> None:
        """Make the set on the login node, on one core, fitting any replicas that are missing."""
        self.type("nnpdf", "run", "card.yml")

    def members(self) -> dict[str, bytes]:
        """Return the files of the LHAPDF set."""
        found = sorted(self.run.glob("lhapdf/card/card*"))
        assert len(found) == REPLICAS + 2, "the set is not whole"
        return {path.name: path.read_bytes() for path in found}


def cpu_seconds(process: int) -> float:
    return int(Path(f"/proc/{process}/stat").read_text().split()[13]) / os.sysconf("SC_CLK_TCK")


def until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + HANG_SECONDS
    while not condition():
        assert time.monotonic() < deadline, f"a hang: waited {HANG_SECONDS} s for {what}"
        time.sleep(0.5)


def to_the_end(case: Case) -> str:
    case.wait(case.submit("slurm-cpu", *TWO_NODES), "COMPLETED")
    assert "Rank 1 trains on node2, CPU." in case.log()
    return f"{len(re.findall('about .* left', case.log()))} lines with the time left"


def time_limit(case: Case, script: str = "slurm-cpu", options: tuple[str, ...] = TWO_NODES) -> str:
    job, jobs = case.submit(script, *options), 1 + (options == ARRAY)
    case.until_it_trains(job)
    case.signal(signal.SIGSTOP)  # SLURM looks at the clock only every 30 s
    minutes = max(
        map(int, re.findall(r"RunTime=00:(\d+)", case.type("scontrol", "show", "job", job)))
    )
    case.type("scontrol", "update", f"JobId={job}", f"TimeLimit={minutes + 2}")
    until(lambda: case.log().count("The time is nearly up") == jobs, "SLURM's warning")
    case.signal(signal.SIGCONT)
    return _start_again(case, job, jobs)


def preemption(case: Case) -> str:
    job = case.submit("slurm-cpu", *TWO_NODES)
    case.until_it_trains(job)
    case.type("scontrol", "requeue", job)
    return _start_again(case, job, 1)


def _start_again(case: Case, job: str, jobs: int) -> str:
    case.wait(job, "PENDING")
    saved = case.check_saved()
    # SLURM would keep it waiting for two minutes.
    case.type("scontrol", "update", f"JobId={job}", "TimeLimit=30", "StartTime=now+3")
    case.wait(job, "COMPLETED")
    assert case.log().count("Rank 0 trains on") == 2 * jobs, "the first log was erased"
    return f"{saved}, requeued, both logs kept"


def killed_rank(case: Case) -> str:
    job = case.submit("slurm-cpu", *TWO_NODES)
    case.until_it_trains(job)
    case.signal(signal.SIGKILL, node="node2")
    start = time.monotonic()
    case.wait(job, "FAILED")
    seconds = time.monotonic() - start
    case.wait(case.submit("slurm-cpu", *TWO_NODES), "COMPLETED")
    return f"the job failed within {seconds:.0f} s, and was submitted again"


def sigterm_to_mpirun(case: Case) -> str:
    (case.folder / "nodes").write_text("node1\nnode2\n")
    case.environment |= {"PBS_O_WORKDIR": ".", "PBS_NODEFILE": "nodes", "CARD": "card.yml"}
    case.environment["SLURM_MPI_TYPE"] = "pmix"  # a cluster's default, which mpirun must not mind
    job = case.submit("pbs", "--ignore-pbs", *TWO_NODES)
    case.until_it_trains(job)
    case.signal(signal.SIGTERM, "mpirun")
    until(lambda: not case.states(job) & {"RUNNING", "COMPLETING"}, "mpirun to end")
    saved = case.check_saved()
    case.wait(case.submit("pbs", "--ignore-pbs", *TWO_NODES), "COMPLETED")
    return f"{saved}, and submitted again"


def array(case: Case) -> str:
    result = time_limit(case, "slurm-array", ARRAY)
    case.finish()
    return result


def gpus(case: Case) -> str:
    case.wait(case.submit("slurm-gpu", *TWO_NODES), "FAILED")
    assert "was given GPUs on node" in case.log() and not case.hosts()
    (prolog := case.folder / "no-gpus").write_text(
        "#!/bin/sh\necho export CUDA_VISIBLE_DEVICES=-1\n"
    )
    prolog.chmod(0o755)
    case.environment["SLURM_TASK_PROLOG"] = str(prolog)
    case.wait(case.submit("slurm-gpu", *TWO_NODES), "COMPLETED")
    case.finish()
    return "refused with the fake GPUs, and fitted without them"


def mistakes(case: Case) -> str:
    """Try what must be refused, and commands that need only one process."""
    right, srun = case.environment["SLURM_MPI_TYPE"], ["srun", "--kill-on-bad-exit", *TWO_NODES]
    command = ["nnpdf", "filter", "card.yml"]
    for mpi in ("none", "pmi2", "pmix"):
        if mpi != right:
            assert f"Give srun --mpi={right}" in case.type(
                *srun, f"--mpi={mpi}", *command, refused=True
            )
        case.type(*srun, f"--mpi={mpi}", "nnpdf", "status", "card.yml")
        case.type("srun", f"--mpi={mpi}", "--ntasks=1", "sh", "-ec", '"$@"; "$@"', "sh", *command)
        # Only the first task has the terminal, and the other ends as an interactive shell would.
        both = '"$@" && SLURM_OVERLAP=1 mpirun -n 2 "$@"'
        typed = f'[ "$SLURM_PROCID" = 1 ] || ({both}) > typed.out 2>&1'
        shell = f"srun --mpi={mpi} --nodes=1 --ntasks=2 --pty sh -c {shlex.quote(typed)} sh"
        case.type("script", "-qec", f"{shell} {shlex.join(command)}", "/dev/null")
        assert (case.folder / "typed.out").read_text().count("total") == 2
    refusal = case.type(*srun, "nnpdf", "fit", "card.yml", "-o", "/dev/shm/run", refused=True)
    assert "node1's own disk: node2 cannot see" in refusal, refusal
    return "each wrong --mpi and a node's own disk refused; lone commands and --pty work"


def try_case(cluster: Path, alone: Case, mpi: str, run: Callable[[Case], str]) -> bool:
    """Run a case in a folder of its own, print how it went, and return whether it passed."""
    name = name_of(mpi, run)
    case = Case(cluster, alone.folder.with_name(re.sub(r"\W+", "-", name)), mpi)
    if run not in (mistakes, to_the_end):  # spare them the search for t0
        case.run.mkdir()
        shutil.copy(alone.run / "setup.h5", case.run)
    try:
        outcome = run(case)
        if run is not mistakes:
            assert {row["host"] for row in case.hosts()} >= {"node1", "node2"}, "a node was idle"
            assert case.members() == alone.members(), "the set differs"
            outcome += "; the same set"
    except (AssertionError, subprocess.TimeoutExpired) as error:
        print(f"{name}: FAILED: {error}", flush=True)
        return False
    print(f"{name}: {outcome}", flush=True)
    return True


def name_of(mpi: str, run: Callable[[Case], str]) -> str:
    return f"{'no MPI' if run is array else mpi}, {run.__name__.replace('_', ' ')}"


def main(cluster: Path, words: list[str]) -> None:
    each = [gpus, killed_rank, time_limit, sigterm_to_mpirun, to_the_end, mistakes]
    cases = [("MPICH", array), ("Open MPI", preemption)]
    cases += [(mpi, run) for run in each for mpi in MPIS]
    if not (cases := [c for c in cases if any(word in name_of(*c) for word in words or [""])]):
        sys.exit(f"No case has {' or '.join(words)} in its name.")
    work = Path(tempfile.mkdtemp(prefix="slurm-")).resolve()
    work.chmod(0o755)  # munge insists
    os.environ["CLUSTER_DIR"] = str(work / "cluster")
    control = partial(
        subprocess.run, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, check=True
    )
    print(f"The logs are in {work}, which stays if a case fails.", flush=True)
    pool = ThreadPoolExecutor(2)  # a case spends much of its time waiting for SLURM
    try:
        control([cluster, "up"])
        alone = Case(cluster, work / "alone", "MPICH")
        alone.finish()
        passed = sum(pool.map(lambda case: try_case(cluster, alone, *case), cases))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        control([cluster, "down"])
    if passed < len(cases):
        sys.exit(f"{len(cases) - passed} of {len(cases)} cases failed.")
    print(f"All {passed} cases passed.")
    shutil.rmtree(work)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve(), sys.argv[2:])
