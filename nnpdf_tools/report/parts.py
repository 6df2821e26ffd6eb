"""What a report is made of, and how each part is saved."""

import csv
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from nnpdf_tools.arrays import Array, Float

# Okabe and Ito's colours, which colour-blind readers can tell apart too.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = "os^Dv<>P"

_STYLE: Any = {
    "axes.prop_cycle": f"cycler(color={list(COLOURS)})",
    "axes.titley": 1.0,  # or each title would measure all the ticks, to keep clear of them
    "font.size": 9,
    "legend.frameon": False,
}
_DOTS_PER_INCH = 110
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


@dataclass(frozen=True)
class Table:
    """A table of the report. Its name is that of its CSV file."""

    name: str
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]

    def save(self, folder: Path) -> None:
        """Write the table into this folder as CSV."""
        with (folder / f"{self.name}.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(map(_as_text, row) for row in [self.header, *self.rows])


def _as_text(cell: Any) -> Any:
    """Keep a spreadsheet from taking text for a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip()[:1] in tuple("=+-@") else cell


@dataclass(frozen=True)
class Plot:
    """A figure of the report, which is drawn only when it is needed."""

    name: str
    caption: str
    draw: Callable[[Figure], None]
    size: tuple[float, float] = (10, 4)
    layout: str | None = "constrained"

    def figure(self) -> Figure:
        """Draw the figure."""
        with mpl.rc_context(_STYLE):
            figure = _NotebookFigure(self.size, _DOTS_PER_INCH, layout=self.layout)  # type: ignore[arg-type]
            self.draw(figure)
            for axis in _wide_log_axes(figure):  # minor ticks would add little, and be slow
                axis.set_minor_locator(NullLocator())
        return figure

    def render(self) -> dict[str, bytes]:
        """Return the figure as "png" and as "pdf"."""
        figure, files = self.figure(), {"png": BytesIO(), "pdf": BytesIO()}
        with mpl.rc_context(_STYLE):
            for axis in _wide_log_axes(figure):
                axis.set_major_formatter(_power_of_ten)
            if engine := figure.get_layout_engine():  # once, or each format would draw it twice
                engine.execute(figure)
                figure.set_layout_engine(None)
            figure.savefig(files["png"], format="png", pil_kwargs={"compress_level": 4})
            for axes in figure.axes:
                _keep_places(axes)
            figure.savefig(files["pdf"], format="pdf")
        return {kind: file.getvalue() for kind, file in files.items()}


def _wide_log_axes(figure: Figure) -> list[Any]:
    return [
        axis
        for axes in figure.axes
        for axis in (axes.xaxis, axes.yaxis)
        if axis.get_scale() == "log" and np.ptp(np.log10(axis.get_view_interval())) > 2
    ]


def _keep_places(axes: Any) -> None:
    """Fix the labels of axes that have been drawn, so that they are not placed all over again."""
    for axis in (axes.xaxis, axes.yaxis):
        place = axis.label.get_transform().transform(axis.label.get_position())
        axis.set_label_coords(*axes.transAxes.inverted().transform(place))


def _power_of_ten(value: float, _position: int | None) -> str:
    """Label a decade in plain text, which is set many times faster than mathematics."""
    return "10" + str(round(np.log10(value))).translate(_SUPERSCRIPTS)


class _NotebookFigure(Figure):
    """A figure that a notebook shows even if pyplot has not been used."""

    def _repr_png_(self) -> bytes:
        self.savefig(file := BytesIO(), format="png")
        return file.getvalue()


@dataclass(frozen=True)
class Section:
    """A titled part of the report, with its text, tables and plots."""

    title: str
    text: str = ""
    tables: Sequence[Table] = ()
    plots: Sequence[Plot] = ()
    folded: bool = False


def save_section(folder: Path, section: Section) -> None:
    """Write a section's tables as CSV, and its plots as PNG and PDF."""
    for table in section.tables:
        table.save(folder)
    for plot in section.plots:
        for kind, content in plot.render().items():
            (folder / f"{plot.name}.{kind}").write_bytes(content)


def panels(figure: Figure, count: int, columns: int = 4) -> list[Any]:
    """Add `count` axes to a figure, in rows of up to `columns`."""
    columns = min(count, columns)
    return [figure.add_subplot(-(-count // columns), columns, n + 1) for n in range(count)]


def drop_repeated_labels(all_axes: Sequence[Any], *, same_x: bool, same_y: bool = False) -> None:
    """Label panels on the left only, and leave out inner scales that equal the outer ones."""
    for number, axes in enumerate(all_axes):
        columns = axes.get_gridspec().ncols
        if number % columns:
            axes.set_ylabel("")
            axes.tick_params("y", which="both", labelleft=not same_y)
        if same_x and number + columns < len(all_axes):
            axes.set_xlabel("")
            axes.tick_params("x", which="both", labelbottom=False)


def plain(text: str) -> str:
    """Escape a user's text, which matplotlib might read as mathematics or as a label to hide."""
    return " " * text.startswith("_") + text.replace("$", r"\$")


def without_folders(message: str) -> str:
    """Shorten the absolute paths in a message, since a report gets published."""
    return re.sub(r"(?<!\S)/\S*/", ".../", message)


def band(axes: Any, x: Array, limits: Float[Array, "3 x"], number: int, label: str) -> None:
    """Draw a central curve and its band. The second band is hatched, to differ without colour."""
    colour, (low, central, high) = COLOURS[number], limits
    style = {"facecolor": "none", "hatch": "////", "alpha": 0.6} if number else {"alpha": 0.3}
    axes.fill_between(x, low, high, edgecolor=colour, linewidth=0, **{"facecolor": colour} | style)
    axes.plot(x, central, "--" if number else "-", color=colour, label=plain(label))
    axes.set_xlim(x[0], x[-1])
