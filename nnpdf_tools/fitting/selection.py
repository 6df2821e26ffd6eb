"""Apply the vetoes to the replicas of a run, and record those that are chosen."""

from collections.abc import Callable, Iterable
from dataclasses import asdict
from typing import Any

import numpy as np

from nnpdf_tools.analysis.set_checks import broken_sum_rule
from nnpdf_tools.analysis.vetoes import VetoMetrics, arc_lengths, integrability, veto
from nnpdf_tools.card.schema import Card
from nnpdf_tools.card.thresholds import Thresholds
from nnpdf_tools.console import notice
from nnpdf_tools.data.chi2 import spread_of_loss
from nnpdf_tools.errors import InputError, StageError
from nnpdf_tools.pdf.fit_basis import Basis
from nnpdf_tools.pdf.reading import info_path
from nnpdf_tools.rundir import stored
from nnpdf_tools.rundir.consistency import check_replicas
from nnpdf_tools.rundir.records import Replica, Setup, read_replicas, read_setup, run_stamp
from nnpdf_tools.rundir.run import Run
from nnpdf_tools.rundir.staleness import is_set_current


def _is_too_sharp(replica: Replica, basis: Basis, _: Thresholds) -> bool:
    return replica.xf is not None and broken_sum_rule(replica.xf, basis) is not None


# The vetoes that look at one fitted replica alone, by the reason that postfit gives for each.
_OWN_VETOES: dict[str, Callable[[Replica, Basis, Thresholds], bool]] = {
    "too sharp for the x grid": _is_too_sharp,
}


def judge_replicas(run: Run, thresholds: Thresholds) -> tuple[list[int], dict[int, str]]:
    """Return the replicas that pass, and the reason for each of the others."""
    check_replicas(run)
    ids = run.files.replica_ids()
    if not ids:
        raise InputError(f"{run.files.path} has no replicas. Run `nnpdf fit` first.")
    rejected = rejected_replicas(
        read_replicas(run.files, ids), run.card, read_setup(run.files.setup), thresholds
    )
    return [i for i in ids if i not in rejected], rejected


def rejected_replicas(
    replicas: Iterable[Replica], card: Card, setup: Setup, thresholds: Thresholds
) -> dict[int, str]:
    """Return the reason for each replica that failed or is vetoed."""
    basis, metrics, failed = Basis.of(card.fitting), {}, {}
    for replica in replicas:
        if (xf := replica.xf) is None or (chi2 := replica.chi2_per_point) is None:
            failed[replica.id] = replica.status
        elif own := [why for why, test in _OWN_VETOES.items() if test(replica, basis, thresholds)]:
            failed[replica.id] = own[0]
        else:
            metrics[replica.id] = VetoMetrics(
                chi2, arc_lengths(xf, basis), integrability(xf, basis)
            )
    vetoed = veto(metrics, basis, spread_of_loss(card, setup.data), thresholds)
    return dict(sorted((failed | vetoed).items()))


def select_replicas(run: Run, keep: int | None, thresholds: Thresholds) -> dict[str, Any]:
    """Choose the first `keep` replicas that pass, or all that do, and write postfit.h5."""
    passed, rejected = judge_replicas(run, thresholds)
    fitted = sorted([*passed, *rejected])
    if len(passed) < (keep or 1):
        reasons = ", ".join(sorted(set(rejected.values()))) or "none was rejected"
        raise StageError(
            f"Only {len(passed)} of the {len(fitted)} replicas in {run.files.path} pass, "
            f"fewer than {keep or 1} ({reasons}). "
            f"Fit more, with `nnpdf fit --replicas {fitted[-1] + 1}-N`."
        )
    members = passed[:keep]
    mean = np.mean(
        [
            stored.read(run.files.replica(i), "replica", ["prediction"])["prediction"]
            for i in members
        ],
        0,
    )
    reasons_by_id = [{"id": replica, "reason": reason} for replica, reason in rejected.items()]
    stored.write(
        run.files.postfit,
        "postfit",
        run_stamp(run)
        | {
            "fitted": np.array(fitted),
            "members": np.array(members),
            "rejected": reasons_by_id,
            "thresholds": asdict(thresholds),
            "replicas_digest": run.files.digest(fitted),
        },
    )
    chi2 = read_setup(run.files.setup).chi2_per_point(run.card, mean)
    if info_path(run.files.lhapdf).exists() and not is_set_current(run.files, run.files.lhapdf):
        notice(f"Note: {run.files.lhapdf} is out of date until `nnpdf evolve` and `nnpdf export`.")
    return {
        "fitted": len(fitted),
        "passed": len(passed),
        "members": members,
        "rejected": reasons_by_id,
        "chi2_per_point_of_mean": chi2["t0"],
        "chi2_of_mean": chi2,
    }
