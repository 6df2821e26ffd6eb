"""Measure how the predictions of cards/dis.yml depend on the scales, at LO, NLO and NNLO.

    python benchmarks/scale_dependence.py PDF FOLDER [RANKS]

Every order takes the same PDF at Q0. The theories are built in FOLDER, and a second run resumes.
"""

import os
import sys
from pathlib import Path

import numpy as np
import yaml
from timing import command

from nnpdf_tools.theory.prescriptions import CENTRE, prescribed_covariance

CARD = Path(__file__).parents[1] / "cards/dis.yml"
SCALES = {"-": 0.5, "0": 1, "+": 2}
VARIATIONS = ["+0", "-0", "0+", "0-", "++", "--"]


def predictions(theory: str, pdf: str, folder: Path) -> np.ndarray:
    card = yaml.safe_load(CARD.read_bytes())
    card |= {"theory": {"theoryid": theory}, "positivity": None, "integrability": None}
    # The same points at every order: those that pass the cuts of NLO and of NNLO.
    cutting = [{"theoryid": name} for name in ("order1", "order2")]
    card["datacuts"] = {"t0pdfset": pdf, "cuts_intersection_spec": cutting}
    card["datacuts"]["use_cuts"] = "fromintersection"
    del card["added_filter_rules"]
    if theory.startswith("order0"):  # at LO there is no bottom below its threshold
        card["dataset_inputs"] = card["dataset_inputs"][:-1]
    (path := folder / "card.yml").write_text(yaml.safe_dump(card))
    datasets = command("chi2", path, "-o", folder / "run", "--pdf", pdf).result["datasets"]
    return np.concatenate([dataset["prediction"] for dataset in datasets.values()])


def main(pdf: str, folder: Path, ranks: int) -> None:
    folder.mkdir(exist_ok=True)
    os.environ["NNPDF_THEORY_PATH"] = str(folder)
    for order in range(3):
        (changes := folder / f"order{order}.yml").write_text(f"{{base: 40008005, PTO: {order}}}")
        options = ["--theory", changes, "--prescription", "7 point", "-o", folder]
        command("theory", "build", f"order{order}", CARD, *options, ranks=ranks)
    central, shifts = {}, {}
    print("| order | XIF | XIR |\n|---|--:|--:|")
    for order, name in enumerate(("LO", "NLO", "NNLO")):
        central[name] = predictions(f"order{order}", pdf, folder)
        shifts[name] = {
            v: predictions(f"order{order}_xif{SCALES[v[0]]}_xir{SCALES[v[1]]}", pdf, folder)
            - central[name]
            for v in VARIATIONS
        }
        sizes = [
            np.abs([shifts[name][v] / central[name] for v in pair]).max(axis=0)
            for pair in (("+0", "-0"), ("0+", "0-"))
        ]
        cells = [f"{np.median(s):.2%} ({np.quantile(s, 0.9):.1%})" for s in sizes]
        print(f"| {name} | {' | '.join(cells)} |")
    step, varied = central["NNLO"] - central["NLO"], np.array(list(shifts["NLO"].values()))
    zero = np.zeros(len(step))
    matrix = prescribed_covariance(["7 point"], shifts["NLO"] | {CENTRE: zero}, zero)
    sigma = np.sqrt(np.diag(matrix))
    within = (varied.min(axis=0).clip(max=0) <= step) & (step <= varied.max(axis=0).clip(min=0))
    print(f"Of {len(step)} points, NNLO is within NLO's 7-point envelope at {within.mean():.0%},")
    print(f"and within one sigma of its 7-point covariance at {(abs(step) <= sigma).mean():.0%}.")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]).absolute(), int(sys.argv[3]) if sys.argv[3:] else 1)
