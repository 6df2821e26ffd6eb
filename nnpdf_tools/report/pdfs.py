"""The sections on the PDFs themselves."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from nnpdf_tools.analysis import pdfs
from nnpdf_tools.arrays import Array
from nnpdf_tools.console import note_once
from nnpdf_tools.errors import InputError
from nnpdf_tools.pdf.bases import PARTONS
from nnpdf_tools.pdf.fit_basis import Basis
from nnpdf_tools.pdf.pdf_set import PdfSet
from nnpdf_tools.pdf.uncertainty import ErrorType, band_of_replicas
from nnpdf_tools.report.parts import (
    COLOURS,
    Plot,
    Section,
    Table,
    band,
    drop_repeated_labels,
    panels,
    without_folders,
)
from nnpdf_tools.rundir.run import Run

X = np.concatenate([np.geomspace(1e-5, 0.1, 60, endpoint=False), np.linspace(0.1, 0.9, 50)])
SQRT_S = 13600.0  # GeV

_SHOWN = {21: "g", 2: "u", 1: "d", 3: "s", -2: r"\bar u", -1: r"\bar d", -3: r"\bar s", 4: "c"}
_HIGH_SCALE = 100.0
_MASSES = np.geomspace(15, 5000, 25)  # at SQRT_S, from where x = 1e-6 is enough
_LUMINOSITY_NAMES = ("$gg$", "$qg$", "$qq$", r"$q\bar q$")
_EXPECTED = {"momentum": 1, "u valence": 2, "d valence": 1, "s valence": 0, "c valence": 0}

Ensembles = Sequence[pdfs.MemberValues]  # each with [member, x, curve]; the run's own is first


def pdf_sections(run: Run, others: list[PdfSet]) -> Iterator[Section]:
    """Yield the PDFs at Q0 and, if the run is evolved, at a high scale, and the luminosities."""
    q0 = run.q0
    from_q0 = [pdf for pdf in others if pdf.reaches(X, q0)]
    fitted = pdfs.MemberValues.of_replicas(run.name, pdfs.at_x(run.xf_at_q0, X))
    plots = _plots_at(q0, [fitted, *values_at(q0, from_q0)])
    remark = "".join(f"{pdf.name} does not cover Q0. " for pdf in others if not from_q0)
    unevolved = "Higher scales and luminosities need the command nnpdf evolve."
    try:
        parts = [
            (part.xf(X, _HIGH_SCALE), _luminosities(part, SQRT_S)) for part in run.evolved_batches()
        ]
    except InputError as error:
        if not run.is_n3fit:
            raise
        note_once(gap := f"Not shown: higher scales and luminosities. The cause: {error}")
        parts, unevolved = [], without_folders(gap)
    if not parts:
        yield Section("PDFs", remark + unevolved, plots=plots)
        return
    high, luminosities = (
        pdfs.MemberValues.of_replicas(run.name, np.concatenate(own))
        for own in zip(*parts, strict=True)
    )
    plots += _plots_at(_HIGH_SCALE, [high, *values_at(_HIGH_SCALE, others)])
    yield Section("PDFs", remark.strip(), plots=plots)
    all_sets = [luminosities, *luminosities_at(SQRT_S, others)]
    yield Section("Luminosities", plots=[luminosity_plot(SQRT_S, all_sets)])


def values_at(q: float, sets: Sequence[PdfSet]) -> list[pdfs.MemberValues]:
    """Return x f of each set at this scale, at the x of the figures."""
    return [pdfs.MemberValues(pdf.name, _error_type(pdf), pdf.xf(X, q)) for pdf in sets]


def _error_type(pdf: PdfSet) -> ErrorType:
    """Return a set's error type. One member alone is drawn as a set with no shifts: a line."""
    return pdf.error_type if len(pdf) > 1 else ErrorType("symmhessian")


def _plots_at(q: float, ensembles: Ensembles) -> list[Plot]:
    plots = [pdf_plot(q, ensembles, ratio=False), pdf_plot(q, ensembles, ratio=True)]
    return plots + ([distance_plot(q, ensembles)] if len(ensembles) > 1 else [])


def pdf_plot(q: float, ensembles: Ensembles, *, ratio: bool) -> Plot:
    """Return the 68% band of each parton, or its ratio to the last set's central value."""
    if ratio:
        name, label = "ratios", "ratio"
        caption = f"The same as ratios to the central value of {ensembles[-1].name}."
    else:
        name, label, caption = "pdfs", "$x f(x)$", f"The PDFs at Q = {q:g} GeV, with 68% bands."
    titles = [f"${parton}$ at {q:g} GeV" for parton in _SHOWN.values()]
    ratio_range = (0.5 if q < 10 else 0.2) if ratio else None
    draw = partial(_bands, X, _shown(ensembles), titles, ("$x$", label), ratio_range)
    return Plot(f"{name}_{q:g}_GeV", caption, draw, (10, 5))


def distance_plot(q: float, ensembles: Ensembles) -> Plot:
    """Return the distance between the central values of two sets, for each parton."""
    caption = f"Distances at Q = {q:g} GeV. Statistically equivalent fits have about 1."
    return Plot(f"distances_{q:g}_GeV", caption, partial(_distances, _shown(ensembles)), (10, 3.5))


