"""The sections on the PDFs themselves."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from nnpdf_tools.analysis import pdfs
from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.card.fitting import Fitting
from nnpdf_tools.pdf.bases import PARTONS
from nnpdf_tools.pdf.pdf_set import PdfSet
from nnpdf_tools.pdf.uncertainty import band_of_replicas
from nnpdf_tools.report.parts import COLOURS, Plot, Section, Table, band, panels

X = np.concatenate([np.geomspace(1e-5, 0.1, 60, endpoint=False), np.linspace(0.1, 0.9, 50)])

_SHOWN = {21: "g", 2: "u", 1: "d", 3: "s", -2: r"\bar u", -1: r"\bar d", -3: r"\bar s", 4: "c"}
_ROOT_S = 13600.0
_MASSES = np.geomspace(15, 5000, 25)  # from where x = 1e-6 is enough
_LUMINOSITY_NAMES = ("$gg$", "$qg$", "$qq$", r"$q\bar q$")
_EXPECTED = {"momentum": 1, "u valence": 2, "d valence": 1, "s valence": 0, "c valence": 0}

Ensembles = Sequence[pdfs.MemberValues]  # each with [member, x, curve]; the run's own is first


def pdf_section(by_scale: Mapping[float, Ensembles], text: str) -> Section:
    plots = []
    for q, ensembles in by_scale.items():
        shown = [
            c._replace(values=c.values[..., list(map(PARTONS.index, _SHOWN))]) for c in ensembles
        ]
        titles, where = [f"${name}$" for name in _SHOWN.values()], f"at Q = {q:g} GeV"
        for name, caption, label, ratio in (
            ("pdfs", f"The PDFs {where}, with 68% bands.", "$x f(x)$", None),
            (
                "ratios",
                f"The same as ratios to the central value of {shown[-1].name}.",
                "ratio",
                0.5 if q < 10 else 0.2,
            ),
        ):
            draw = partial(_bands, X, shown, titles, ("$x$", label), ratio)
            plots.append(Plot(f"{name}_{q:g}_GeV", caption, draw, (10, 5)))
        if len(shown) > 1:
            caption = f"Distances {where}. Statistically equivalent fits have about 1."
            plots.append(
                Plot(f"distances_{q:g}_GeV", caption, partial(_distances, shown), (10, 3.5))
            )
    return Section("PDFs", text, plots=plots)


def luminosity_section(sets: Sequence[PdfSet]) -> Section:
    values = [
        pdfs.MemberValues(
            pdf.name, pdf.errors, np.stack([pdfs.luminosities(pdf, m, _ROOT_S) for m in _MASSES], 1)
        )
        for pdf in sets
    ]
    draw = partial(_bands, _MASSES, values, _LUMINOSITY_NAMES, ("$M$ (GeV)", "ratio"), 0.3)
    caption = (
        f"At sqrt(s) = {_ROOT_S / 1000:g} TeV, as ratios to the central value of {sets[-1].name}."
    )
    return Section("Luminosities", plots=[Plot("luminosities", caption, draw, (10, 3))])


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
    figure.legend(*all_axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)


def _distances(ensembles: Ensembles, figure: Figure) -> None:
    axes = figure.add_subplot(xscale="log", xlabel="$x$", ylabel="distance", xlim=X[[0, -1]])
    for n, curve in enumerate(pdfs.distance(*ensembles).T):
        label = f"${list(_SHOWN.values())[n]}$"
        axes.plot(X, curve, "-" if n < 4 else "--", color=COLOURS[n % 4], label=label)
    axes.set_ylim(bottom=0)
    figure.legend(loc="outside right upper")


def sum_rule_section(xf: Float[Array, "replica grid parton"]) -> Section:
    integrals = pdfs.sum_rule_integrals(xf)
    rows = [
        (n, v, float(integrals[n].mean()), float(integrals[n].std())) for n, v in _EXPECTED.items()
    ]
    table = Table("sum_rules", ("integral", "expected", "mean", "standard deviation"), rows)
    return Section("Sum rules", "At Q0, from x = 1e-9.", [table])


def exponent_section(xf: Float[Array, "replica grid parton"], fitting: Fitting) -> Section:
    flavours = pdfs.in_fit_basis(xf, fitting)
    proposed = pdfs.next_exponent_ranges(flavours, fitting.flavours)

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
