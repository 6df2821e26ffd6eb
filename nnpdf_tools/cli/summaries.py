"""Each command's result, as text for a person."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from statistics import fmean
from textwrap import fill
from typing import Any

from nnpdf_tools.cli.options import Result


def _table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    def text(value: Any) -> str:
        return "-" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)

    lines = [list(header), *([text(value) for value in row] for row in rows)]
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    return "\n".join(
        "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in lines
    )


def _kinds(chi2: dict[str, float | None]) -> str:
    shown = {k: v for k, v in chi2.items() if v is not None and (k != "loss" or v != chi2["t0"])}
    return "a chi2 per point of " + ", ".join(f"{v:.3f} ({kind})" for kind, v in shown.items())


def cuts(result: Result) -> str:
    """Tabulate how many points of each dataset pass the cuts."""
    rows = [(name, d["ndata"], d["before_cuts"]) for name, d in result["datasets"].items()]
    total = ("total", result["ndata"], sum(row[2] for row in rows))
    return _table(("dataset", "kept", "of"), [*rows, total])


def setup(result: Result) -> str:
    """Say how many points the set-up has, and the chi2 of the t0 set."""
    return (
        f"{result['file']} holds {result['ndata']} points. "
        f"The t0 set has {_kinds(result['chi2_of_t0_set'])}."
    )


def fit(result: Result) -> str:
    """Tabulate each replica's status, chi2 and epochs."""
    replicas = result["replicas"]
    header = ("replica", "status", "loss chi2/N", "training", "validation", "best epoch", "stopped")
    chi2s = [replica["chi2_per_point"] for replica in replicas if replica["status"] == "ok"]
    mean = f", with a mean loss chi2 per point of {fmean(chi2s):.3f}" if chi2s else ""
    return (
        _table(header, (list(replica.values()) for replica in replicas))
        + f"\n{len(chi2s)} of {len(replicas)} replicas in {result['run']} are ok{mean}."
    )


def status(result: Result) -> str:
    """List the stages, the replicas by their state, and the next command."""
    by_state: dict[str, list[int]] = {}
    for replica in result["replicas"] + result["unfinished"]:
        by_state.setdefault(replica.get("status") or replica["state"], []).append(replica["id"])
    counts = {"trials": result["trials"], "closure replicas": result["closure_replicas"]}
    end = "a fit of n3fit, which is only read" if "fitted_by" in result else "complete"
    return "\n".join([
        *(f"{name:9} {'done' if done else 'to do'}" for name, done in result["stages"].items()),
        *(f"{len(ids)} replica(s) {state}: {_ranges(ids)}" for state, ids in by_state.items()),
        *(f"{count} {what} finished" for what, count in counts.items() if count),
        f"Next: nnpdf {result['next']}" if result["next"] else f"{result['run']} is {end}.",
    ])  # fmt: skip


def _ranges(ids: list[int]) -> str:
    """Format ids as ranges, such as 1-3, 7."""
    runs = ([i for _, i in run] for _, run in groupby(enumerate(ids), lambda n: n[1] - n[0]))
    return ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)


def selection(result: Result) -> str:
    """List the rejected replicas, and give the chi2 of the mean of those kept."""
    return "".join(f"replica {r['id']}: {r['reason']}\n" for r in result["rejected"]) + (
        f"{result['passed']} of {result['fitted']} replicas pass, and {len(result['members'])} are "
        f"kept. Their mean prediction has {_kinds(result['chi2_of_mean'])}."
    )


def evolution(result: Result) -> str:
    """Say how many replicas are evolved, and how many of them by this command."""
    return f"All {result['members']} replicas are evolved, {result['evolved']} of them just now."


def export(result: Result) -> str:
    """Say where the set is, and how many members it has."""
    return f"The set {result['name']}, of {result['members']} members, is {result['path']}"


def report(result: Result) -> str:
    """Say where the HTML page is."""
    return f"The report is {result['path']}"


def card(result: Result) -> bytes:
    """Return the next card as bytes, so that it is UTF-8 in any locale."""
    return str(result["card"]).rstrip().encode()


def whole_run(result: Result) -> str:
    """Join the summaries of fit, postfit, export and report."""
    later = selection(result["postfit"]), export(result["export"]), report(result["report"])
    return "\n".join([fit(result), *later])


