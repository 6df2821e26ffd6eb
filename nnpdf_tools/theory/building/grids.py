"""Evolve a PineAPPL grid, DIS or hadronic, into an FK table."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from pineappl.boc import BinsWithFillLimits, Channel, Order
from pineappl.evolution import OperatorSliceInfo
from pineappl.grid import Grid
from pineappl.pids import PidBasis
from pineappl.subgrid import ImportSubgridV1

from nnpdf_tools.arrays import Array, Bool
from nnpdf_tools.console import notice
from nnpdf_tools.data.theory_card import ORDERS, TheoryCard
from nnpdf_tools.errors import InputError
from nnpdf_tools.evolution.coupling import coupling, coupling_in_terms_of_varied, lowest_scale
from nnpdf_tools.evolution.nodes import NODES, interpolation
from nnpdf_tools.evolution.operators import Operator
from nnpdf_tools.pdf.bases import EVOLUTION_IDS, PARTONS
from nnpdf_tools.pdf.grids import Q_MAX, X_MIN
from nnpdf_tools.theory.fktable import FkTable
from nnpdf_tools.theory.pineappl_file import check_protons, from_pineappl, pineappl_errors_as


def read_grid(path: Path) -> Any:
    """Read a PineAPPL grid, or raise an InputError if its file is damaged."""
    with pineappl_errors_as(f"{path} is not a whole PineAPPL grid. Copy it again."):
        return Grid.read(str(path))


def evolve_grid(path: Path, theory: TheoryCard, operator: Operator) -> FkTable:
    """Make an FK table from a grid, by evolving from Q0 to each of its scales.

    It takes the orders of QCD up to the theory's, and no electroweak correction. Bins that need a
    scale below the theory's lowest stay empty, and a fit refuses them.
    """
    grid = read_grid(path)
    check_protons(path, grid.convolutions)
    if grid.pid_basis != PidBasis.Pdg:
        grid.rotate_pid_basis(PidBasis.Pdg)
    kept = Order.create_mask(grid.orders(), theory.PTO + 1, 0, False)
    grid.delete_orders(np.flatnonzero(~kept).tolist())
    _note_missing_orders(path, [order.as_tuple()[0] for order in grid.orders()], theory)
    # Give each bin its own limits, since evolution would add up bins that have the same ones.
    widths = grid.bin_normalizations()
    grid.set_bwfl(BinsWithFillLimits.from_fill_limits(np.arange(grid.bins() + 1.0).tolist()))
    if theory.XIR != 1:
        _vary_renormalisation_scale(grid, theory)
    mask = np.ones(len(grid.orders()), bool)
    evolved = _bins_above(grid, mask, lowest_scale(theory) ** 2 * (1 - 1e-9))
    grid.delete_bins(np.flatnonzero(~evolved).tolist())
    needs = grid.evolve_info(mask)
    q = np.sqrt([*needs.fac1, *needs.ren1])
    if len(q) == 0:
        raise InputError(f"{path} has nothing above Q0 at this theory's order. Remove its dataset.")
    if q.max() > Q_MAX or min(needs.x1) < X_MIN:
        raise InputError(
            f"{path} needs Q up to {q.max():g} GeV and x from {min(needs.x1):g}, "
            f"but tables reach only {Q_MAX:g} GeV and x = {X_MIN:g}. Remove its dataset."
        )
    varied = (theory.XIR * np.sqrt(needs.ren1)).tolist()
    alpha_s = [4 * np.pi * coupling(theory, mu, theory.active_flavours(mu)) for mu in varied]
    with pineappl_errors_as(f"PineAPPL cannot evolve {path}. Check it with `pineappl convolve`."):
        table = grid.evolve(
            [_slices(needs, h.convolution_types, theory.Q0, operator) for h in grid.convolutions],
            mask,
            (1.0, 1.0, 1.0),
            needs.ren1,
            alpha_s,
        )
    ours = from_pineappl(table)
    weights = np.zeros((len(widths), *ours.weights.shape[1:]))
    weights[evolved] = ours.scaled(table.bin_normalizations() / widths[evolved]).weights
    return replace(ours, weights=weights)


def _vary_renormalisation_scale(grid: Any, theory: TheoryCard) -> None:
    """Add the terms that make the grid a series in alpha_s(XIR Q), up to its highest order.

    They follow from the running of the coupling, so the grid need not have its own logarithms.
    """
    orders = [order.as_tuple() for order in grid.orders()]
    highest = max((order[0] for order in orders), default=0)
    layout = grid.bwfl(), grid.convolutions, grid.interpolations, grid.kinematics, grid.scales
    added = []
    for number, (power, *others) in enumerate(orders):
        for more in range(1, highest - power + 1) if power else ():
            order, channels = Order(power + more, *others), list(map(Channel, grid.channels()))
            added.append(terms := Grid(grid.pid_basis, channels, [order], *layout))
            for place in np.ndindex(grid.bins(), len(channels)):
                if not (subgrid := grid.subgrid(number, *place)).is_empty():
                    nodes, weights = subgrid.node_values, subgrid.to_array(subgrid.shape)
                    flavours = [theory.active_flavours(q2**0.5) for q2 in nodes[0]]
                    series = [coupling_in_terms_of_varied(power, nf, theory.XIR) for nf in flavours]
                    factors = np.array(series)[:, more] / (4 * np.pi) ** more
                    scaled = np.ascontiguousarray((weights.T * factors).T)
                    terms.set_subgrid(0, *place, ImportSubgridV1(scaled, nodes).into())
    for terms in added:
        grid.merge(terms)


def _bins_above(grid: Any, mask: Any, lowest: float) -> Bool[Array, "bin"]:
    """Tell which bins need no Q^2 below `lowest`, by convolving with a PDF that is NaN there."""
    needs = grid.evolve_info(mask)
    if min([*needs.fac1, *needs.ren1], default=lowest) >= lowest:
        return np.ones(grid.bins(), bool)

    def probe(*arguments: float) -> float:
        return 1.0 if arguments[-1] >= lowest else np.nan

    hadrons = grid.convolutions
    return np.asarray(np.isfinite(grid.convolve(hadrons, [probe] * len(hadrons), probe, mask)))


def _note_missing_orders(path: Path, powers: list[int], theory: TheoryCard) -> None:
    if powers and (reached := max(powers) - min(powers)) < theory.PTO:
        notice(
            f"Note: {path.name} is {ORDERS[reached]}, in a theory that is {theory.order_name}. "
            "Give its dataset a C-factor.",
            any_rank=True,
        )


def _slices(needs: Any, kind: Any, q0: float, operator: Operator) -> Iterator[tuple[Any, Any]]:
    """Yield the operator at each scale of the grid, as it acts on f and not on x f."""
    x, pids = np.asarray(needs.x1), list(needs.pids1)
    partons = np.eye(len(PARTONS))[[PARTONS.index(pid or 21) for pid in pids]]
    weights = np.einsum("ip,xn->ixpn", partons, interpolation(x) / x[:, None])
    components = [EVOLUTION_IDS[component] for component in operator.components]
    for q2 in needs.fac1:
        info = OperatorSliceInfo(q0**2, components, NODES, q2, pids, x, PidBasis.Evol, kind)
        yield info, np.ascontiguousarray(operator.weights_at_q0(weights, q2**0.5) * NODES)
