"""Check that a change to the code changes no result, bit for bit.

    python benchmarks/same_results.py OTHER_CLONE SHARED WORK

Both this clone and the other one run each case. Every array of the other's HDF5 files, every
member of its set, every table of its report and every field of its JSON must be here too.
"""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import yaml
from timing import fresh_card, use_reference_data

ROOT = Path(__file__).resolve().parent.parent
ABOUT_THE_WRITER = ("provenance", "replicas_digest")
PARTONS = ("u", "ubar", "d", "dbar", "s", "sbar", "g", "c", "cbar")


def cases(shared: Path) -> dict[str, tuple[dict[str, Any], list[str]]]:
    """Return each case's card, and its commands."""
    quick = yaml.safe_load((ROOT / "cards/quick.yml").read_bytes()) | {"replicas": 4}
    whole = yaml.safe_load((shared / "cards/global.yml").read_bytes()) | {"replicas": 4}
    flavours = {
        "fitbasis": "CCBAR_ASYMM_FLAVOUR",
        "sum_rules": "ALLBUTCSR",
        "basis": [{"fl": name, "smallx": [0.5, 0.9], "largex": [2, 4]} for name in PARTONS],
    }
    named = quick | {"datacuts": whole["datacuts"], "theory": whole["theory"]}
    nine = named["parameters"] | {"nodes_per_layer": [10, 9, 9], "dropout": 0.1}
    names = [entry["dataset"] for entry in quick["dataset_inputs"]]
    scan = {
        "hyperscan_config": {"architecture": {"n_layers": 1, "min_units": 5, "max_units": 9}},
        "kfold": {"partitions": [{"datasets": names[:1]}], "penalties": ["integrability"]},
    }
    law = {"closuretest": {"fakepdf": whole["datacuts"]["t0pdfset"], "fakenoise": True}}
    return {
        "quick": (quick, ["run", "status", "iterate", "chi2 --pdf quick", "export --format n3fit"]),
        "global": (whole, ["filter", "setupfit", "fit"]),
        "flavours": (named | {"fitting": flavours, "parameters": nine}, ["fit"]),
        "momentum": (named | {"fitting": named["fitting"] | {"sum_rules": "MSR"}}, ["fit"]),
        "scan": (named | scan, ["hyperscan --trials 2"]),
        "closure": (named | law, ["closure --fits 2"]),
        "future": (named | {"futuretest": {"future": names[:1]}}, ["futuretest", "report"]),
    }


def results(clone: Path, work: Path, name: str, card: dict[str, Any], commands: list[str]) -> Any:
    """Run a case with one clone's code, and return all that it printed and wrote."""
    package = work / "code" / "nnpdf_tools"
    shutil.rmtree(package, ignore_errors=True)
    shutil.copytree(clone / "nnpdf_tools", package, symlinks=True)
    for folder in ("cards", "share"):
        (package / folder).unlink(missing_ok=True)
        (package / folder).symlink_to(clone / folder)
    path, found = fresh_card(work / f"{name}.yml", card, 600 * (name == "global")), {}
    for command in commands:
        words = [Path(sys.executable).with_name("nnpdf"), *command.split(), path.name, "--json"]
        variables = os.environ | {"PYTHONPATH": str(package.parent), "XLA_FLAGS": ""}
        done = subprocess.run(words, cwd=work, env=variables, capture_output=True, check=True)
        found |= dict(leaves(command, json.loads(done.stdout)))
    for file in path.with_suffix("").rglob("*"):
        if file.suffix == ".h5":
            with h5py.File(file) as content:
                found |= dict(leaves(str(file.relative_to(work)), content))
        elif file.suffix in (".dat", ".csv", ".exportgrid") and file.name != "hosts.csv":
            found[str(file.relative_to(work))] = file.read_bytes()
    return found


def leaves(name: str, node: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(node, dict | h5py.Group | list):
        for key, inner in enumerate(node) if isinstance(node, list) else node.items():
            if key not in ABOUT_THE_WRITER:
                yield from leaves(f"{name}/{key}", inner)
    elif isinstance(node, h5py.Dataset):
        values = np.asarray(node[()])
        yield name, values.tolist() if values.dtype == object else (values.shape, values.tobytes())
    else:
        yield name, node


def main(other: Path, shared: Path, work: Path) -> int:
    use_reference_data(shared)
    failures = 0
    for name, case in cases(shared).items():
        theirs, ours = (results(clone, work, name, *case) for clone in (other, ROOT))
        different = [key for key, value in theirs.items() if key not in ours or ours[key] != value]
        print(f"{name}: {len(different)} of {len(theirs)} differ", *different[:20], flush=True)
        failures += len(different)
    return int(failures > 0)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    sys.exit(main(*(Path(word).resolve() for word in sys.argv[1:])))
