"""The sections on the training: its course, its constraints, and the replicas that were lost."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from nnpdf_tools.analysis.pdfs import at_x
from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.pdf.bases import in_components
from nnpdf_tools.pdf.fit_basis import Basis
from nnpdf_tools.pdf.uncertainty import band_of_replicas
from nnpdf_tools.report.parts import (
    COLOURS,
    Plot,
    Section,
    Table,
    band,
    drop_repeated_labels,
    panels,
)
from nnpdf_tools.rundir.run import Run
from nnpdf_tools.theory.convolution import convolve


def training_section(run: Run) -> Section:
    """Return the training curves, and the spread of the replicas' lengths and chi2."""
    histories = [run.history(replica) for replica in run.members]
    summaries = [run.summary(replica) for replica in run.members]
    best, chi2 = ([each[key] for each in summaries] for key in ("best_epoch", "chi2_per_point"))

    def draw_curves(curves: Any) -> None:
        for n, label in enumerate(("training", "validation")):
            x, y = (
                np.concatenate([np.append(values(history), np.nan) for history in histories])
                for values in (lambda h: 100 * np.arange(1, len(h) + 1), lambda h, n=n: h[:, n])
            )
            curves.plot(x, y, "-:"[n], color=COLOURS[n], linewidth=0.6, alpha=0.6, label=label)
        curves.set(xlabel="epoch", ylabel=r"loss $\chi^2/N$ of the pseudodata", yscale="log")
        if any(map(len, histories)):
            lowest = np.nanmin(np.concatenate(histories))
            curves.set(xscale="log", ylim=(0.9 * lowest, max(10, 5 * lowest)))
        curves.legend()

    def draw(figure: Figure) -> None:
        *curves, lengths, quality = panels(figure, 2 if run.is_n3fit else 3)
        if curves:
            draw_curves(*curves)
        for axes, values, label in (
            (lengths, best, "best epoch"),
            (quality, chi2, r"loss $\chi^2/N$"),
        ):
            axes.hist(values, 15, edgecolor="white")
            axes.set(xlabel=label, ylabel="replicas")
            axes.locator_params("x", nbins=5)
            axes.locator_params("y", integer=True)

    shown = "length" if run.is_n3fit else "training curves, its length,"
    caption = f"Each replica's {shown} and its loss chi2 against the central data."
    return Section("Training", plots=[Plot("training", caption, draw, (10, 3.3))])


def veto_section(run: Run) -> Section:
    """Return the table of the replicas that were rejected."""
    rows = [*run.vetoes.items()]
    tables = [Table("vetoes", ("replica", "reason"), rows)] if rows else []
    return Section("Vetoed replicas", "" if rows else "None.", tables)


def _positivity_sets(run: Run) -> dict[str, tuple[Array, Float[Array, "replica point"]]]:
    """Return each set's x, or else its indices, and its predictions."""
    setup, sets = run.setup, {}
    xf = at_x(in_components(run.xf_at_q0, Basis.of(run.card.fitting).components), setup.tables.x)
    predicted = convolve(setup.tables, xf.transpose(1, 2, 0))[len(setup.t0) :].T
    parts = np.split(predicted, np.cumsum(setup.constraint_sizes), axis=1)
    positive = (about for about in run.datasets if about.role == "positivity")
    for about, values in zip(positive, parts, strict=False):
        points = about.points
        has_x = all("x" in point and point.get("Q2") == points[0].get("Q2") for point in points)
        sets[about.name] = np.array([p["x"] for p in points] if has_x else about.kept), values
    return sets


def positivity_section(run: Run) -> Section | None:
    """Return the predictions for the observables that must not be negative, if there are any."""
    if not run.card.positivity.posdatasets:
        return None
    sets = _positivity_sets(run)

    def draw(figure: Figure) -> None:
        for axes, (name, (x, values)) in zip(panels(figure, len(sets)), sets.items(), strict=True):
            order = np.argsort(x)
            if len(x) > 1:
                band(axes, x[order], band_of_replicas(values[:, order]), 0, name)
            axes.plot(x, values.min(axis=0), "v", color=COLOURS[1], markersize=3)
            axes.axhline(0, color="black", linewidth=0.8)
            is_x = x.dtype.kind == "f"
            axes.set(xlabel="$x$" if is_x else "point", ylabel="prediction")
            axes.set_title(name.removeprefix("NNPDF_POS_"))
            axes.set_xscale("log" if is_x and x.min() < 0.01 else "linear")
        drop_repeated_labels(figure.axes, same_x=False)

    rows = [(name, len(x), float(values.min())) for name, (x, values) in sets.items()]
    caption = "The positivity observables, with 68% bands. Triangles mark the lowest replica."
    plot = Plot("positivity", caption, draw, (10, 2.3 * -(-len(sets) // 4)))
    table = Table("positivity", ("set", "points", "lowest value of any replica"), rows)
    return Section("Positivity", tables=[table], plots=[plot])
