"""The sections on closure and future tests."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from nnpdf_tools.analysis.closure import PULL_EDGES
from nnpdf_tools.report.parts import Plot, Section, Table

_ESTIMATORS = {
    "points": "ndata",
    "R_bv": "bias_variance_ratio",
    "error of R_bv": "bias_variance_ratio_error",
    "xi_1sigma": "xi_1sigma",
    "error of xi_1sigma": "xi_1sigma_error",
}


def closure_section(result: dict[str, Any]) -> Section:
    """Return the table of R_bv and xi_1sigma, and the histogram of the pulls."""
    samples = {k.replace("_", " "): result[k] for k in ("in_sample", "out_of_sample") if result[k]}
    rows = [
        [name, *(figures[key] for key in _ESTIMATORS.values())]
        for name, figures in (samples | result["datasets"]).items()
    ]

    def draw(figure: Figure) -> None:
        axes = figure.add_subplot(ylabel="density")
        axes.set_xlabel(r"(mean prediction $-$ truth) / $\sigma_\mathrm{PDF}$")
        for (name, sample), style in zip(samples.items(), ("-", "--"), strict=False):
            density = np.array(sample["pulls"]) / sum(sample["pulls"]) / np.diff(PULL_EDGES)
            axes.stairs(density, PULL_EDGES, linestyle=style, linewidth=1.5, label=name)
        z = np.linspace(PULL_EDGES[0], PULL_EDGES[-1], 200)
        axes.plot(z, np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi), "k:", label="unit Gaussian")
        axes.legend()

    return Section(
        "Closure test",
        f"{result['fits']} fits of {result['replicas']} replicas, with the t0 covariance. "
        "Faithful uncertainties give R_bv = 1 and xi_1sigma = 0.68.",
        [Table("closure", ("data", *_ESTIMATORS), rows)],
        [Plot("closure_pulls", "The pulls of all points and fits.", draw, (6.5, 4))],
    )


def future_section(result: dict[str, Any]) -> Section:
    """Return the table of the future data's chi2, with and without PDF uncertainties."""
    rows = [
        (name, figures["ndata"], figures["chi2_per_point"], figures["chi2_per_point_with_pdf"])
        for name, figures in ({"all future data": result["future"]} | result["datasets"]).items()
    ]
    header = ("data", "points", "experimental chi2/N", "with PDF uncertainties")
    text = (
        "Data that the fit never saw. The last column also has any theory covariance of the fit. "
        "With faithful uncertainties, it is near 1."
    )
    return Section("Future test", text, [Table("future", header, rows)])
