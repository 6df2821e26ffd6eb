"""Apply the vetoes to the replicas of a run, and record those that are chosen."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from itertools import batched
from typing import Any

import numpy as np

from nnpdf_tools.analysis.set_checks import breaks_a_sum_rule
from nnpdf_tools.analysis.vetoes import VetoMetrics, arc_lengths, integrability, veto
from nnpdf_tools.arrays import Array, Bool, Float
from nnpdf_tools.card.schema import Card
from nnpdf_tools.card.thresholds import Thresholds
from nnpdf_tools.console import notice
from nnpdf_tools.data.chi2 import spread_of_loss
from nnpdf_tools.errors import InputError, StageError
from nnpdf_tools.pdf.fit_basis import Basis
from nnpdf_tools.pdf.reading import info_path
from nnpdf_tools.rundir import stored
from nnpdf_tools.rundir.consistency import check_replicas
from nnpdf_tools.rundir.index import index_of
from nnpdf_tools.rundir.records import Replica, Setup, replica_summary, run_stamp, stacked
from nnpdf_tools.rundir.run import Run
from nnpdf_tools.rundir.staleness import is_set_current

Summary = Mapping[str, Any]  # with the keys of `replica_summary`
Veto = Callable[
    [Sequence[Summary], Float[Array, "replica grid parton"], Basis, Thresholds],
    Bool[Array, "replica"],
]

# The vetoes that look at each fitted replica alone, by the reason that postfit gives for each.
_OWN_VETOES: dict[str, Veto] = {
    "too sharp for the x grid": lambda _, xf, basis, __: breaks_a_sum_rule(xf, basis),
}
_BATCH = 32  # replicas that are looked at together


def judge_replicas(run: Run, thresholds: Thresholds) -> tuple[list[int], dict[int, str]]:
    """Return the replicas that pass, and the reason for each of the others."""
    check_replicas(run)
    files, ids = run.files, run.files.replica_ids()
    if not ids:
        raise InputError(f"{files.path} has no replicas. Run `nnpdf fit` first.")
    summaries = [replica_summary(files, replica) for replica in ids]
    xf_of = partial(stacked, files, key="xf")
    rejected = _rejected(summaries, xf_of, run.card, run.setup, thresholds)
    return [i for i in ids if i not in rejected], rejected


def rejected_replicas(
    replicas: Iterable[Replica], card: Card, setup: Setup, thresholds: Thresholds
) -> dict[int, str]:
    """Return the reason for each replica that failed or is vetoed."""
    by_id = {replica.id: vars(replica) for replica in replicas}

    def xf_of(ids: list[int]) -> Float[Array, "replica grid parton"]:
        return np.array([by_id[replica]["xf"] for replica in ids])

    return _rejected(list(by_id.values()), xf_of, card, setup, thresholds)


def _rejected(
    replicas: Sequence[Summary],
    xf_of: Callable[[list[int]], Float[Array, "replica grid parton"]],
    card: Card,
    setup: Setup,
    thresholds: Thresholds,
) -> dict[int, str]:
    basis, metrics = Basis.of(card.fitting), {}
    failed = {r["id"]: r["status"] for r in replicas if r["chi2_per_point"] is None}
    for batch in batched((r for r in replicas if r["id"] not in failed), _BATCH):
        xf = xf_of([replica["id"] for replica in batch])
        own = {why: test(batch, xf, basis, thresholds) for why, test in _OWN_VETOES.items()}
        arcs, small_x = arc_lengths(xf, basis), integrability(xf, basis)
        for n, replica in enumerate(batch):
            if reasons := [why for why, is_vetoed in own.items() if is_vetoed[n]]:
                failed[replica["id"]] = reasons[0]
            else:
                metrics[replica["id"]] = VetoMetrics(replica["chi2_per_point"], arcs[n], small_x[n])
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
    index, setup = index_of(run.files), run.setup
    predictions = (index.read("replica", i, ["prediction"])["prediction"] for i in members)
    mean = sum(predictions, np.zeros(len(setup.t0))) / len(members)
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
            "replicas_digest": index.digest(fitted),
        },
    )
    chi2 = setup.chi2_per_point(run.card, mean)
    if info_path(run.files.lhapdf).exists() and not is_set_current(run.files, run.files.lhapdf):
        notice(f"Note: {run.files.lhapdf} is out of date until `nnpdf evolve` and `nnpdf export`.")
    index.save()
    return {
        "fitted": len(fitted),
        "passed": len(passed),
        "members": members,
        "rejected": reasons_by_id,
        "chi2_per_point_of_mean": chi2["t0"],
        "chi2_of_mean": chi2,
    }
