"""`nnpdf closure`: many fits to independent draws of data from a known PDF."""

from collections.abc import Collection
from typing import Any

import numpy as np

from nnpdf_tools.analysis.closure import ClosureEstimators
from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.card.thresholds import Thresholds
from nnpdf_tools.data.fitted import Data
from nnpdf_tools.errors import InputError, StageError
from nnpdf_tools.fitting.job import FitJob
from nnpdf_tools.fitting.selection import rejected_replicas
from nnpdf_tools.launch import in_a_job
from nnpdf_tools.mpi import world
from nnpdf_tools.rundir import stored
from nnpdf_tools.rundir.opening import CardOrRun, PathLike, open_for_stage
from nnpdf_tools.rundir.provenance import write_provenance
from nnpdf_tools.rundir.records import Setup, read_replicas, read_setup, run_stamp
from nnpdf_tools.rundir.run import Run
from nnpdf_tools.storage.atomic import atomic_write


@in_a_job
def closure(
    card: CardOrRun,
    output: PathLike | None = None,
    *,
    fits: int = 25,
    stack_width: int | None = None,
    thresholds: Thresholds | None = None,
    cores: int = 1,
) -> dict[str, Any]:
    """Fit this many draws of data from a known PDF, and compare the errors with the truth."""
    run = open_for_stage(card, output)
    return _closure_test(run, fits, stack_width, thresholds or Thresholds())


def _closure_test(
    run: Run, fits: int, stack_width: int | None, thresholds: Thresholds
) -> dict[str, Any]:
    card, ranks, numbers = run.card, world(), list(range(1, fits + 1))
    if not (card.closure and card.closure.fakenoise and card.genrep and card.replicas > 1):
        raise InputError(
            f"{run.source} is not a closure test of level 2. It needs closuretest with fakenoise: "
            "true, genrep: true, and several replicas. `nnpdf fit` does levels 0 and 1."
        )
    FitJob(run, stack_width).train(range(1, card.replicas + 1), numbers)
    setup = read_setup(run.files.setup)
    mine = [(fit, _survivors(run, fit, setup, thresholds)) for fit in ranks.share(numbers)]
    gathered = dict(ranks.gather(mine))
    return ranks.once(lambda: _sum_up(run, [gathered[fit] for fit in numbers]))


def _survivors(run: Run, fit: int, setup: Setup, thresholds: Thresholds) -> Float[Array, "r point"]:
    files = run.files.of_fit(fit)
    replicas = list(read_replicas(files, range(1, run.card.replicas + 1)))
    rejected = rejected_replicas(replicas, run.card, setup, thresholds)
    if len(replicas) - len(rejected) < 2:
        reasons = ", ".join(sorted(set(rejected.values())))
        raise StageError(
            f"Under two replicas of {files.path} pass ({reasons}). "
            "Raise replicas, or check the parameters."
        )
    return np.array([replica.prediction for replica in replicas if replica.id not in rejected])


def _sum_up(run: Run, predictions: list[Float[Array, "replica point"]]) -> dict[str, Any]:
    from nnpdf_tools.report.parts import save_section
    from nnpdf_tools.report.validation import closure_section

    card, setup = run.card, read_setup(run.files.setup)
    estimators = ClosureEstimators([fit - setup.t0 for fit in predictions])

    def part(names: Collection[str]) -> Data:
        return setup.covariances(card).data("t0", names)

    def sample(names: Collection[str]) -> dict[str, Any]:
        return estimators.on(data := part(names)) | {"pulls": estimators.pull_counts(data)}

    result = estimators.on(part(card.dataset_names)) | {
        "fits": len(predictions),
        "replicas": card.replicas,
        "passed": sum(map(len, predictions)),
        "in_sample": sample(card.fitted),
        "out_of_sample": sample(card.held_out) if card.held_out else {},
        "datasets": {name: estimators.on(part([name])) for name in card.dataset_names},
    }
    with atomic_write(run.files.closure_summary) as draft:
        draft.mkdir()
        stored.write(draft / "estimators.h5", "closure", run_stamp(run) | result)
        write_provenance(draft, run)
        save_section(draft, closure_section(result))
    return result | {"summary": str(run.files.closure_summary)}
