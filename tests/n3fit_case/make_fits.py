"""Make fits.tar.xz: two small fits by n3fit itself on our own tables, and validphys's numbers.

    python tests/n3fit_case/make_fits.py PEER

`plain` has three replicas, of which postfit rejects the second. `unusual` is a closure test with a
theory covariance, a network for each flavour and some trained exponents.
evolven3fit has no operator for these tables, so the .dat files are ours, and are left out.
"""

import json
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

HERE = Path(__file__).resolve().parent
sys.path += [str(HERE.parent), str(HERE.parent.parent / "benchmarks")]
# ruff: noqa: E402

import numpy as np
import pandas as pd
import yaml
from own_theory import PROTON, write_inputs
from same_as_n3fit import DOWNLOADS
from support import card_text
from toy_sets import SLAC

import nnpdf_tools

COMMON = {
    "parameters.optimizer.learning_rate": 1e-2,
    "parameters.stopping_patience": 1.0,
    "parameters.threshold_chi2": 1e9,
    "positivity.posdatasets": [{"dataset": "NNPDF_POS_2P24GEV_XGL", "maxlambda": 1e6}],
    "fitting.savepseudodata": False,
}
PLAIN = {"parameters.epochs": 300, "save": "weights.h5", "parallel_models": True}
UNUSUAL = {
    "dataset_inputs": [{"dataset": SLAC, "frac": 0.75, "variant": "legacy_dw"}],
    "parameters.epochs": 100,
    "parameters.layer_type": "dense_per_flavour",
    "parameters.nodes_per_layer": [3, 2, 8],
    "closuretest": {"fakedata": True, "fakepdf": PROTON, "fakenoise": True, "filterseed": 1},
    "theorycovmatconfig": {
        "user_covmat_path": "covariance.csv",
        "pdf": PROTON,
        "use_thcovmat_in_fitting": True,
        "use_thcovmat_in_sampling": True,
    },
    "save": "start.weights.h5",
    "parallel_models": False,
}
VALIDPHYS = """
import json
from validphys.api import API
from validphys.convolution import predictions
fit = dict(fit="plain", use_cuts="fromfit", theoryid={"from_": "theory"}, t0pdfset="Toy_proton")
fit |= dict.fromkeys(("pdf", "theory", "dataset_inputs"), {"from_": "fit"})
pdf = API.pdf(pdf="plain")
numbers = {
    "chi2": API.dataset_inputs_abs_chi2_data(**fit, use_t0=False).central_result,
    "chi2_t0": API.dataset_inputs_abs_chi2_data(**fit, use_t0=True).central_result,
    "phi": API.dataset_inputs_phi_data(**fit, use_t0=True)[0],
    "predictions": {d.name: predictions(d, pdf).values.tolist() for d in API.data(**fit).datasets},
}
json.dump(numbers, open("validphys.json", "w"))
"""


def main(peer):
    with TemporaryDirectory() as folder:
        write_inputs(work := Path(folder))
        profile = {"nnpdf_share": folder, "results_path": folder}
        profile |= {f"{kind}_urls": [] for kind in DOWNLOADS}
        (work / "profile.yml").write_text(yaml.safe_dump(profile))

        def n3fit(script):
            start = """
                source "$0/env.sh" && unset PYTHONPATH XLA_FLAGS
                export NNPDF_PROFILE_PATH=$PWD/profile.yml
                export LHAPDF_DATA_PATH=$PWD/LHAPDF:$PWD/plain/postfit:$LHAPDF_DATA_PATH
            """
            subprocess.run(["bash", "-ec", start + script, peer, VALIDPHYS], cwd=work, check=True)

        write_cards(work)
        n3fit("vp-setupfit --no-eko-download plain.yml; n3fit plain.yml 1 -r 3")
        write_covariance(work)
        n3fit("vp-setupfit --no-eko-download unusual.yml; n3fit unusual.yml 1")
        evolve_and_spoil(work / "plain")
        n3fit('postfit 2 plain; python -c "$1"')
        with tarfile.open(HERE / "fits.tar.xz", "w:xz") as archive:
            for name in ("plain", "unusual", "validphys.json"):
                archive.add(work / name, name, filter=if_needed)


def write_cards(work):
    (work / "plain.yml").write_text(card_text(COMMON | PLAIN, HERE / "card.yml"))
    card = yaml.safe_load(card_text(COMMON | UNUSUAL, HERE / "card.yml"))
    for number, flavour in enumerate(card["fitting"]["basis"]):
        flavour["trainable"] = number % 3 == 1
    (work / "unusual.yml").write_text(yaml.safe_dump(card))


def write_covariance(work):
    kept = np.loadtxt(work / f"plain/filter/{SLAC}/FKMASK_{SLAC}.dat", int)
    labels = pd.MultiIndex.from_product(
        [["DIS NC"], [SLAC], kept], names=["group", "dataset", "id"]
    )
    shifts = np.random.default_rng(0).integers(-3, 4, (len(kept), 2)) / 128
    pd.DataFrame(shifts @ shifts.T, labels, labels).to_csv(work / "covariance.csv", sep="\t")


def evolve_and_spoil(fit):
    """Write the files that evolven3fit would, and mark replica 2 as one that did not converge."""
    nnpdf_tools.PdfSet.read(fit).write(evolved := fit.parent / "evolved")
    shutil.copy(evolved / "evolved.info", info := fit / "nnfit/plain.info")
    info.write_text(info.read_text().replace("NumMembers: 4", "NumMembers: REPLACE_NREP"))
    for replica in (1, 2, 3):
        shutil.copy(
            evolved / f"evolved_{replica:04d}.dat", fit / f"nnfit/replica_{replica}/plain.dat"
        )
    figures = fit / "nnfit/replica_2/plain.json"
    figures.write_text(json.dumps(json.loads(figures.read_text()) | {"pos_state": "POS_VETO"}))


def if_needed(entry):
    """Leave out what is large or names this machine, and data that nnpdf-data has."""
    name = Path(entry.name).name
    is_large = name in ("plain.dat", "plain_0000.dat") or "covmat_table" in name
    is_data = entry.name.startswith("plain") and name.startswith("filtered_")
    entry.uid = entry.gid = 0
    entry.uname = entry.gname = ""
    return None if is_large or is_data or name in ("input", "postfit.log") else entry


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve())
