"""Checks of any LHAPDF set, by what its own header says of it."""

from collections.abc import Callable
from itertools import pairwise
from math import inf, isclose, log, pi
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.errors import InputError
from nnpdf_tools.evolution.coupling import beta
from nnpdf_tools.pdf.bases import ANTIQUARKS, PARTONS, QUARKS
from nnpdf_tools.pdf.pdf_set import PdfSet
from nnpdf_tools.pdf.subgrid import Subgrid, interpolation_weights
from nnpdf_tools.pdf.sum_rules import quadrature

_NEEDED = ("Format", "NumMembers", "Flavors", "ErrorType", "XMin", "XMax", "QMin", "QMax")
_HEAVY = {4: "Charm", 5: "Bottom", 6: "Top"}
ABSENT = 1e-6  # of x f. Sets hold rounding errors in the place of a parton that they lack.
_PRINTED = 1e-4  # how far two copies of one number may differ, since sets round them
_MOMENTUM_TOLERANCE, _VALENCE_TOLERANCE = 5e-3, 2e-2
_LEAK = 3.0  # what lies below a set's lowest x, at most, in units of its last unit of ln x
_ALPHA_S_TOLERANCE = 1e-3
# An expanded coupling's slope is up to 3% from the exact one's, and a quark changes it by 8%.
_SLOPE_TOLERANCE, _SLOPE_FROM = 0.04, 3.0


class Finding(NamedTuple):
    """Whether a check is passed, or None if it does not apply, and what it found."""

    passed: bool | None
    detail: str


def audit(pdf: PdfSet) -> dict[str, Finding]:
    """Run every check on a set."""
    checks: dict[str, Callable[[PdfSet], Finding]] = {
        "header": _header,
        "members": _members,
        "sum rules": _sum_rules,
        "thresholds": _thresholds,
        "alpha_s": _alpha_s,
    }
    findings = {}
    for name, check in checks.items():
        try:
            findings[name] = check(pdf)
        except InputError as error:
            findings[name] = Finding(False, str(error))
        except KeyError as error:
            findings[name] = Finding(False, f"the header has no {error.args[0]}")
        except (IndexError, TypeError, ValueError) as error:
            findings[name] = Finding(False, f"a value of the header is wrong: {error}")
    return findings


def _finding(faults: list[str], otherwise: str) -> Finding:
    return Finding(not faults, "; ".join(faults) or otherwise)


def _header(pdf: PdfSet) -> Finding:
    header, grids = pdf.header, pdf.subgrids
    if missing := [key for key in _NEEDED if key not in header]:
        return Finding(False, f"it has no {', '.join(missing)}")
    reach = {"XMin": max(grid.x[0] for grid in grids), "QMin": grids[0].q[0]}
    reach |= {"XMax": min(grid.x[-1] for grid in grids), "QMax": grids[-1].q[-1]}
    faults = [
        f"{key} is {float(header[key]):g}, but the grid ends at {end:g}"
        for key, end in reach.items()
        if (float(header[key]) / end - 1) * (-1 if "Min" in key else 1) > _PRINTED
    ]
    listed = [int(parton) or 21 for parton in header["Flavors"]]
    if unlisted := [str(p) for p in PARTONS if p not in listed and _has(grids, p)]:
        faults.append(f"Flavors lacks {', '.join(unlisted)}, which LHAPDF then gives as zero")
    return _finding(faults, "its ranges and flavours are those of the grid")


def _has(grids: list[Subgrid], parton: int) -> bool:
    return any((np.abs(grid.xf[..., PARTONS.index(parton)]) > ABSENT).any() for grid in grids)


def _members(pdf: PdfSet) -> Finding:
    finite = np.all([np.isfinite(grid.xf).all(axis=(1, 2, 3)) for grid in pdf.subgrids], axis=0)
    faults = [f"member {member} is not finite" for member in np.flatnonzero(~finite)[:3]]
    is_one_file = Path(pdf.name).suffix == ".dat"
    if not is_one_file and len(pdf) != (promised := int(pdf.header["NumMembers"])):
        faults.append(f"it has {len(pdf)} of its {promised} members")
    if faults or len(pdf) == 1 or pdf.error_type.name != "replicas":
        return _finding(faults, f"all {len(pdf)} are there, and finite")
    for grid in pdf.subgrids:
        replicas = pdf.error_type.of_pdf(grid.xf)[1:]
        mean = replicas.mean(axis=0, dtype=float)
        size = np.maximum(replicas.max(axis=0), -replicas.min(axis=0))
        if (np.abs(grid.xf[0] - mean) > _PRINTED * size + ABSENT).any():
            return Finding(False, "member 0 is not the mean of the replicas")
    return Finding(True, f"all {len(pdf)} are there, and member 0 is the mean of the replicas")


def _sum_rules(pdf: PdfSet) -> Finding:
    """Integrate every member at every Q node, allowing for what lies below the lowest x."""
    if str(pdf.header.get("Particle", 2212)) != "2212":
        return Finding(None, "it is not a proton")
    unit, faults, ranges = np.eye(len(PARTONS)), [], []
    rules = [("momentum", np.ones(len(PARTONS)), 1, 1, _MOMENTUM_TOLERANCE)]
    for n, (quark, number) in enumerate(zip("duscbt", (1, 2, 0, 0, 0, 0), strict=True)):
        valence = unit[QUARKS[n]] - unit[ANTIQUARKS[n]]
        rules.append((f"{quark} - {quark}bar", valence, 0, number, _VALENCE_TOLERANCE))
    q = np.concatenate([grid.q for grid in pdf.subgrids])
    for name, partons, power, target, tolerance in rules:
        parts = [_integrals(grid, partons, power) for grid in pdf.subgrids]
        values, edge = np.concatenate(parts, axis=2)
        excess = np.abs(values - target) - _LEAK * edge
        member, node = np.unravel_index(excess.argmax(), excess.shape)
        if not excess[member, node] <= tolerance:
            faults.append(
                f"{name} is {values[member, node]:.4f}, and not {target}, in member {member} at "
                f"{q[node]:g} GeV"
            )
        ranges += [f"{name} {values.min():.4f} to {values.max():.4f}"] * bool(target)
    return _finding(faults, ", ".join(ranges))