def _shown(ensembles: Ensembles) -> Ensembles:
    return [e._replace(values=e.values[..., list(map(PARTONS.index, _SHOWN))]) for e in ensembles]


def luminosities_at(sqrt_s: float, sets: Sequence[PdfSet]) -> list[pdfs.MemberValues]:
    """Return the parton luminosities of each set, at the masses of the figure."""
    return [pdfs.MemberValues(s.name, _error_type(s), _luminosities(s, sqrt_s)) for s in sets]


def _luminosities(pdf: PdfSet, sqrt_s: float) -> Array:
    return np.stack([pdfs.luminosities(pdf, m, sqrt_s) for m in _MASSES * (sqrt_s / SQRT_S)], 1)


def luminosity_plot(sqrt_s: float, sets: Ensembles) -> Plot:
    """Return the parton luminosities, as ratios to the last set's central value."""
    masses = _MASSES * (sqrt_s / SQRT_S)
    draw = partial(_bands, masses, sets, _LUMINOSITY_NAMES, ("$M$ (GeV)", "ratio"), 0.3)
    caption = (
        f"At sqrt(s) = {sqrt_s / 1000:g} TeV, as ratios to the central value of {sets[-1].name}."
    )
    return Plot("luminosities", caption, draw, (10, 3))


def _bands(
    x: Array,
    ensembles: Ensembles,
    titles: Sequence[str],
    labels: tuple[str, str],
    ratio_range: float | None,
    figure: Figure,
) -> None:
    bands = [(curves.name, curves.errors.band(curves.values)) for curves in ensembles]
    reference = bands[-1][1][1]
    # A ratio means nothing where its denominator vanishes.
    divisor = (
        np.where(reference == 0, np.nan, reference) if ratio_range else np.ones_like(reference)
    )
    all_axes = panels(figure, len(titles))
    for curve, (axes, title) in enumerate(zip(all_axes, titles, strict=True)):
        for number, (name, values) in enumerate(bands):
            band(axes, x, values[..., curve] / divisor[:, curve], number, name)
        axes.set(xscale="log", title=title, xlabel=labels[0], ylabel=labels[1])
        if ratio_range:
            axes.set_ylim(1 - ratio_range, 1 + ratio_range)
    drop_repeated_labels(all_axes, same_x=True, same_y=bool(ratio_range))
    figure.legend(*all_axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)


def _distances(ensembles: Ensembles, figure: Figure) -> None:
    axes = figure.add_subplot(xscale="log", xlabel="$x$", ylabel="distance", xlim=X[[0, -1]])
    for n, curve in enumerate(pdfs.distance(*ensembles).T):
        label = f"${list(_SHOWN.values())[n]}$"
        axes.plot(X, curve, "-" if n < 4 else "--", color=COLOURS[n % 4], label=label)
    axes.set_ylim(bottom=0)
    figure.legend(loc="outside right upper")


def sum_rule_section(run: Run) -> Section:
    """Return the momentum and valence integrals, beside what they should be."""
    integrals = pdfs.sum_rule_integrals(run.xf_at_q0)
    rows = [
        (n, v, float(integrals[n].mean()), float(integrals[n].std())) for n, v in _EXPECTED.items()
    ]
    table = Table("sum_rules", ("integral", "expected", "mean", "standard deviation"), rows)
    return Section("Sum rules", "At Q0, from x = 1e-9.", [table])


def exponent_section(run: Run) -> Section:
    """Return the effective exponents at small and large x, beside the card's ranges."""
    basis = Basis.of(fitting := run.card.fitting)
    flavours = basis.flavours_of(run.xf_at_q0)
    proposed = pdfs.next_exponent_ranges(flavours, basis)

    def draw(kind: int, x: Array, figure: Figure) -> None:
        exponents = pdfs.effective_exponents(flavours, x)[kind]
        for n, (axes, entry) in enumerate(
            zip(panels(figure, len(proposed)), fitting.basis, strict=True)
        ):
            band(axes, x, band_of_replicas(exponents[..., n]), 0, entry.fl)
            for limit in (entry.smallx, entry.largex)[kind] or ():
                axes.axhline(limit, color=COLOURS[1], linestyle="--")
            label = (r"$\alpha_\mathrm{eff}$", r"$\beta_\mathrm{eff}$")[kind]
            axes.set(title=entry.fl, xlabel="$x$", ylabel=label, xscale=("log", "linear")[kind])
        drop_repeated_labels(figure.axes, same_x=True)

    def text(limits: Sequence[float] | None) -> str:
        return "from {:g} to {:g}".format(*limits) if limits else ""

    rows = [
        [e.fl, *map(text, (e.smallx, proposed[e.fl]["smallx"], e.largex, proposed[e.fl]["largex"]))]
        for e in fitting.basis
    ]
    header = ("flavour", "smallx", "next smallx", "largex", "next largex")
    plots = [
        Plot(
            f"exponents_{name}",
            f"At {name} x. The card's range is dashed.",
            partial(draw, n, x),
            (10, 5),
        )
        for n, (name, x) in enumerate(
            [("small", np.geomspace(1e-6, 1e-3, 30)), ("large", np.linspace(0.6, 0.95, 30))]
        )
    ]
    text_ = "The command nnpdf iterate writes a card with the next ranges."
    return Section("Effective exponents", text_, [Table("exponents", header, rows)], plots)
