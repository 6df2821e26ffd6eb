"""`nnpdf futuretest`: fit the older data, and predict the newer (arXiv:2103.08606)."""

from collections.abc import Collection
from typing import Any

from nnpdf_tools.analysis.estimators import with_pdf_errors
from nnpdf_tools.card.thresholds import Thresholds
from nnpdf_tools.errors import InputError
from nnpdf_tools.mpi import world
from nnpdf_tools.stages.enough import fit_enough
from nnpdf_tools.stages.fit import Fit
from nnpdf_tools.stages.members import read_members
from nnpdf_tools.stages.run_state import Run
from nnpdf_tools.stages.stored import read_setup


def future_test(run: Run, stack_width: int | None, thresholds: Thresholds) -> dict[str, Any]:
    if run.card.futuretest is None:
        raise InputError(f"{run.source} needs futuretest.future, the datasets to predict. Add it.")
    fit_enough(run, Fit(run, stack_width), thresholds)
    return world().once(lambda: future_chi2(run))


def future_chi2(run: Run) -> dict[str, Any]:
    """Use the experimental covariance: a t0 that never saw these data may be far from them."""
    setup, predictions = read_setup(run.files.setup), read_members(run, at_least=2).predictions
    covariances = setup.covariances(run.card)

    def chi2(names: Collection[str]) -> dict[str, Any]:
        data = covariances.data("experimental", names)
        return {
            "ndata": data.size,
            "chi2_per_point": data.chi2(predictions.mean(axis=0)) / data.size,
            "chi2_per_point_with_pdf": with_pdf_errors(covariances.with_theory(names), predictions)[
                0
            ],
        }

    future = sorted(run.card.held_out)
    return {
        "replicas": len(predictions),
        "fitted": chi2(run.card.fitted),
        "future": chi2(future),
        "datasets": {name: chi2([name]) for name in future},
    }
