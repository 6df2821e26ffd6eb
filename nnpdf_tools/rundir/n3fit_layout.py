"""Write a fit as validphys and evolven3fit read it."""

import json
from functools import partial
from hashlib import md5
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from nnpdf_tools import __version__
from nnpdf_tools.analysis.vetoes import arc_lengths, integrability
from nnpdf_tools.card.schema import Card
from nnpdf_tools.pdf.fit_basis import Basis
from nnpdf_tools.pdf.grids import X_GRID
from nnpdf_tools.rundir.n3fit_replicas import LABELS
from nnpdf_tools.rundir.provenance import write_provenance
from nnpdf_tools.rundir.records import Replica, read_replica
from nnpdf_tools.rundir.run import Run
from nnpdf_tools.storage.atomic import atomic_write
from nnpdf_tools.storage.ownership import FolderRules


def write_n3fit_fit(run: Run) -> int:
    """Write RUN/n3fit/<name>, and return how many replicas are chosen in it."""
    members, folder = run.members, run.files.n3fit
    q0, ids = run.theory.Q0, run.files.replica_ids()
    with atomic_write(folder, FolderRules(is_outdated=partial(_is_outdated, folder.name))) as draft:
        (draft / "postfit").mkdir(parents=True)
        card = yaml.safe_dump(_runcard(run.card), sort_keys=False, allow_unicode=True).encode()
        (draft / "filter.yml").write_bytes(card)
        (draft / "md5").write_text(md5(card, usedforsecurity=False).hexdigest())
        for replica in map(read_replica, map(run.files.replica, ids)):
            stem = draft / "nnfit" / f"replica_{replica.id}" / folder.name
            _write_replica(stem, replica, run.card, q0)
        for number, member in enumerate(members, start=1):
            (draft / "postfit" / f"replica_{number}").symlink_to(f"../nnfit/replica_{member}")
        log = f"{len(members)} of {len(ids)} replicas were chosen by nnpdf-tools.\n"
        (draft / "postfit" / "postfit.log").write_text(log)  # tells validphys that postfit ran
        passed = {"Total": [replica in members for replica in ids]}
        (draft / "postfit" / "veto_count.json").write_text(json.dumps(passed))
        write_provenance(draft, run, members)
    return len(members)


def _is_outdated(fit: str, name: str, changed: set[str]) -> bool:
    """Tell whether evolven3fit or n3fit's postfit made this file from others that now change."""
    if name.startswith("nnfit/replica_") and name.endswith(f"/{fit}.dat"):
        return name.removesuffix(".dat") + ".exportgrid" in changed
    if name in ("evolven3fit.log", f"nnfit/{fit}.info"):
        return any(other.endswith(".exportgrid") for other in changed)
    if f"{name}/".startswith(f"postfit/{fit}/"):  # the LHAPDF set
        return any(
            other.endswith(".exportgrid") or "postfit/replica_" in other for other in changed
        )
    return name in changed and name.startswith("postfit/")  # n3fit's postfit chose others


def _runcard(card: Card) -> dict[str, Any]:
    content = card.model_dump(mode="json", exclude_unset=True, exclude_none=True)
    for section in (content, *content["datacuts"].get("cuts_intersection_spec", ())):
        for entry in section.get("dataset_inputs", ()):
            if len(entry.get("variant", ())) == 1:
                entry["variant"] = entry["variant"][0]
    for key in content.keys() & {"filter_rules", "added_filter_rules"}:
        content[key] = [  # n3fit's rules have one dataset each
            rule | {"dataset": name} if name else rule
            for rule in content[key]
            for name in rule.get("dataset") or [None]
        ]
    # n3fit has other defaults for these, or none.
    if card.closure:
        content["closuretest"]["fakedata"] = True
    if card.theorycovmatconfig and card.theorycovmatconfig.has_power_corrections:
        content["theorycovmatconfig"].setdefault("pc_excluded_datasets", [])
    if card.fitting.sum_rules == "NONE":
        content["fitting"]["sum_rules"] = False
    return content


def _write_replica(stem: Path, replica: Replica, card: Card, q0: float) -> None:
    if replica.xf is None:
        return
    basis = Basis.of(card.fitting)
    preprocessing = [
        {"fl": entry.fl, "smallx": alpha, "largex": beta, "trainable": entry.trainable}
        for entry, (alpha, beta) in zip(card.fitting.basis, replica.exponents.tolist(), strict=True)
    ]
    figures = {
        "preprocessing": preprocessing,
        "stop_epoch": replica.stop_epoch,
        "best_epoch": replica.best_epoch,
        "erf_tr": replica.chi2_training,
        "erf_vl": replica.chi2_validation,
        "chi2": replica.chi2_per_point,
        "pos_state": "POS_PASS",
        "arc_lengths": arc_lengths(replica.xf, basis).tolist(),
        "integrability": integrability(replica.xf, basis).tolist(),
        "version": {"nnpdf-tools": __version__},
    }
    # By hand, since PyYAML takes a quarter of a second over one grid.
    rows = "".join(f"- {_numbers(row)}\n" for row in replica.xf)
    grid = f"labels: [{', '.join(LABELS)}]\nreplica: {replica.id}\nq20: {q0**2:.15e}\n"
    stem.parent.mkdir(parents=True)
    Path(f"{stem}.json").write_text(json.dumps(figures, indent=2))
    Path(f"{stem}.exportgrid").write_text(f"{grid}xgrid: {_numbers(X_GRID)}\npdfgrid:\n{rows}")


def _numbers(values: np.ndarray) -> str:
    return f"[{', '.join(f'{value:.15e}' for value in values)}]"
