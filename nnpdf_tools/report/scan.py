"""The table and the plots of a hyperparameter scan."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from matplotlib.figure import Figure

from nnpdf_tools.report.parts import COLOURS, Plot, Section, Table, panels
from nnpdf_tools.rundir.trials import Trial, candidates

_HYPERPARAMETERS: dict[str, Callable[[dict[str, Any]], Any]] = {
    "optimizer": lambda p: p["optimizer"]["optimizer_name"],
    "learning rate": lambda p: p["optimizer"].get("learning_rate"),
    "clipnorm": lambda p: p["optimizer"]["clipnorm"],
    "hidden layers": lambda p: str(len(p["nodes_per_layer"]) - 1),
    "hidden nodes": lambda p: sum(p["nodes_per_layer"][:-1]),
    "activation": lambda p: p["activation_per_layer"][0],
    "initializer": lambda p: p["initializer"],
    "layer type": lambda p: p["layer_type"],
    "dropout": lambda p: p["dropout"],
    "epochs": lambda p: p["epochs"],
    "patience": lambda p: p["stopping_patience"],
    "positivity initial": lambda p: p["positivity"].get("initial"),
    "positivity multiplier": lambda p: p["positivity"].get("multiplier"),
    "integrability initial": lambda p: p["integrability"].get("initial"),
    "integrability multiplier": lambda p: p["integrability"].get("multiplier"),
}
_LOGARITHMIC = ("learning rate", "clipnorm", "positivity initial", "integrability initial")


def scan_section(trials: Sequence[Trial], selected: Sequence[Trial]) -> Section:
    """Return the table of the trials, and the plots of their scores."""
    scanned = {
        name: value
        for name, value in _HYPERPARAMETERS.items()
        if len({value(trial["parameters"]) for trial in trials}) > 1
    }
    rows = [
        [
            *(trial[key] for key in ("id", "status", "loss", "chi2", "phi2")),
            "yes" if trial in selected else "",
            " ".join(map(str, trial["parameters"]["nodes_per_layer"])),
            *(value(trial["parameters"]) for value in scanned.values()),
        ]
        for trial in trials
    ]
    header = ["trial", "status", "loss", "t0 chi2", "phi2", "selected", "nodes", *scanned]
    good, plots = candidates(trials), []
    if good:
        draw = partial(_losses, good, selected, scanned)
        size = (10, 2.4 * (len(scanned) // 4 + 1))
        plots.append(Plot("scan_losses", "The loss against each hyperparameter.", draw, size))
    if good and good[0]["phi2"] is not None:
        caption = "Held-out t0 chi2 against phi2. The band reaches one sigma above the lowest chi2."
        plots.append(Plot("scan_selection", caption, partial(_selection, good, selected), (6.5, 4)))
    text = f"{len(good)} of {len(trials)} trials have a result, and {len(selected)} are selected."
    return Section("Scan", text, [Table("scan_trials", header, rows)], plots)


def _scatter(axes: Any, points: list[tuple[Any, float, bool]]) -> None:
    for chosen, marker, label in ((False, "o", "other trials"), (True, "*", "selected")):
        x, y = ([p[i] for p in points if p[2] == chosen] for i in (0, 1))
        axes.scatter(x, y, 70 if chosen else 16, COLOURS[chosen], marker=marker, label=label)


def _losses(
    trials: list[Trial], selected: Sequence[Trial], scanned: dict[str, Any], figure: Figure
) -> None:
    columns = {"trial": [trial["id"] for trial in trials]}
    columns |= {name: [value(t["parameters"]) for t in trials] for name, value in scanned.items()}
    losses = [trial["loss"] for trial in trials]
    all_axes = panels(figure, len(columns))
    for axes, (name, values) in zip(all_axes, columns.items(), strict=True):
        points = zip(values, losses, (trial in selected for trial in trials), strict=True)
        _scatter(axes, sorted(point for point in points if point[0] is not None))
        axes.set(xlabel=name, ylabel="loss")
        if isinstance(values[0], str):
            axes.margins(x=0.25)
            axes.tick_params("x", labelrotation=30 * (len(set(values)) > 3))
        elif name in _LOGARITHMIC:
            axes.set_xscale("log")
            axes.tick_params("x", which="minor", labelbottom=False)
        if 0 < 5 * min(losses) < max(losses):
            axes.set_yscale("log")
    figure.legend(*all_axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)


def _selection(trials: list[Trial], selected: Sequence[Trial], figure: Figure) -> None:
    axes, best = figure.add_subplot(), min(trials, key=lambda trial: trial["chi2"])
    axes.axhspan(best["chi2"], best["chi2"] + best["chi2_spread"], color="0.88")
    _scatter(axes, [(trial["phi2"], trial["chi2"], trial in selected) for trial in trials])
    axes.set(xlabel=r"held-out $\varphi^2$", ylabel=r"held-out t0 $\chi^2$ per point")
    axes.legend()
