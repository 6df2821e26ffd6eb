"""A run's data and chi2 as tables. pandas is imported only when one is asked for."""

from typing import TYPE_CHECKING, Any, Literal, get_args

import numpy as np

from nnpdf_tools.analysis.estimators import fit_quality
from nnpdf_tools.data.fitted import weights_of
from nnpdf_tools.errors import check_choice

if TYPE_CHECKING:
    import pandas as pd

    from nnpdf_tools.rundir.run import Run

Grouping = Literal["dataset", "experiment", "process", "custom_group", "total"]

_LABELS = ["dataset", "index", "experiment", "process", "fitted"]
_VALUES = ["value", "error", "uncorrelated_error", "correlated_error"]


def data_frame(run: "Run") -> "pd.DataFrame":
    """Return the table that `Run.data` describes."""
    import pandas as pd

    parts = []
    for about, measured in zip(run.datasets, run.measurements, strict=False):
        is_alone = np.array([name is None for name in measured.nuisances])
        sources = measured.errors, measured.errors[:, is_alone], measured.errors[:, ~is_alone]
        is_fitted = about.name in run.card.fitted
        columns = [about.name, about.kept, about.experiment, about.process, is_fitted]
        columns += [measured.central, *(np.linalg.norm(errors, axis=1) for errors in sources)]
        part = dict(zip(_LABELS + _VALUES, columns, strict=True))
        for name, values in zip(about.variables, about.kinematics.T, strict=True):
            part[f"kinematic_{name}" if name in part else name] = values
        parts.append(pd.DataFrame(part))
    frame = pd.concat(parts, ignore_index=True)
    return frame[[*frame.columns.difference(_VALUES, sort=False), *_VALUES]]


def chi2_rows(run: "Run", by: Grouping) -> dict[str, dict[str, Any]]:
    """Return the fit quality of each group of datasets. Held-out data have rows of their own."""
    check_choice("by", by, get_args(Grouping))
    covariances, predictions, groups = run.setup.covariances(run.card), run.predictions, {}
    if by == "total":
        data = run.setup.data
        if data.included.all() and (weights_of(run.card, data) == 1).all():
            return {"total": fit_quality(covariances, predictions, t0=data)}
        groups["total"] = list(run.card.fitted)
    else:
        custom = {given.dataset: given.custom_group for given in run.card.dataset_inputs}
        for about in (about for about in run.datasets if about.role == "data"):
            label = (
                custom[about.name]
                if by == "custom_group"
                else getattr(about, "name" if by == "dataset" else by)
            )
            label += "" if about.name in run.card.fitted else " (held out)"
            groups.setdefault(label, []).append(about.name)
    subsets = {label: covariances.subset(names) for label, names in groups.items()}
    return {
        label: fit_quality(subset, predictions[:, points])
        for label, (subset, points) in subsets.items()
    }


def chi2_frame(run: "Run", by: Grouping) -> "pd.DataFrame":
    """Return the table that `Run.chi2` describes."""
    import pandas as pd

    frame = pd.DataFrame.from_dict(chi2_rows(run, by), orient="index").rename_axis(by)
    return frame.astype({"chi2": float, "chi2_per_point": float})
