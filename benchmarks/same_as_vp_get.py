"""Have `vp-get` and `nnpdf get` fetch from one local server, and compare what they install.

    python benchmarks/same_as_vp_get.py PEER

PEER is where shared/peer/install put n3fit. The server is that of the tests, so this shows that it
is laid out as validphys expects. Then n3fit and we choose trials from the scan that was fetched.
Only 127.0.0.1 is contacted. Any difference gives the exit status 1.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

import yaml

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from local_server import Server, as_fit, serving
from support import run_of
from toy_sets import write_set

from nnpdf_tools import get
from nnpdf_tools.setup.methodologies import select_methodologies
from nnpdf_tools.storage.n3fit_profile import setting

WANTED = [
    ("theory", "700"), ("theory", "708"), ("eko", "708"), ("pdf", "CT10"), ("pdf", "Private"),
    ("pdf", "t0-fit"), ("fit", "old-fit"), ("hyperscan", "scan"),
]  # fmt: skip
OVERRIDES = [
    {},
    {"epochs": 500, "optimizer": "Adam", "initial": 3.0, "multiplier": 1.05},
    {"nodes_per_layer": [7, 6, 5, 8], "learning_rate": 0.5, "clipnorm": 0.25, "dropout": 0.1},
    {"activation_per_layer": "sigmoid", "stopping_patience": 0.9},
]
CHOOSE = """
import json, sys
from n3fit.scripts.n3fit_exec import N3FitConfig
print(json.dumps([N3FitConfig.produce_trials(None, specs) for specs in json.loads(sys.argv[1])]))
"""


def trial(random: Random) -> dict[str, Any]:
    values = {
        "nodes_per_layer": [random.randint(5, 40) for _ in range(random.randint(1, 3))] + [8],
        "activation_per_layer": random.choice(["tanh", "relu"]),
        "optimizer": {"optimizer_name": "Nadam", "learning_rate": random.random(), "clipnorm": 0.1},
        "positivity": {"initial": 100 * random.random(), "multiplier": 1.09},
        "epochs": random.randint(100, 9000), "stopping_patience": random.random(), "dropout": 0.0,
        "initializer": "glorot_uniform", "layer_type": "dense", "threshold_chi2": 99,
    }  # fmt: skip
    keys = ("hyper_losses_chi2", "hyper_losses_phi2", "hyper_losses_logp", "trvl_losses_chi2exp")
    result = {"loss": random.random(), "validation_loss": 1, "kfold_meta": dict.fromkeys(keys, 1)}
    return {
        "state": random.choice([2, 2, 2, 1]),
        "result": result | {"status": random.choice(["ok", "ok", "fail"])},
        "misc": {"space_vals": values},
    }


def publish(server: Server, made: Path) -> None:
    (made / "tables/fastkernel").mkdir(parents=True)
    for place in ("theories", "tables_box", "tables"):  # each has other bytes under one name
        (made / "tables/fastkernel/table").write_text(place)
        server.publish(f"nnpdf/{place}/theory_700.tgz", made / "tables", "theory_700")
    server.publish("nnpdf/theories/theory_708.tar.gz", made / "tables", "theory_40008005")
    for name in ("theory", "operator", "metadata"):
        (made / f"tables/{name}.yaml").touch()
    server.publish("nnpdf/ekos_box/eko_708.tar", made / "tables", ".")
    server.publish("lhapdfsets/current/CT10.tar.gz", pdf := write_set(made / "CT10"))
    server.publish("pdfs/CT10.tar.gz", write_set(made / "other/CT10", factors=(2,)))
    server.publish("pdfs/Private.tar.gz", write_set(made / "Private"))
    server.publish("pdfs/t0-fit.tar.gz", write_set(made / "other/t0-fit", factors=(2,)))
    server.publish("fits/t0-fit.tar.gz", as_fit(pdf, made / "t0-fit"))
    server.publish("fits/old-fit.tar.gz", as_fit(pdf, made / "old-fit"), "results/old-fit")
    for replica in (1, 2):
        (folder := made / f"scan/nnfit/replica_{replica}").mkdir(parents=True)
        random = Random(replica)
        (folder / "tries.json").write_text(json.dumps([trial(random) for _ in range(60)]))
    server.publish("hyperscans/scan.tar.gz", made / "scan")


def in_peer(peer: Path, *command: str) -> str:
    """Run a command of n3fit with our profile. The :: keeps its own sets' folder unchanged."""
    script = """
        profile=$NNPDF_PROFILE_PATH && source "$0/env.sh" && unset PYTHONPATH
        NNPDF_PROFILE_PATH=$profile LHAPDF_DATA_PATH=$PWD/LHAPDF:: "$@"
    """
    return subprocess.check_output(["bash", "-c", script, peer, *command], text=True)


