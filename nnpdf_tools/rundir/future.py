"""The chi2 of data that a fit has not seen (arXiv:2103.08606)."""

from collections.abc import Collection
from typing import Any

from nnpdf_tools.analysis.estimators import chi2_with_pdf_errors
from nnpdf_tools.rundir.consistency import require_two_replicas
from nnpdf_tools.rundir.run import Run


def future_chi2(run: Run) -> dict[str, Any]:
    """Return the chi2 per point of the fitted and the future data, with and without PDF errors.

    It uses the experimental covariance: a t0 that never saw the future data may be far from them.
    """
    require_two_replicas(run)
    covariances, predictions = run.setup.covariances(run.card), run.predictions

    def chi2(names: Collection[str]) -> dict[str, Any]:
        data = covariances.data("experimental", names)
        return {
            "ndata": data.size,
            "chi2_per_point": data.chi2(predictions.mean(axis=0)) / data.size,
            "chi2_per_point_with_pdf": chi2_with_pdf_errors(
                covariances.with_theory(names), predictions
            )[0],
        }

    future = sorted(run.card.held_out)
    return {
        "replicas": len(predictions),
        "fitted": chi2(run.card.fitted),
        "future": chi2(future),
        "datasets": {name: chi2([name]) for name in future},
    }
