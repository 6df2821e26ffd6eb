"""Time whole fits of this release and of an earlier one, in turn on one core, as a Markdown table.

    python benchmarks/beside_release.py EARLIER WORK CARD:REPLICAS|CARD:studies...

EARLIER is the PYTHONPATH under which `nnpdf` is the earlier release. Each starts with an empty
cache. The first step is that of a fit of one epoch, and the second card has other seeds. A step is
the rest of the whole fit over the epochs of all its replicas. So it includes their pseudodata,
their results, any further compiling, and the slots that idle at the end. The studies are one
trial of a scan, with 4 folds of 6 replicas, and a closure test of 2 fits of 12.
"""

import os
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml
from timing import command, fresh_card


def studies(source: Path, work: Path) -> dict[str, float]:
    card, path, run = yaml.safe_load(source.read_bytes()), work / "card.yml", work / "card"
    names = [entry["dataset"] for entry in card["dataset_inputs"]]
    scan = {
        "hyperscan_config": {"architecture": {"n_layers": [2], "min_units": 22, "max_units": 23}},
        "kfold": {"partitions": [{"datasets": names[n::4]} for n in range(4)], "threshold": 1e30},
        "replicas": 6,
    }
    law = {
        "closuretest": {"fakepdf": card["datacuts"]["t0pdfset"], "fakenoise": True},
        "replicas": 12,
    }
    os.environ["XDG_CACHE_HOME"] = str(work / "cache")
    trial = command("hyperscan", fresh_card(path, card | scan), "-o", run, "--trials=1")
    os.environ["XDG_CACHE_HOME"] = str(work / "another cache")
    closure = command("closure", fresh_card(path, card | law), "-o", run, "--fits=2")
    return {"a scan's trial, s": trial.seconds, "a closure test, s": closure.seconds}


def fits(source: Path, replicas: int, work: Path) -> dict[str, float]:
    card, path, run = yaml.safe_load(source.read_bytes()), work / "card.yml", work / "card"
    os.environ["XDG_CACHE_HOME"] = str(work / "cache")
    first, second = (
        command("fit", fresh_card(path, card | seeds, epochs=1), "-o", run, "--replicas=1").seconds
        for seeds in ({}, {"nnseed": 1, "trvlseed": 2, "mcseed": 3})
    )
    os.environ["XDG_CACHE_HOME"] = str(work / "another cache")
    whole = command("fit", fresh_card(path, card), "-o", run, f"--replicas=1-{replicas}")
    steps = sum(replica["stop_epoch"] for replica in whole.result["replicas"])
    return {
        "card to first step, s": first,
        "the same for a second card, s": second,
        "whole fit, s": whole.seconds,
        "its step, µs": 1e6 * (whole.seconds - first) / steps,
        "its memory, MB": whole.megabytes,
    }


def main(earlier: str, work: Path, cases: list[str]) -> None:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:1])
    work.mkdir(parents=True, exist_ok=True)
    print("| card | what | earlier | now | ratio |\n|---|---|--:|--:|--:|")
    for case in cases:
        (card, _, replicas), columns = case.rpartition(":"), []
        for search_path in (earlier, ""):
            os.environ["PYTHONPATH"] = search_path
            with TemporaryDirectory(dir=work) as folder:
                measure = (
                    studies if replicas == "studies" else partial(fits, replicas=int(replicas))
                )
                columns.append(measure(Path(card), work=Path(folder)))
        for what, old in columns[0].items():
            new = columns[1][what]
            print(
                f"| {Path(card).stem} | {what} | {old:.4g} | {new:.4g} | {old / new:.2f} |",
                flush=True,
            )


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    main(sys.argv[1], Path(sys.argv[2]).resolve(), sys.argv[3:])