def content(path: Path) -> dict[str, bytes]:
    files = filter(Path.is_file, [path, *path.rglob("[!.]*")])
    return {str(file.relative_to(path)): file.read_bytes() for file in files}


def same_downloads(peer: Path, server: Server) -> dict[str, bool]:
    def profile(share: str) -> None:
        keys = server.profile | {"nnpdf_share": os.fspath(Path(share).absolute())}
        Path(os.environ["NNPDF_PROFILE_PATH"]).write_text(json.dumps(keys))

    profile("nothing")
    ours = [Path(get(kind, name)["path"]) for kind, name in WANTED]
    profile("theirs")
    shutil.copytree(peer / "env/share/LHAPDF", "LHAPDF")
    for kind, name in WANTED:
        in_peer(peer, "vp-get", kind.replace("theory", "theoryID"), name)
    os.environ.update(XDG_DATA_HOME=f"{Path.cwd()}/empty", LHAPDF_DATA_PATH="LHAPDF::")
    theirs = [get(kind, name) for kind, name in WANTED]  # which finds what vp-get has installed
    return {
        f"{kind} {name}": not found["installed"]
        and content(own) == content(Path(found["path"])) != {}
        for (kind, name), own, found in zip(WANTED, ours, theirs, strict=True)
    }


def same_trials(peer: Path) -> dict[str, bool]:
    base = {"hyperscan": "scan", "thermalization": 20, "number_of_trials": 10}
    cases, same = [base | {"override": override} for override in OVERRIDES], {}
    chosen = json.loads(in_peer(peer, "python", "-c", CHOOSE, json.dumps(cases)).splitlines()[-1])
    for specs, theirs in zip(cases, chosen, strict=True):
        run = run_of(Path("run"), {"trial_specs": specs, "parameters": {"threshold_chi2": 3.5}})
        ours = [
            p.model_dump(mode="json") | p.optimizer.model_dump() | {
                "optimizer": p.optimizer.optimizer_name,
                "initial": p.positivity.initial,
                "activation_per_layer": p.activation_per_layer[0],
            }
            for p in select_methodologies(run)
        ]  # fmt: skip
        same[f"trials with {specs['override']}"] = all(
            [parameters[key] for parameters in ours] == theirs[key]
            for key in ours[0].keys() & theirs.keys()
        )
    return same


def same_defaults(peer: Path) -> dict[str, bool]:
    (path,) = peer.glob("env/lib/python3.??/site-packages/validphys/nnprofile_default.yaml")
    theirs = yaml.safe_load(path.read_text().replace("http://lhapdf", "https://lhapdf"))
    keys = [key for key in theirs if key.endswith(("_path", "_urls", "_index"))]
    keys = [key for key in keys if not key.startswith("photon")] + ["reports_root_url"]
    return {f"{len(keys)} defaults of the profile": all(setting(k) == theirs[k] for k in keys)}


def main(peer: Path) -> None:
    with TemporaryDirectory() as folder, serving(Path(folder, "served")) as server:
        os.chdir(folder)
        Path("profile.yml").touch()
        os.environ.update(
            NNPDF_PROFILE_PATH=f"{folder}/profile.yml", XDG_DATA_HOME=f"{folder}/ours",
            NNPDF_THEORY_PATH="", LHAPDF_DATA_PATH="::", no_proxy="127.0.0.1",
        )  # fmt: skip
        publish(server, Path("made"))
        same = same_defaults(peer) | same_downloads(peer, server) | same_trials(peer)
    for what, is_same in same.items():
        print(f"{'same' if is_same else 'DIFFERS':8}{what}")
    sys.exit(int(not all(same.values())))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve())
