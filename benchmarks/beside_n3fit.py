"""Time the training step and the memory of nnpdf and of n3fit, in turn on one core.

    python benchmarks/beside_n3fit.py SHARED PEER WORK

SHARED holds the reference theory and cards. PEER is where SHARED/peer/install put n3fit. WORK
keeps the set-up files of both programs, so a second run goes straight to the timing. Run it on
an idle machine; it takes about fifteen minutes, most of them n3fit's.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import yaml
from timing import command, step

# The card, n3fit's best stack for it, and the epochs that n3fit and we are timed up to.
CASES = [("dis", 16, 300, 5000), ("global", 10, 200, 600)]
MEMORY_REPLICAS = {"dis": (1, 1000), "global": (1, 100)}


def n3fit_step(shared: Path, peer: Path, work: Path, name: str, stack: int, last: int) -> Any:
    def in_peer(*words: object) -> str:
        shell = ["bash", "-c", 'source "$0" && exec "$@"', peer / "env.sh", *words]
        return subprocess.check_output(list(map(str, shell)), cwd=work, text=True)

    work.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(shared / "cards" / f"{name}.yml", work / f"{name}.yml")
    if not (work / name / "md5").exists():
        in_peer("vp-setupfit", f"{name}.yml")
    return json.loads(in_peer("python", shared / "peer" / "step-time", f"{name}.yml", stack, last))


def variant(shared: Path, work: Path, name: str, epochs: int, by_modes: bool) -> Path:
    """Write the card with no early stopping, so that every slot of the stack stays busy."""
    card = yaml.safe_load((shared / "cards" / f"{name}.yml").read_bytes())
    card["parameters"] |= {"epochs": epochs, "stopping_patience": 1.0}
    card["diagonal_basis"] = by_modes
    path = work / f"{name}.yml"
    shutil.rmtree(work / name, ignore_errors=True)
    path.write_text(yaml.safe_dump(card))
    return path


def main(shared: Path, peer: Path, work: Path) -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    os.environ["NNPDF_THEORY_PATH"] = str(shared / "NNPDF" / "theories")
    os.environ["LHAPDF_DATA_PATH"] = str(shared / "LHAPDF")
    for name, stack, their_last, our_last in CASES:
        theirs = n3fit_step(shared, peer, work / "n3fit", name, stack, their_last)
        their_us = theirs["us_per_replica_step"]
        print(f"{name}: n3fit, {stack} stacked: {their_us} us, {theirs['peak_mb']} MB", flush=True)
        for by_modes in (True, False):
            card = variant(shared, work, name, our_last, by_modes)
            width, seconds = step(card)
            print(
                f"{name}: nnpdf, {width} stacked, diagonal_basis {by_modes}: "
                f"{seconds * 1e6:.0f} us, {their_us / seconds / 1e6:.0f} times faster",
                flush=True,
            )
        for replicas in MEMORY_REPLICAS[name]:
            card = variant(shared, work, name, 99, False)
            peak = command("fit", card, "-o", work / name, f"--replicas=1-{replicas}").megabytes
            print(f"{name}: nnpdf, {replicas} replicas: {peak} MB", flush=True)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
