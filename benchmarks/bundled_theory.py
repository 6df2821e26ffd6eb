"""Compare the bundled theory's predictions with the reference theory's, as a Markdown table.

python benchmarks/bundled_theory.py SHARED
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np


def row(name: str, percent: np.ndarray) -> str:
    median, most = np.quantile(np.abs(percent), [0.5, 0.95])
    return f"| {name} | {len(percent)} | {median:.2f} | {most:.2f} | {(abs(percent) > 1.5).sum()} |"


def main(shared: Path) -> None:
    os.environ["LHAPDF_DATA_PATH"] = str(shared / "LHAPDF")
    with TemporaryDirectory() as scratch:
        card = Path(scratch, "card.yml")
        card.write_text((shared / "cards/dis.yml").read_text().replace("40008005", "nnlo-dis"))
        command = ["chi2", card, "--pdf", "NNPDF40_nnlo_as_01180", "--json"]
        program = Path(sys.executable).with_name("nnpdf")
        ours = json.loads(subprocess.check_output([program, *command]))
    theirs = json.loads((shared / "reference/global_nnpdf40.json").read_bytes())["datasets"]
    percent = {
        name: 100 * (np.divide(dataset["prediction"], theirs[name]["prediction"]) - 1)
        for name, dataset in ours["datasets"].items()
    }
    print("| dataset | points | median difference, % | 95th percentile, % | points beyond 1.5% |")
    print("|---|--:|--:|--:|--:|")
    print("\n".join(row(*pair) for pair in percent.items()))
    print(row("**all**", np.concatenate(list(percent.values()))))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve())
