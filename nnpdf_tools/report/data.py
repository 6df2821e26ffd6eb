"""The sections on the data: how well they are described, and what they cover."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from nnpdf_tools.analysis.estimators import chi2_of_each, phi2
from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.data.chi2 import Covariances
from nnpdf_tools.data.coverage import probed_x_and_q2
from nnpdf_tools.report.parts import COLOURS, MARKERS, Plot, Section, Table


@dataclass(frozen=True)
class DatasetResult:
    name: str
    process: str
    is_fitted: bool
    covariances: Covariances  # of this dataset alone
    kinematics: list[dict[str, float]]
    predictions: Float[Array, "replica point"]


FIGURES_OF_MERIT = (
    "points", "t0 chi2/N of the mean", "mean t0 chi2/N", "phi", "experimental chi2/N of the mean"
)  # fmt: skip


def figures_of_merit(
    covariances: Covariances,
    predictions: Float[Array, "replica point"],
    only: Collection[str] | None = None,
) -> list[Any]:
    mean, t0 = predictions.mean(axis=0), covariances.data("t0", only)
    experimental = covariances.experimental_if_regular(only)
    return [
        t0.size,
        t0.chi2(mean) / t0.size,
        float(chi2_of_each(t0, predictions).mean()),
        phi2(t0, predictions) ** 0.5,
        experimental and experimental.chi2(mean) / t0.size,
    ]


def chi2_section(datasets: Sequence[DatasetResult], total: list[Any]) -> Section:
    rows = [
        [
            d.name + " (held out)" * (not d.is_fitted),
            *figures_of_merit(d.covariances, d.predictions),
        ]
        for d in datasets
    ]
    rows.append(["all fitted data", *total])
    header = ("dataset", *FIGURES_OF_MERIT)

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


def coverage_section(datasets: Sequence[DatasetResult]) -> Section:
    by_process: dict[str, list[tuple[float, float]]] = {}
    for dataset in datasets:
        points = [
            pair for point in dataset.kinematics for pair in probed_x_and_q2(point, dataset.process)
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


def comparison_section(datasets: Sequence[DatasetResult]) -> Section:
    plots = [Plot(f"data_{d.name}", d.name, partial(_compare, d), (10, 4), None) for d in datasets]
    text = "Data with their total experimental errors, and the prediction with its PDF uncertainty."
    return Section("Data and theory", text, plots=plots, folded=True)


def _abscissa(kinematics: Sequence[Mapping[str, float]], index: Array) -> tuple[str, Array]:
    """Take the one variable that changes, if it tells the points apart."""
    changing = [name for name in kinematics[0] if len({point[name] for point in kinematics}) > 1]
    if len(changing) == 1:
        values = np.array([point[changing[0]] for point in kinematics])
        if len(set(values)) == len(values):
            return changing[0], values
    return "index of the point", index


def _compare(dataset: DatasetResult, figure: Figure) -> None:
    margins = {"left": 0.085, "right": 0.985, "top": 0.93, "bottom": 0.12, "hspace": 0.08}
    top, bottom = figure.subplots(2, sharex=True, height_ratios=(2, 1), gridspec_kw=margins)
    (measured,) = dataset.covariances.measurements
    label, x = _abscissa(dataset.kinematics, measured.kept)
    central, sigma = measured.central, np.linalg.norm(measured.errors, axis=1)
    mean, spread = dataset.predictions.mean(axis=0), dataset.predictions.std(axis=0)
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
