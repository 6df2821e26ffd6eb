"""The sections on the training: its course, its constraints, and the replicas that were lost."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.pdf.uncertainty import band_of_replicas
from nnpdf_tools.report.parts import COLOURS, Plot, Section, Table, band, panels


def training_section(
    histories: Sequence[Float[Array, "hundred 2"]], best: Sequence[int], chi2: Sequence[float]
) -> Section:
    def draw(figure: Figure) -> None:
        curves, lengths, quality = panels(figure, 3)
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
        for axes, values, label in (
            (lengths, best, "best epoch"),
            (quality, chi2, r"loss $\chi^2/N$"),
        ):
            axes.hist(values, 15, edgecolor="white")
            axes.set(xlabel=label, ylabel="replicas")
            axes.locator_params("x", nbins=5)
            axes.locator_params("y", integer=True)

    caption = (
        "Each replica's training curves, its length, and its loss chi2 against the central data."
    )
    return Section("Training", plots=[Plot("training", caption, draw, (10, 3.3))])


def veto_section(rejected: Sequence[Mapping[str, object]]) -> Section:
    rows = [(entry["id"], entry["reason"]) for entry in rejected]
    tables = [Table("vetoes", ("replica", "reason"), rows)] if rows else []
    return Section("Vetoed replicas", "" if rows else "None.", tables)


def positivity_section(sets: Mapping[str, tuple[Array, Float[Array, "replica point"]]]) -> Section:
    """`sets` has the x of each point, or else its index, and the predictions."""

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

    rows = [(name, len(x), float(values.min())) for name, (x, values) in sets.items()]
    caption = "The positivity observables, with 68% bands. Triangles mark the lowest replica."
    plot = Plot("positivity", caption, draw, (10, 2.3 * -(-len(sets) // 4)))
    table = Table("positivity", ("set", "points", "lowest value of any replica"), rows)
    return Section("Positivity", tables=[table], plots=[plot])
