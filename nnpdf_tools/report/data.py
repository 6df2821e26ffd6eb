"""The sections on the data: how well they are described, and what they cover."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.data.commondata import Measurement, by_dataset
from nnpdf_tools.data.coverage import probed_x_and_q2
from nnpdf_tools.data.dataset_info import DatasetInfo
from nnpdf_tools.errors import InputError, suggestion
from nnpdf_tools.report.parts import COLOURS, MARKERS, Plot, Section, Table
from nnpdf_tools.rundir.run import Run
from nnpdf_tools.rundir.tables import chi2_rows

# The titles of the columns, and their keys in `fit_quality`.
FIT_QUALITY = {
    "t0 chi2/N of the mean": "chi2_t0_per_point",
    "mean t0 chi2/N": "replica_chi2_t0_per_point",
    "phi": "phi",
    "experimental chi2/N of the mean": "chi2_per_point",
}


def chi2_section(run: Run, total: dict[str, Any]) -> Section:
    """Return the chi2 and phi of each dataset, and then the `total`."""
    rows = [
        [name, quality["ndata"], *map(quality.get, FIT_QUALITY.values())]
        for name, quality in (chi2_rows(run, "dataset") | {"all fitted data": total}).items()
    ]
    header = ("dataset", "points", *FIT_QUALITY)

    def draw(figure: Figure) -> None:
        left, right = figure.subplots(1, 2, sharey=True)
        names = [row[0] for row in rows]
        for axes, column, label in (
            (left, 2, r"t0 $\chi^2/N$ of the mean"),
            (right, 4, r"$\varphi$"),
        ):
            axes.barh(names, [row[column] for row in rows])
            axes.set(xlabel=label, ylim=(len(rows) - 0.4, -0.6))
            axes.tick_params("y", labelsize=8)
        left.axvline(1, color="black", linewidth=0.8)

    plot = Plot("chi2", "The t0 chi2 and phi by dataset.", draw, (10, 1 + 0.17 * len(rows)))
    text = (
        "The experimental chi2 has the published errors. The t0 chi2 has multiplicative errors "
        "scaled to t0, and any theory covariance of the fit. Neither has weights. phi is the PDF "
        "uncertainty in units of the t0 errors."
    )
    return Section("Fit quality", text, [Table("chi2", header, rows)], [plot])


def coverage_section(run: Run) -> Section:
    """Return the map of the data in x and Q^2."""
    by_process: dict[str, list[tuple[float, float]]] = {}
    for dataset in (about for about in run.datasets if about.role == "data"):
        points = [
            pair for point in dataset.points for pair in probed_x_and_q2(point, dataset.process)
        ]
        by_process.setdefault(dataset.process, []).extend(points)

    def draw(figure: Figure) -> None:
        axes = figure.add_subplot(xscale="log", yscale="log", xlabel="$x$")
        axes.set_ylabel("$Q^2$ (GeV$^2$)")
        for (process, points), marker in zip(by_process.items(), cycle(MARKERS)):
            x, q2 = np.reshape(points, (-1, 2)).T
            axes.plot(x, q2, marker, markersize=3.5, fillstyle="none", label=process)
        figure.legend(loc="outside right upper", markerscale=2)

    caption = "The points after cuts. Hadronic ones are placed by leading-order kinematics."
    return Section("Kinematic coverage", plots=[Plot("coverage", caption, draw, (9, 5.5))])


def comparison_section(run: Run) -> Section:
    """Return a figure of data against theory for each dataset."""
    plots = [comparison_plot(run, name) for name in run.card.dataset_names]
    text = "Data with their total experimental errors, and the prediction with its PDF uncertainty."
    return Section("Data and theory", text, plots=plots, folded=True)


def comparison_plot(run: Run, dataset: str) -> Plot:
    """Return the figure of one dataset against the predictions."""
    if dataset not in (names := run.card.dataset_names):
        raise InputError(f"{run.path} has no dataset {dataset}.{suggestion(dataset, names)}")
    measurements, number = run.measurements, names.index(dataset)
    predictions = by_dataset(measurements, run.predictions.T)[number].T
    draw = partial(_compare, run.datasets[number], measurements[number], predictions)
    return Plot(f"data_{dataset}", dataset, draw, (10, 4), None)


def _abscissa(kinematics: Sequence[Mapping[str, float]], index: Array) -> tuple[str, Array]:
    """Return a horizontal axis: the one variable that tells the points apart, or their index."""
    changing = [name for name in kinematics[0] if len({point[name] for point in kinematics}) > 1]
    if len(changing) == 1:
        values = np.array([point[changing[0]] for point in kinematics])
        if len(set(values)) == len(values):
            return changing[0], values
    return "index of the point", index


def _compare(
    dataset: DatasetInfo,
    measured: Measurement,
    predictions: Float[Array, "replica point"],
    figure: Figure,
) -> None:
    margins = {"left": 0.085, "right": 0.985, "top": 0.93, "bottom": 0.12, "hspace": 0.08}
    top, bottom = figure.subplots(2, sharex=True, height_ratios=(2, 1), gridspec_kw=margins)
    label, x = _abscissa(dataset.points, measured.kept)
    central, sigma = measured.central, np.linalg.norm(measured.errors, axis=1)
    mean, spread = predictions.mean(axis=0), predictions.std(axis=0)
    size = 4 if len(x) < 60 else 2
    data = {"fmt": "o", "color": "black", "markersize": size, "elinewidth": 0.6, "label": "data"}
    theory = {"fmt": "s", "color": COLOURS[1], "markersize": size, "elinewidth": 1.5, "alpha": 0.8}
    top.errorbar(x, central, sigma, **data)
    top.errorbar(x, mean, spread, label="theory", fillstyle="none", **theory)
    bottom.errorbar(x, (mean - central) / sigma, spread / sigma, **theory)
    bottom.axhspan(-1, 1, color="0.9")
    if 0 < 30 * central.min() < central.max():
        top.set_yscale("log")
    if label == "index of the point":
        bottom.locator_params("x", integer=True, min_n_ticks=1)
    elif 0 < 30 * x.min() < x.max():
        bottom.set_xscale("log")
    top.set_ylabel("observable")
    top.set_title(dataset.name, loc="left")
    figure.legend(*top.get_legend_handles_labels(), loc="upper right", ncols=2, borderaxespad=0.1)
    bottom.set(xlabel=label, ylabel=r"(theory $-$ data) / $\sigma_\mathrm{exp}$")
    # The margins are fixed, so the labels need not search for their places.
    for axes in (top, bottom):
        axes.yaxis.set_label_coords(-0.072, 0.5)
    top.xaxis.set_label_coords(0.5, 0)
    bottom.xaxis.set_label_coords(0.5, -0.24)