def _integrals(
    grid: Subgrid, partons: Float[Array, "parton"], power: int
) -> Float[Array, "2 member q"]:
    """Return int dx x^power f over the grid, and the integrand's size at its end, per ln x."""
    (x, dx), xf = quadrature(), grid.xf @ partons.astype(grid.xf.dtype)
    weights = dx * x ** (power - 1) * (x >= grid.x[0]) * (x <= grid.x[-1])
    on_nodes = weights @ interpolation_weights(np.log(grid.x), np.log(x), is_cubic=True)
    last = grid.x <= np.e * grid.x[0]
    return np.stack([on_nodes @ xf, grid.x[0] ** power * np.abs(xf[:, last]).max(axis=1)])


def _threshold(pdf: PdfSet, quark: int) -> float:
    """Return where a quark becomes active, as LHAPDF reads it."""
    is_fixed = str(pdf.header.get("FlavorScheme")).lower() == "fixed"
    if quark > float(pdf.header.get("NumFlavors", 6)):
        return inf
    key = f"Threshold{_HEAVY[quark]}"
    return 0.0 if is_fixed else float(pdf.header[key if key in pdf.header else f"M{_HEAVY[quark]}"])


def _thresholds(pdf: PdfSet) -> Finding:
    grids, faults, found = pdf.subgrids, [], []
    for quark, name in ((quark, name.lower()) for quark, name in _HEAVY.items()):
        if not _has(grids, quark) or (at := _threshold(pdf, quark)) <= grids[0].q[0] * (
            1 + _PRINTED
        ):
            continue
        below = [g._replace(xf=g.xf[:, :, g.q < at * (1 - _PRINTED)]) for g in grids]
        above = [g._replace(xf=g.xf[:, :, g.q > at * (1 + _PRINTED)][:, :, :1]) for g in grids]
        is_intrinsic = _has(below, quark)
        if is_intrinsic and quark > 4:
            faults.append(f"{name} is not zero below its threshold, {at:g} GeV")
        elif at < grids[-1].q[-1] and not _has([g for g in above if g.xf.size][:1], quark):
            faults.append(f"{name} is still zero above its threshold, {at:g} GeV")
        elif at < grids[-1].q[-1] and not any(isclose(g.q[0], at, rel_tol=_PRINTED) for g in grids):
            faults.append(
                f"no subgrid starts at {at:g} GeV, so LHAPDF smears out {name}'s threshold"
            )
        where = f"at {at:g} GeV" + ", and intrinsic below" * is_intrinsic
        found.append(f"{name} {where if at < inf else 'is intrinsic'}")
    return _finding(faults, "; ".join(found) or "none lies within the grid")


def _alpha_s(pdf: PdfSet) -> Finding:
    """Compare the table with AlphaS_MZ, and its running with d(1/a) / d ln Q^2 = beta_0 + ..."""
    header, faults = pdf.header, []
    if str(header["AlphaS_Type"]).lower() != "ipol":
        return Finding(None, "it has no table, so LHAPDF computes alpha_s")
    mz, stated = float(header.get("MZ", 91.1876)), float(header["AlphaS_MZ"])
    q, alpha_s = np.array([header["AlphaS_Qs"], header["AlphaS_Vals"]], float)
    if q[0] <= mz <= q[-1] and abs(pdf.alpha_s(mz) / stated - 1) > _ALPHA_S_TOLERANCE:
        faults.append(f"AlphaS_MZ is {stated:g}, but the table gives {pdf.alpha_s(mz):.5f}")
    low, high = pdf.subgrids[0].q[0], pdf.subgrids[-1].q[-1]
    if q[0] > low * (1 + _PRINTED) or q[-1] < high * (1 - _PRINTED):
        faults.append(f"the table covers only {q[0]:g} to {q[-1]:g} GeV")
    order = int(float(header["AlphaS_OrderQCD" if "AlphaS_OrderQCD" in header else "OrderQCD"]))
    thresholds = np.array([_threshold(pdf, quark) for quark in _HEAVY])
    for (low, a_low), (high, a_high) in pairwise(zip(q, alpha_s / (4 * pi), strict=True)):
        is_at_threshold = ((thresholds > low / 1.001) & (thresholds < high * 1.001)).any()
        if low >= _SLOPE_FROM and high > 1.01 * low and not is_at_threshold:
            nf, a = 3 + int((thresholds < low).sum()), 2 / (1 / a_low + 1 / a_high)
            slope = (1 / a_high - 1 / a_low) / (2 * log(high / low))
            expected = sum(b * a**n for n, b in enumerate(beta(nf)[: order + 1]))
            if not abs(slope / expected - 1) < _SLOPE_TOLERANCE:
                faults.append(f"at {low:g} GeV it does not run at {order + 1} loop(s), nf = {nf}")
                break
    return _finding(faults, f"{stated:.5f} at MZ, and it runs at {order + 1} loop(s)")