def chi2(result: Result) -> str:
    """Tabulate each dataset's experimental and t0 chi2 per point."""
    rows = [*result["datasets"].items(), ("total", result["total"])]
    return _table(
        ("dataset", "N", "experimental chi2/N", "t0 chi2/N"),
        ((name, d["ndata"], d["chi2"] / d["ndata"], d["chi2_t0"] / d["ndata"]) for name, d in rows),
    )


def scan(result: Result) -> str:
    """Tabulate the trials, with a star on those that are selected."""
    rows = [
        (
            f"{trial['id']}{'*' * (trial['id'] in result['selected'])}",
            *(trial[key] for key in ("loss", "chi2", "phi2")),
            "-".join(map(str, (settings := trial["parameters"])["nodes_per_layer"])),
            settings["activation_per_layer"][0],
            settings["optimizer"]["optimizer_name"],
            trial["status"],
        )
        for trial in result["trials"]
    ]
    header = ("trial", "loss", "t0 chi2", "phi2", "nodes", "activation", "optimizer", "status")
    where = f"\n* selected. Their cards, the table and the plots are in {result.get('summary')}"
    return _table(header, rows) + (where if "summary" in result else "")


def closure(result: Result) -> str:
    """Tabulate R_bv and xi_1sigma, with their errors."""
    samples = {name.replace("_", " "): result[name] for name in ("in_sample", "out_of_sample")}
    keys = ("bias_variance_ratio", "bias_variance_ratio_error", "xi_1sigma", "xi_1sigma_error")
    rows = [
        (name, figures["ndata"], *(figures[key] for key in keys))
        for name, figures in (result["datasets"] | samples | {"total": result}).items()
        if figures
    ]
    return _table(("data", "N", "R_bv", "+-", "xi_1sigma", "+-"), rows) + (
        f"\n{result['passed']} of {result['fits']} x {result['replicas']} replicas pass. "
        f"The table and the pulls are in {result['summary']}"
    )


def future(result: Result) -> str:
    """Tabulate the chi2 per point, with and without PDF errors."""
    rows = result["datasets"] | {"future data": result["future"], "fitted data": result["fitted"]}
    header = ("data", "N", "experimental chi2/N", "with PDF errors")
    return _table(header, ((name, *figures.values()) for name, figures in rows.items()))


def installed(result: Result) -> str:
    """Say where each download is, or that nothing was needed."""
    if not result["downloads"] and "path" in result:
        return f"{result['path']} {'is installed' if result['installed'] else 'was there already'}."
    paths = [entry["path"] for entry in result["downloads"] if entry["installed"]]
    return "\n".join(f"{path} is installed." for path in paths) or "Nothing was downloaded."


def checks(result: Result) -> str:
    """List each check of a set, with its verdict and what it found."""
    verdicts = {True: "ok", False: "FAILS", None: "skipped"}
    return "\n".join(
        f"{name:11}{verdicts[check['passed']]:8}{check['detail']}"
        for name, check in result["checks"].items()
    )


def built_theory(result: Result) -> str:
    """Say where the theory is, and how to name it in a card."""
    count = len(result["variations"])
    has = f"and {count} variations beside it have" if count else "has"
    return (
        f"{result['path']} {has} the {result['tables']} tables of these datasets, "
        f"{result['built']} of them built just now. Use it with `theoryid: {result['name']}`."
    )


def theories(result: Result) -> str:
    """List each theory with what can be done with it, and the datasets that it covers."""
    return "\n\n".join("\n".join(_theory(theory)) for theory in result["theories"])


def _theory(theory: Result) -> Iterator[str]:
    done = {"fit": "fitted", "evolve": "evolved", "build": "built"}
    yield f"{theory['id']}: {theory['summary']}"
    if uses := [done[use] for use, can in theory["can"].items() if can]:
        yield f"  can be {', '.join(uses)}"
    for use, reasons in theory["why_not"].items():
        yield f"  cannot be {done[use]}: {'; '.join(reasons)}"
    if theory["path"]:
        yield f"  in {theory['path']}"
        yield fill(
            f"covers {len(theory['datasets'])} datasets: {', '.join(theory['datasets'])}",
            width=100,
            initial_indent="  ",
            subsequent_indent="    ",
            break_on_hyphens=False,
        )
