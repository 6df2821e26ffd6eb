"""Measure nnpdf and n3fit in turn, with the same cards and tables, as a Markdown table.

    python benchmarks/beside_n3fit.py SHARED PEER WORK

SHARED holds the reference theory and cards. PEER is where SHARED/peer/install put n3fit. Both
programs start from nothing, on one core. A step is the fastest of three runs. It takes about an
hour on an idle machine.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml
from timing import command, fresh_card, step, use_reference_data, words

# The card, n3fit's best stack for it, and the epochs that n3fit and we are timed up to.
CASES = [("dis", 16, 400, 12000), ("global", 10, 200, 12000)]
RUNS = 3
CORES = sorted(os.sched_getaffinity(0))


def n3fit(shared: Path, peer: Path, work: Path, name: str, stack: int, last: int) -> Any:
    def in_peer(*arguments: object) -> str:
        shell = ["bash", "-c", 'source "$0" && exec "$@"', peer / "env.sh", *arguments]
        return subprocess.check_output(list(map(str, shell)), cwd=work, text=True)

    shutil.rmtree(work, ignore_errors=True)
    work.mkdir(parents=True)
    shutil.copyfile(shared / "cards" / f"{name}.yml", work / f"{name}.yml")
    start = time.monotonic()
    in_peer("vp-setupfit", f"{name}.yml")
    set_up = time.monotonic() - start
    timed = json.loads(in_peer("python", shared / "peer/step-time", f"{name}.yml", stack, last))
    return timed | {"first": set_up + timed["seconds_to_first_step"]}


def row(what: str, theirs: float, ours: float, unit: str) -> None:
    print(f"| {what} | {theirs:.4g} {unit} | {ours:.4g} {unit} | {theirs / ours:.3g} |", flush=True)


def steps_of_a_stack(shared: Path, card: dict[str, Any], stack: int) -> float:
    """Return how long a stack of n3fit's own fit trains: until its last replica stops."""
    fit = json.loads((shared / "reference/n3fit_dis_ensemble.json").read_bytes())["replicas"]
    epochs, patience = card["parameters"]["epochs"], card["parameters"]["stopping_patience"]
    return min(epochs, max(replica["best_epoch"] for replica in fit[:stack]) + patience * epochs)


def second_rank(path: Path, card: dict[str, Any], epochs: int) -> None:
    """Give each rank the same work, and see how much of the set-up file each holds alone."""
    run, seconds, copied = path.with_suffix(""), [], 0
    for ranks in (1, 2):
        os.sched_setaffinity(0, CORES[:ranks])  # or one rank would compile on both
        command("setupfit", fresh_card(path, card | {"replicas": 16 * ranks}, epochs), "-o", run)
        start = time.monotonic()
        with subprocess.Popen(words("fit", run, ranks=ranks), stdout=subprocess.DEVNULL) as fit:
            while fit.poll() is None:
                with suppress(subprocess.TimeoutExpired):
                    fit.wait(2)
                copied = max(copied, _mapped_megabytes(run / "setup.h5"))
        seconds.append(time.monotonic() - start)
    os.sched_setaffinity(0, CORES[:1])
    print(
        f"{path.stem}: two ranks have {2 * seconds[0] / seconds[1]:.2f} times the throughput, and "
        f"together hold {copied} MB of a set-up of {(run / 'setup.h5').stat().st_size >> 20} MB."
    )


def _mapped_megabytes(file: Path) -> int:
    """Add up, over all processes, each one's proportional share of the file's pages."""
    total = 0
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if str(file) in (process / "maps").read_text():
                pattern = rf"{re.escape(str(file))}\n(?:.*\n)+?Pss: +(\d+)"
                total += sum(map(int, re.findall(pattern, (process / "smaps").read_text())))
    return total >> 10


def main(shared: Path, peer: Path, work: Path) -> None:
    os.sched_setaffinity(0, CORES[:1])
    use_reference_data(shared)
    os.environ["NNPDF_CACHE_MB"] = "0"
    print("| what | n3fit | nnpdf | ratio |\n|---|--:|--:|--:|")
    for name, stack, their_last, our_last in CASES:
        card = yaml.safe_load((shared / "cards" / f"{name}.yml").read_bytes())
        path, run = work / f"{name}.yml", work / name
        runs = [n3fit(shared, peer, work / "n3fit", name, stack, their_last) for _ in range(RUNS)]
        theirs = {key: min(each[key] for each in runs) for key in runs[0]}
        their_ms = theirs["us_per_replica_step"] / 1e3
        ways = {"by modes": {"diagonal_basis": True}, "by points": {"diagonal_basis": False}}
        ways |= {"exact": {"exact_hadronic": True}} if name == "global" else {}
        for way, changes in ways.items():
            epochs = 400 if way == "exact" else our_last
            seconds = min(step(fresh_card(path, card | changes, epochs))[1] for _ in range(RUNS))
            row(f"{name}: step, {way}", their_ms, 1e3 * seconds, "ms")
        first = command("fit", fresh_card(path, card, epochs=1), "-o", run, "--replicas=1")
        row(f"{name}: card to first step", theirs["first"], first.seconds, "s")
        row(f"{name}: memory, 1 replica", theirs["peak_mb"], first.megabytes, "MB")
        if name == "dis":
            whole = command("fit", fresh_card(path, card), "-o", run, f"--replicas=1-{stack}")
            training = steps_of_a_stack(shared, card, stack) * stack * their_ms / 1e3
            row(f"{name}: {stack} replicas", theirs["first"] + training, whole.seconds, "s")
            fit = command("fit", fresh_card(path, card), "-o", run).seconds
            rest = sum(command(stage, run).seconds for stage in ("postfit", "evolve", "export"))
            print(f"{name}: 100 replicas take {fit:.0f} s, and the later stages {rest:.0f} s.")
        second_rank(path, card, our_last)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
