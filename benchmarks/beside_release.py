"""Time whole fits of this release and of an earlier one, in turn on one core, as a Markdown table.

    python benchmarks/beside_release.py EARLIER WORK CARD:REPLICAS...

EARLIER is the PYTHONPATH under which `nnpdf` is the earlier release. Each starts with an empty
cache. The first step is that of a fit of one epoch, and the second card has other seeds. A step is
the rest of the whole fit over the epochs of all its replicas. So it includes their pseudodata,
their results, any further compiling, and the slots that idle at the end.
"""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml
from timing import command, fresh_card

ROWS = (
    "card to first step, s",
    "the same for a second card, s",
    "whole fit, s",
    "its step, µs",
    "its memory, MB",
)


def measure(source: Path, replicas: int, work: Path) -> list[float]:
    card, path, run = yaml.safe_load(source.read_bytes()), work / "card.yml", work / "card"
    os.environ["XDG_CACHE_HOME"] = str(work / "cache")
    first, second = (
        command("fit", fresh_card(path, card | seeds, epochs=1), "-o", run, "--replicas=1").seconds
        for seeds in ({}, {"nnseed": 1, "trvlseed": 2, "mcseed": 3})
    )
    os.environ["XDG_CACHE_HOME"] = str(work / "another cache")
    whole = command("fit", fresh_card(path, card), "-o", run, f"--replicas=1-{replicas}")
    steps = sum(replica["stop_epoch"] for replica in whole.result["replicas"])
    return [first, second, whole.seconds, 1e6 * (whole.seconds - first) / steps, whole.megabytes]


def main(earlier: str, work: Path, cases: list[str]) -> None:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:1])
    work.mkdir(parents=True, exist_ok=True)
    print("| card | what | earlier | now | ratio |\n|---|---|--:|--:|--:|")
    for case in cases:
        (card, _, replicas), columns = case.rpartition(":"), []
        for search_path in (earlier, ""):
            os.environ["PYTHONPATH"] = search_path
            with TemporaryDirectory(dir=work) as folder:
                columns.append(measure(Path(card), int(replicas), Path(folder)))
        for what, old, new in zip(ROWS, *columns, strict=True):
            print(
                f"| {Path(card).stem} | {what} | {old:.4g} | {new:.4g} | {old / new:.2f} |",
                flush=True,
            )


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    main(sys.argv[1], Path(sys.argv[2]).resolve(), sys.argv[3:])
