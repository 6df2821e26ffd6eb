"""Compare the genetic algorithm of NNPDF3.1 with gradient descent, as arXiv:1907.05075 did.

    python benchmarks/genetic.py CARD WORK RANKS GA_REPLICAS DESCENT_REPLICAS [GENERATIONS]

The genetic algorithm gets the data of CARD, and the parameters of cards/nnpdf31-ga.yml. A
method with 0 replicas is left out.

Times are those of one core, with start-up and compilation but without the set-up.
"""

import shutil
import sys
from pathlib import Path
from statistics import fmean

import yaml
from timing import command

GENETIC = Path(__file__).parent.parent / "cards" / "nnpdf31-ga.yml"


def main(source: Path, work: Path, ranks: int, counts: list[int], generations: list[int]) -> None:
    work.mkdir(parents=True, exist_ok=True)
    card, genetic = (yaml.safe_load(path.read_bytes()) for path in (source, GENETIC))
    settings = genetic["parameters"] | dict(zip(["epochs"], generations, strict=False))
    methods = {"genetic": settings, "descent": card["parameters"]}
    print("| method | replicas | s per replica | MB | mean χ²/N | pass postfit |")
    print("|---|--:|--:|--:|--:|--:|")
    for (name, parameters), count in zip(methods.items(), counts, strict=True):
        if not count:
            continue
        path, run = work / f"{name}.yml", work / name
        path.write_text(yaml.safe_dump(card | {"parameters": parameters, "replicas": count}))
        shutil.rmtree(run / "replicas", ignore_errors=True)
        command("setupfit", path, "-o", run)
        fit = command("fit", run, ranks=ranks)
        chi2 = {r["id"]: r["chi2_per_point"] for r in fit.result["replicas"] if r["status"] == "ok"}
        passed = command("postfit", run).result["members"] if chi2 else []
        mean = f"{fmean(map(chi2.get, passed)):.3f}" if passed else ""
        seconds = fit.seconds * ranks / count
        print(f"| {name} | {count} | {seconds:.1f} | {fit.megabytes} | {mean} | {len(passed)} |")


if __name__ == "__main__":
    if len(sys.argv) not in (6, 7):
        sys.exit(__doc__)
    numbers = list(map(int, sys.argv[3:]))
    main(Path(sys.argv[1]), Path(sys.argv[2]), numbers[0], numbers[1:3], numbers[3:])
