"""Time every command as a whole process on two ranks, as Markdown tables of seconds.

    python benchmarks/commands.py SHARED WORK [CASE...]

SHARED holds the reference theory and cards. A CASE is such as dis:100, or `others`; all of them
take about twenty minutes. Each replica takes 500 steps, so that what a command spends outside
training shows. The step has benchmarks of its own.
"""

import os
import shutil
import sys
from pathlib import Path
from typing import Any

import yaml
from timing import command, fresh_card, use_reference_data, write_dense_covariance

EPOCHS = 499
CASES = [f"{card}:{n}" for card in ("three", "dis", "global") for n in (1, 100, 1000)]
CASES += ["wide:100", "dense:100"]
THREE = ("BCDMS_NC_NOTFIXED_P_EM-F2", "HERA_CC_318GEV_EP-SIGMARED", "CDF_Z0_1P96TEV_ZRAP")
LENIENT = [f"--{name}-threshold=1e30" for name in ("integrability", "arclength", "chi2")]
COMMANDS = [
    ["filter"], ["setupfit"], ["fit"], ["postfit", *LENIENT], ["evolve"], ["export"],
    ["export", "--format=n3fit"], ["report"], ["status"], ["iterate"],
    ["chi2", "--pdf=NNPDF40_nnlo_as_01180/1"],
]  # fmt: skip


def cards(shared: Path, matrix: Path) -> dict[str, dict[str, Any]]:
    dis, everything = (
        yaml.safe_load((shared / "cards" / f"{name}.yml").read_bytes()) | {"nnseed": 20270104}
        for name in ("dis", "global")
    )
    wide = {"nodes_per_layer": [50, 50, 50, 8], "activation_per_layer": ["tanh"] * 3 + ["linear"]}
    three = [entry for entry in everything["dataset_inputs"] if entry["dataset"] in THREE]
    return {
        "three": dis | {"dataset_inputs": three},
        "dis": dis,
        "global": everything,
        "wide": dis | {"parameters": dis["parameters"] | wide},
        "dense": everything | {"theorycovmatconfig": {"user_covmat_path": str(matrix)}},
    }


def one_fit(case: str, card: dict[str, Any], work: Path) -> None:
    replicas = int(case.partition(":")[2])
    path, cells = fresh_card(work / "case.yml", card | {"replicas": replicas}, EPOCHS), []
    for name, *options in COMMANDS:
        if name == "iterate" and replicas == 1:
            cells.append("")
            continue
        done = command(name, path, "-o", work / "case", *options, ranks=2)
        cells.append(f"{done.seconds:.1f}" + f" ({done.megabytes} MB)" * (name == "fit"))
    print(f"| {case} | {' | '.join(cells)} |", flush=True)


def others(shared: Path, dis: dict[str, Any], work: Path) -> None:
    def timed(label: str, *arguments: object) -> None:
        print(f"| {label} | {command(*arguments, ranks=2).seconds:.1f} |", flush=True)

    def study(changes: dict[str, Any]) -> list[object]:
        return [fresh_card(work / "case.yml", dis | changes, EPOCHS), "-o", work / "case"]

    names, law = [entry["dataset"] for entry in dis["dataset_inputs"]], dis["datacuts"]["t0pdfset"]
    scan = {
        "hyperscan_config": {"architecture": {"n_layers": [2], "min_units": 15, "max_units": 30}},
        "kfold": {"partitions": [{"datasets": names[n::4]} for n in range(4)], "threshold": 1e30},
        "replicas": 4,
    }
    closure = {"closuretest": {"fakepdf": law, "fakenoise": True}, "replicas": 20}
    print("\n| command, on DIS data | s |\n|---|--:|")
    timed("`run`, 100 replicas", "run", *study({}), *LENIENT)
    timed("`run` again", "run", work / "case", *LENIENT)
    timed("`hyperscan`, 2 trials of 4 x 4", "hyperscan", *study(scan), "--trials=2")
    timed("`closure`, 5 x 20", "closure", *study(closure), "--fits=5", *LENIENT)
    timed(
        "`futuretest`, 100", "futuretest", *study({"futuretest": {"future": names[::2]}}), *LENIENT
    )
    os.environ["XDG_DATA_HOME"] = str(work / "case")
    archive = shutil.make_archive(str(work / law), "gztar", shared / "LHAPDF", law)
    timed("`get pdf`, 3 members from a file", "get", "pdf", law, "--from", archive)
    timed("`theory build`, 39 points", "theory", "build", "new", THREE[1], "--theory=40008005")
    timed("`theory list`", "theory", "list")


def main(shared: Path, work: Path, cases: list[str]) -> None:
    use_reference_data(shared)
    os.environ["NNPDF_CACHE_MB"] = "0"  # or each case would gain from those before it
    work.mkdir(parents=True, exist_ok=True)
    known = cards(shared, matrix := work / "matrix.csv")
    titles = [
        " ".join(w for w in words if "threshold" not in w and "pdf" not in w) for words in COMMANDS
    ]
    print(f"| card:replicas | {' | '.join(titles)} |\n|---|{'--:|' * len(titles)}")
    for case in cases:
        if case.startswith("dense") and not matrix.exists():
            command("setupfit", fresh_card(work / "case.yml", known["global"]), "-o", work / "case")
            write_dense_covariance(work / "case", matrix)
        if case == "others":
            others(shared, known["dis"], work)
        else:
            one_fit(case, known[case.partition(":")[0]], work)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(
        Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve(), sys.argv[3:] or [*CASES, "others"]
    )
