"""Compare the bundled theory's predictions with those of NNPDF's theory 200, as a Markdown table.

python benchmarks/bundled_theory.py SHARED
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from nnpdf_tools.data.catalogue import package_folder, read_yaml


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
    kept = json.loads((shared / "reference/kept_points_nnpdf40_like.json").read_bytes())
    new_names = read_yaml(package_folder() / "commondata/dataset_names.yml")
    percent = {}
    for path in (shared / "reference/theory_200_dis").glob("*.csv"):
        name = new_names[path.stem]["dataset"]
        theirs = dict(np.loadtxt(path, delimiter=",", skiprows=3, usecols=(0, 1)))
        pairs = zip(kept[name], ours["datasets"][name]["prediction"], strict=True)
        percent[name] = np.array([100 * (t / theirs[n] - 1) for n, t in pairs if n in theirs])
    print("| dataset | points | median difference, % | 95th percentile, % | points beyond 1.5% |")
    print("|---|--:|--:|--:|--:|")
    print("\n".join(row(*pair) for pair in sorted(percent.items())))
    print(row("**all**", np.concatenate(list(percent.values()))))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve())
