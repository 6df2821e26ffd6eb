"""Compare default with exact steps on cards to which the approximations were not tuned.

    python benchmarks/harder_cards.py SHARED WORK [CASE...]

Each case is fitted both ways with the same seeds. A run that is interrupted goes on.
"""

import sys
from pathlib import Path
from typing import Any

import yaml
from timing import command, use_reference_data, write_dense_covariance
from two_ensembles import compare

REPLICAS = 32
HADRONIC = ("DYE866_Z0_800GEV_DW", "CDF", "D0", "ATLAS_WPWM_7", "ATLAS_TTBAR", "CMS_WPWM_7")


def cards(shared: Path, matrix: Path) -> dict[str, dict[str, Any]]:
    dis, whole = (
        yaml.safe_load((shared / f"cards/{n}.yml").read_bytes()) for n in ("dis", "global")
    )
    dis |= {"replicas": REPLICAS, "diagonal_basis": True}

    def of(*names: str) -> dict[str, Any]:
        return dis | {
            "dataset_inputs": [e for e in whole["dataset_inputs"] if e["dataset"].startswith(names)]
        }

    fast = {
        "optimizer": dis["parameters"]["optimizer"]
        | {"optimizer_name": "Adam", "learning_rate": 0.02}
    }
    return {
        "hadronic": of(*HADRONIC),
        "covariance": of("NMC", "SLAC", "BCDMS", "HERA")
        | {"theorycovmatconfig": {"user_covmat_path": str(matrix)}},
        "learning_rate": dis | {"parameters": dis["parameters"] | fast},
        "closure": of("NMC", "BCDMS", "HERA", "NUTEV", "CDF", "D0", "ATLAS_TTBAR")
        | {"closuretest": {"fakepdf": dis["datacuts"]["t0pdfset"], "fakenoise": True}},
    }


def main(shared: Path, work: Path, cases: list[str]) -> None:
    def fit(name: str, card: dict[str, Any], stage: str = "fit") -> Path:
        (path := work / f"{name}.yml").write_text(yaml.safe_dump(card))
        print(f"{name}: {command(stage, path, '-o', work / name).seconds:.0f} s", flush=True)
        return work / name

    use_reference_data(shared)
    work.mkdir(parents=True, exist_ok=True)
    known = cards(shared, matrix := work / "matrix.csv")
    for case in cases or known:
        card = known[case]
        if "theorycovmatconfig" in card and not matrix.exists():
            plain = {key: value for key, value in card.items() if key != "theorycovmatconfig"}
            write_dense_covariance(fit("plain", plain, "setupfit"), matrix)
        compare(fit(case, card), fit(f"{case}_exact", card | {"exact_hadronic": True}))


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve(), sys.argv[3:])
