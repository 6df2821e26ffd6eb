"""Kill a run at random moments, resume it, and compare its set with an undisturbed one.

    python benchmarks/kills.py CARD WORK [KILLS]

Each kill falls in a stage that is drawn at random, with the earlier stages done, on one or two
ranks. Three in four are SIGKILL to every process, and the rest SIGTERM. Every file that is left
must be whole. The report is compared as well only where the kill fell in it.
"""

import os
import random
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from timing import command, words

OUTPUTS = {
    "setupfit": ["setup.h5", "cuts.json", "card.yml"],
    "fit": ["replicas"],
    "postfit": ["postfit.h5"],
    "evolve": ["evolved"],
    "export": ["lhapdf"],
    "report": ["report"],
}


def files(run: Path) -> dict[Path, bytes]:
    """Leave out drafts, locks and checkpoints, and the log and the PDFs, which carry a date."""
    found = (path.relative_to(run) for path in run.rglob("*") if path.is_file())
    return {
        name: (run / name).read_bytes()
        for name in found
        if not any(part.startswith((".", "checkpoints", "hosts.csv")) for part in name.parts)
        and name.suffix != ".pdf"
    }


def kill(job: subprocess.Popen[bytes], how: signal.Signals) -> None:
    def family(pid: int) -> list[int]:
        with suppress(OSError):
            children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
            return [pid, *(later for child in children for later in family(int(child)))]
        return []

    for pid in family(job.pid) if how == signal.SIGKILL else [job.pid]:
        with suppress(ProcessLookupError):
            os.kill(pid, how)
    job.wait()


def main(card: Path, work: Path, kills: int) -> None:
    shutil.rmtree(work, ignore_errors=True)
    first, run, stages = work / "undisturbed/run", work / "killed/run", list(OUTPUTS)
    seconds = {stage: command(stage, card, "-o", first).seconds for stage in stages}
    expected, draw, done = files(first), random.Random(0), Counter[str]()
    while done.total() < kills:
        stage, ranks = draw.choice(stages), draw.choice([1, 2])
        how = draw.choices([signal.SIGKILL, signal.SIGTERM], [3, 1])[0]
        shutil.rmtree(run, ignore_errors=True)
        later = [name for step in stages[stages.index(stage) :] for name in OUTPUTS[step]]
        shutil.copytree(first, run, ignore=shutil.ignore_patterns(*later))
        job = subprocess.Popen(
            words(stage, card, "-o", run, ranks=ranks), stdout=subprocess.DEVNULL
        )
        time.sleep(draw.uniform(0.3, 1) * seconds[stage])  # before that it only imports
        if job.poll() is not None:
            continue
        kill(job, how)
        if not files(run).items() <= expected.items():
            sys.exit(f"{how.name} in {stage} left a file in {run} that is not whole.")
        for step in stages[stages.index(stage) : None if stage == "report" else -1]:
            command(step, card, "-o", run, ranks=draw.choice([1, 2]))
        wanted = {k: v for k, v in expected.items() if stage == "report" or k.parts[0] != "report"}
        if files(run) != wanted:
            sys.exit(f"After {how.name} in {stage}, {run} differs from {first}.")
        done[f"{how.name} in {stage}"] += 1
        print(f"{done.total()}: {how.name} in {stage} on {ranks} rank(s): the same", flush=True)
    print(dict(sorted(done.items())))


if __name__ == "__main__":
    if not 3 <= len(sys.argv) <= 4:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]) if sys.argv[3:] else 50)
