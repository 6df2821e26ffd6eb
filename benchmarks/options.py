"""Time the training step with each option of the methodology, as a Markdown table.

    python benchmarks/options.py WORK

It fits the bundled DIS card on one core, and takes about ten minutes on an idle machine.
"""

import sys
from pathlib import Path
from typing import Any

import yaml
from timing import command, fresh_card, step, write_dense_covariance

from nnpdf_tools.card.parameters import LEARNING_RATES

CARD = Path(__file__).parent.parent / "cards" / "dis.yml"


def options(card: dict[str, Any], matrix: Path) -> dict[str, dict[str, Any]]:
    def parameters(**changes: Any) -> dict[str, Any]:
        return {"parameters": card["parameters"] | changes}

    def fitting(name: str, basis: list[dict[str, Any]]) -> dict[str, Any]:
        return {"fitting": {"fitbasis": name, "basis": basis}}

    basis, optimizer = card["fitting"]["basis"], card["parameters"]["optimizer"]
    partons = ("u", "ubar", "d", "dbar", "s", "sbar", "c", "g")
    fractions = [entry | {"frac": 0.75} for entry in card["dataset_inputs"]]
    return {
        "the default": {},
        "split by points": {"diagonal_basis": False, "dataset_inputs": fractions},
        "trainable exponents": fitting("EVOL", [entry | {"trainable": True} for entry in basis]),
        "`FLAVOUR` basis": fitting("FLAVOUR", [basis[2] | {"fl": name} for name in partons]),
        "`CCBAR_ASYMM` basis": fitting("CCBAR_ASYMM", [*basis, basis[2] | {"fl": "v15"}])
        | parameters(nodes_per_layer=[25, 20, 9]),
        "feature scaling": fitting("EVOL", [entry | {"largex": None} for entry in basis])
        | parameters(feature_scaling_points=40),
        "regulariser": parameters(regularizer="l1_l2", regularizer_args={"l1": 0.1, "l2": 0.1}),
        "dropout": parameters(dropout=0.1),
        "`sigmoid`": parameters(activation_per_layer=["sigmoid", "sigmoid", "linear"]),
        "`dense_per_flavour`": parameters(layer_type="dense_per_flavour"),
        "dense theory covariance": {"theorycovmatconfig": {"user_covmat_path": str(matrix)}},
        "double precision": {"double_precision": True},
    } | {
        name: parameters(optimizer=optimizer | {"optimizer_name": name})
        for name in LEARNING_RATES
        if name != optimizer["optimizer_name"]
    }


def main(work: Path) -> None:
    work.mkdir(parents=True, exist_ok=True)
    card, matrix = yaml.safe_load(CARD.read_bytes()), work / "matrix.csv"
    command("run", CARD.with_name("quick.yml"), "-o", work / "t0")
    card["datacuts"]["t0pdfset"] = str(work / "t0")
    print("| option | µs per replica per step | over the default |\n|---|--:|--:|")
    default = 0.0
    for name, changes in options(card, matrix).items():
        seconds = step(fresh_card(work / "option.yml", card | changes, epochs=6000))[1]
        if not default:
            default = seconds
            write_dense_covariance(work / "option", matrix)
        print(f"| {name} | {seconds * 1e6:.0f} | {seconds / default:.1f} |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve())
