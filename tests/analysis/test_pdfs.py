"""Effective exponents, luminosities and distances."""

import numpy as np
import pytest

from nnpdf_tools.analysis import pdfs
from nnpdf_tools.analysis.pdfs import MemberValues, distance
from nnpdf_tools.pdf.bases import PARTONS
from nnpdf_tools.pdf.fit_basis import Basis
from nnpdf_tools.pdf.grids import X_GRID
from nnpdf_tools.pdf.pdf_set import PdfSet
from nnpdf_tools.pdf.subgrid import Subgrid
from nnpdf_tools.pdf.uncertainty import ErrorType


def test_the_next_ranges_are_the_envelope_of_the_effective_exponents():
    alphas = np.linspace(0.5, 1.1, 101)
    xf = X_GRID[:, None] ** (1 - alphas[:, None, None]) * (1 - X_GRID[:, None]) ** 3 * np.ones(2)
    ranges = pdfs.next_exponent_ranges(xf, Basis(("g", "v"), ("g", "v")))
    assert ranges["g"]["smallx"] == pytest.approx([0.392, 1.208], abs=1e-3)
    assert ranges["v"]["smallx"] == pytest.approx([0.392, 1], abs=1e-3)
    betas = [3 - alpha * np.log(x) / np.log(1 - x) for alpha, x in ((1.208, 0.65), (0.392, 0.95))]
    assert ranges["g"]["largex"] == pytest.approx(betas, abs=2e-3)


def test_luminosities_match_an_analytic_integral():
    x, xf = np.geomspace(1e-3, 1, 600), np.zeros((1, 600, 3, 14))
    for parton, power in ((21, 0), (2, 1), (-2, 0)):
        xf[..., PARTONS.index(parton)] = x[:, None] ** power
    tau, flat = 1e-2, np.log(100)
    expected = [flat, 2 * (flat + 1 - tau), flat * (1 + tau) + 2 * (1 - tau), 2 * (1 - tau)]
    ours = pdfs.luminosities(PdfSet("toy", [Subgrid(x, np.array([2.0, 20, 200]), xf)]), 10, 100)[0]
    assert ours == pytest.approx(np.divide(expected, 100), rel=1e-5)


def test_only_replicas_bring_a_sampling_error_to_a_distance():
    replicas = MemberValues.of_replicas("a", np.array([1.0, 3.0]))  # 2 +- 1
    assert distance(replicas, MemberValues.of_replicas("b", np.array([4.0, 6.0]))) == 3 / np.sqrt(2)
    assert (
        distance(replicas, MemberValues("c", ErrorType("symmhessian"), np.array([5.0, 9.0]))) == 3
    )
