"""Compare what we and validphys make of real cards, and of each way to write one.

    python benchmarks/real_cards.py SHARED PEER FOLDER

SHARED has the reference theory and n3fit's cards, and PEER is n3fit's installation. Every theory
here is a stand-in: the reference tables, times a random C-factor of its own. What validphys has
computed stays in FOLDER, so a second run is quick.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

import nnpdf_tools as nnpdf
from nnpdf_tools.card.theory_errors import PRESCRIPTIONS
from nnpdf_tools.data.catalogue import Catalogue, package_folder
from nnpdf_tools.errors import InputError

PDF = "NNPDF40_nnlo_as_01180"
SLAC, NMC, HERA = "SLAC_NC_NOTFIXED_P_EM-F2", "NMC_NC_NOTFIXED_EM-F2", "HERA_CC_318GEV_EM-SIGMARED"
DEUTERON = "SLAC_NC_NOTFIXED_D_EM-F2"
VARIED = [
    {"dataset": SLAC, "variant": "legacy_dw", "cfac": ["OWN"]},
    {"dataset": HERA, "cfac": ["OWN"]},
]
IN_X = {"nodes": [0, 0.05, 0.3, 0.7], "yshift": [0.1, 0.2, 0.3, 0.4]}
POWERS = {
    "point_prescriptions": ["power corrections"],
    "pdf": PDF,
    "pc_included_procs": ["DIS NC", "DIS CC"],
    "pc_parameters": {"f2p": IN_X, "f2d": IN_X | {"yshift": [0.3, 0.1, 0.2, 0]}, "dis_cc": IN_X},
    "pc_excluded_datasets": [],
}
WITH_POWERS = [
    *VARIED,
    {"dataset": DEUTERON, "variant": "legacy_dw"},
    {"dataset": NMC, "variant": "legacy_dw"},
]
RULE = {"dataset": SLAC, "rule": "Q2 > 6 and idat not in (100, 150)", "PTO": "N2LO"}
SIMILAR = [{"theoryid": 40008005, "pdf": PDF}, {"theoryid": 717, "pdf": PDF}]
FORMS: dict[str, dict[str, Any]] = {
    "q2min_at_the_top": {"q2min": 10},
    "q2min_overridden": {"q2min": 10, "datacuts": {"q2min": 6}, "theory": {"w2min": 14}},
    "filter_defaults": {"filter_defaults": {"q2min": 5, "w2min": 13, "maxTau": 0.08}},
    "filter_rules": {"filter_rules": [RULE, {"process_type": "DIS_ALL", "rule": "x < 0.6"}]},
    "rules_in_datacuts": {"datacuts": {"added_filter_rules": [RULE]}},
    "dropped_rules": {"filter_rules": [RULE], "drop_internal_rules": [SLAC], "datacuts": {
        "added_filter_rules": [{"process_type": "DIS_ALL", "rule": "Q2 > 5"}]}},
    "switched_off": {"load": False, "closuretest": {"fakedata": False}, "fiatlux": None},
    "t0theoryid": {"theory": {"t0theoryid": 708}},
    "labelled": {"theory": {"theoryid": {"id": 708, "label": "A"}}},
    "no_weights": {
        "use_weights_in_covmat": False, "dataset_inputs": [VARIED[0] | {"weight": 3}, VARIED[1]]},
    "similar": {"datacuts": {"use_cuts": "fromsimilarpredictions",
        "cuts_intersection_spec": SIMILAR, "cut_similarity_threshold": 0.5,
        "do_not_require_similarity_for": [HERA]}},
    "fromfit": {"datacuts": {"use_cuts": "fromfit", "fit": "filter_rules"}},
    "powers": {"dataset_inputs": WITH_POWERS, "theorycovmatconfig": POWERS},
    "powers_excluded": {"dataset_inputs": WITH_POWERS, "theorycovmatconfig": POWERS | {
        "pc_excluded_datasets": [DEUTERON], "pc_included_procs": ["DIS NC"]}},
    "several": {"theory": {"t0theoryid": 40002006}, "theorycovmatconfig": {"pdf": PDF,
        "point_prescriptions": ["7 point", "dis ihou", "alphas 0119 0121 0117"]}},
} | {
    name.replace(" ", "_"): {
        "theory": {"theoryid": 1000 if name == "fhmruvv ihou" else 40007005},
        "theorycovmatconfig": {"point_prescriptions": [name], "pdf": PDF},
    }
    for name in PRESCRIPTIONS[:-1]
}  # fmt: skip


def stand_ins(shared: Path, peer: Path, folder: Path) -> dict[str, str]:
    """Make the theories, and return the environment in which validphys finds them."""
    reference, catalogue = shared / "NNPDF/theories/theory_40008005", Catalogue.of_package()
    for card in package_folder().glob("theory_cards/*.yaml"):
        theory, random = (
            folder / "theories" / f"theory_{card.stem}",
            np.random.default_rng(int(card.stem)),
        )
        if not theory.exists():
            (theory / "cfactor").mkdir(parents=True)
            (theory / "fastkernel").symlink_to(reference / "fastkernel")
            for dataset in map(catalogue.find, (SLAC, HERA)):
                lines = "".join(f"{k} 0\n" for k in random.normal(1, 0.02, dataset.size))
                (theory / f"cfactor/CF_OWN_{dataset.recipe.tables[0]}.dat").write_text(
                    f"*\n*\n{lines}"
                )
    profile = yaml.safe_load((peer / "nnprofile.yaml").read_text())
    profile |= {"nnpdf_share": str(folder), "results_path": str(folder / "theirs")}
    (folder / "nnprofile.yaml").write_text(yaml.safe_dump(profile))
    os.environ.pop("NNPDF_THEORY_PATH", None)
    os.environ["NNPDF_PROFILE_PATH"] = str(folder / "nnprofile.yaml")
    os.environ["LHAPDF_DATA_PATH"] = str(shared / "LHAPDF")
    return os.environ | {"LD_LIBRARY_PATH": str(peer / "env/lib"), "KERAS_BACKEND": "tensorflow"}


def write_forms(shared: Path, folder: Path) -> list[Path]:
    base = yaml.safe_load((shared / "cards/dis.yml").read_bytes())
    base |= {"dataset_inputs": VARIED, "datacuts": {"t0pdfset": PDF}, "diagonal_basis": False}
    base.pop("added_filter_rules", None)
    for name, changes in FORMS.items():
        merged = {k: base[k] | v for k, v in changes.items() if isinstance(base.get(k), dict)}
        (folder / f"{name}.yml").write_text(yaml.safe_dump(base | changes | merged))
    return [folder / f"{name}.yml" for name in FORMS]


def compare_cuts(card: Path, folder: Path) -> bool:
    theirs = folder / "theirs" / f"{card.stem}.json"
    try:
        ours = nnpdf.filter_data(card, folder / "ours" / card.stem)
    except InputError as error:
        print(f"{card.name}: refused here. {error}")
        return not theirs.exists()
    kept = {name: own["kept"] for name, own in (ours["datasets"] | ours["constraints"]).items()}
    is_same = theirs.exists() and kept == json.loads(theirs.read_text())
    print(f"{card.name}: {ours['ndata']} points, {'the same' if is_same else 'NOT the same'}")
    return is_same


def compare_setups(card: Path, folder: Path) -> bool:
    """Compare the points and the covariance of the loss, in units of the errors."""
    # Without use_thcovmat_in_fitting in the card, validphys saves the theory's part apart.
    tables = folder / "theirs" / card.stem / "tables"
    paths = [*tables.glob("*fitting_covmat_table.csv"), *tables.glob("*theory_covmat_custom.csv")]
    parts = [pd.read_csv(p, sep="\t", index_col=[0, 1, 2], header=[0, 1, 2]) for p in paths]
    nnpdf.setupfit(card, folder / "ours" / card.stem)
    run = nnpdf.open_run(folder / "ours" / card.stem)
    labels = list(zip(run.data["dataset"], run.data["index"], strict=True))
    ours = run.covariance("t0")
    difference = ours.copy()
    for part in parts:
        theirs = [(name, int(index)) for _, name, index in part.index]
        if sorted(theirs) != labels:
            print(f"{card.stem}: {len(labels)} points, but validphys has {len(theirs)}")
            return False
        order = [theirs.index(label) for label in labels]
        difference -= part.to_numpy()[np.ix_(order, order)]
    worst = np.abs(difference / np.sqrt(np.outer(np.diag(ours), np.diag(ours)))).max()
    print(f"{card.stem}: the same {len(labels)} points; the covariances differ by {worst:.1e}")
    return bool(worst < 1e-5)


def main(shared: Path, peer: Path, folder: Path) -> None:
    (folder / "theirs").mkdir(parents=True, exist_ok=True)
    environment = stand_ins(shared, peer, folder)
    tests = sorted({p.resolve() for p in peer.glob("env/lib/*/site-packages/n3fit/tests/*/*.yml")})
    real = [*sorted(shared.glob("cards/**/*.yml")), *tests, *shared.glob("older/NNPDF40*.yml")]
    real = [card for card in real if "qed" not in card.stem and "pol" not in card.stem]
    forms = write_forms(shared, folder)
    for task, cards, result in (("cuts", real, "{}.json"), ("setupfit", forms, "{}/md5")):
        if left := [c for c in cards if not (folder / "theirs" / result.format(c.stem)).exists()]:
            script = Path(__file__).with_name("run_validphys.py")
            with (folder / f"{task}.log").open("w") as log:
                command = [peer / "env/bin/python", script, task, folder / "theirs", *left]
                subprocess.run(command, env=environment, stdout=log, stderr=log, check=True)
    agree = [compare_cuts(card, folder) for card in real]
    agree += [compare_setups(card, folder) for card in forms]
    print(f"{sum(agree)} of {len(agree)} cards agree.")
    sys.exit(int(not all(agree)))


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
