"""Write a theory and a card of the full size of NNPDF4.0, for timing.

    python benchmarks/full_size.py SHARED WORK
    NNPDF_THEORY_PATH=WORK/theories nnpdf setupfit WORK/full.yml

The card is SHARED's global.yml with the 19 datasets of NNPDF4.0 that the reference theory lacks.
Their data are real, but their tables are generated: a parton luminosity near each bin's mass and
rapidity, evolved to Q0. So they have the x range, channels and smoothness of real tables, and are
of no use for physics. Each bin is scaled so that NNPDF4.0 misses the data by their own noise.
"""

import sys
from functools import cache
from pathlib import Path

import numpy as np
import yaml

from nnpdf_tools.card.loader import load_card
from nnpdf_tools.data.catalogue import Catalogue
from nnpdf_tools.data.commondata import by_dataset, read_kinematics, read_measurement
from nnpdf_tools.data.covariance import covariance_blocks
from nnpdf_tools.data.cuts import kept_points
from nnpdf_tools.data.dataset import Dataset
from nnpdf_tools.data.theory_card import TheoryCard, find_theory_card
from nnpdf_tools.evolution.nodes import NODES, interpolation, lagrange
from nnpdf_tools.evolution.operators import evolution_operator
from nnpdf_tools.pdf.bases import EVOLUTION, PARTONS, PARTONS_TO_EVOLUTION
from nnpdf_tools.pdf.grids import stretched
from nnpdf_tools.pdf.pdf_set import PdfSet
from nnpdf_tools.theory.fktable import FkTable
from nnpdf_tools.theory.locations import table_path
from nnpdf_tools.theory.pineappl_file import read_fktable, write_fktable

WHOLE_GRID = "NNPDF_POS_GLUON_40"  # a table that has all the theory's x nodes
UNEVEN = {"ATLAS_Z0J_8TEV_PT-M": [8, 8, 8, 20, 20]}  # points in each table, with its shift
TOP_PAIR = 450.0  # GeV, a typical mass
# A bin reaches to both sides in rapidity, and radiation takes it to higher masses.
SIDES, ABOVE = (
    axis.ravel() for axis in np.meshgrid(np.linspace(-1, 1, 9), np.linspace(0, 1, 5) ** 2)
)
SHARES = np.exp(-2 * SIDES**2 - 4 * ABOVE)


def luminosity(dataset: Dataset) -> np.ndarray:
    """Return how much each pair of partons gives to a process."""
    pid = np.array(PARTONS)
    gluon, quark = 1.0 * (pid == 21), 1.0 * (abs(pid) < 6)
    charge = quark * np.where(pid % 2, 1 / 9, 4 / 9)
    annihilation, kind = 1.0 * (pid[:, None] == -pid), dataset.process_type
    if "JET" in kind:
        return np.outer(*[gluon + 4 / 9 * quark] * 2) + 0.05 * np.diag(quark)
    if kind.startswith("HQP"):
        return np.outer(gluon, gluon) + annihilation * quark
    if kind.startswith("DY_CC"):
        sign = 1 if "WP" in dataset.name else -1
        up, down = (1.0 * np.isin(pid, sign * np.array(p)) for p in ((2, 4), (-1, -3)))
        return np.outer(up, down) + 0.3 * np.outer(up + down, gluon)
    compton = 0.3 if "PT" in kind or kind == "PHT" else -0.004
    return annihilation * charge + compton * np.outer(charge, gluon)


def mass_and_rapidity(point: dict[str, float]) -> tuple[float, float, float]:
    """Return the mass of a bin's two partons, their rapidity, and how far that spreads."""
    y = next((point[k] for k in ("y", "abs_y", "eta", "y_t", "y_ttBar") if k in point), None)
    boson = next((point[k] ** 0.5 for k in ("m_ll2", "m_Z2", "m_W2") if k in point), 0.0)
    if "m_jj" in point:
        return point["m_jj"], 0.0, 1.5
    if pt := point.get("pT", point.get("ET")):
        half = abs(y or 0) / 2  # the recoil is central
        return (pt + np.hypot(pt, boson)) * np.cosh(half), half, 1.2
    mass = boson or point.get("m_ll") or point.get("m_ttBar") or TOP_PAIR
    if y is None:
        return mass, 0.0, 2.0
    return (mass, 0.7 * abs(y), 0.8) if "y_t" in point else (mass, abs(y), 0.2)


class TableGenerator:
    """Generates tables on a theory's x nodes, scaled to given predictions of one PDF."""

    def __init__(self, theory: TheoryCard, x: np.ndarray, pdf: PdfSet) -> None:
        self.x, self.pdf, self.q0 = np.sort(x), pdf, theory.Q0
        operator = evolution_operator(theory)
        self.components = [EVOLUTION.index(name) for name in operator.components]
        to_nodes = lagrange(-stretched(self.x, 5), -stretched(NODES, 5))
        self.evolution = cache(lambda log_q: operator.matrix(np.exp(log_q)) @ to_nodes)

    def predict(self, table: FkTable) -> np.ndarray:
        """Return the prediction of the PDF for each bin."""
        return table.predict(self.pdf.xf(table.x, self.q0)[0] @ PARTONS_TO_EVOLUTION.T)

    def table(self, dataset: Dataset, points: list[dict], values: np.ndarray) -> FkTable:
        """Return a table with a bin for each point, which predicts these values."""
        pairs, energy = np.triu_indices(len(self.components)), collision_energy(dataset)
        weights = np.array([self._bin(luminosity(dataset), p, energy)[pairs] for p in points])
        first = np.flatnonzero(weights.any(axis=(0, 1, 2)))[0]
        channels = tuple(map(tuple, np.take(self.components, pairs).T.tolist()))
        table = FkTable(self.x[first:], channels, weights[..., first:, first:])
        return table.scaled(values / self.predict(table))

    def _bin(self, partons: np.ndarray, point: dict[str, float], energy: float) -> np.ndarray:
        mass, y, spread = mass_and_rapidity(point)
        root_tau = min(mass / energy, 0.5)
        y = min(y, np.log(0.6 / root_tau)) + min(spread, -np.log(root_tau)) * SIDES
        x1, x2 = np.minimum(root_tau * np.exp([ABOVE + y, ABOVE - y]), 1)
        evolution = self.evolution(round(np.log(max(mass / 2, 10)) * 8) / 8)
        first = np.searchsorted(self.x, min(x1.min(), x2.min())) - 2  # as far as a cubic reaches
        one, two = (
            np.tensordot(interpolation(x), evolution[..., first:], (1, 1)) for x in (x1, x2)
        )
        two = np.einsum("k,ab,kbdj->kadj", SHARES, partons, two, optimize=True)
        weights = np.tensordot(one, two, ([0, 1], [0, 1])).transpose(0, 2, 1, 3)
        # The hadrons are alike, so each pair of flavours is stored once.
        weights += (
            weights.transpose(1, 0, 3, 2) * ~np.eye(len(weights), dtype=bool)[..., None, None]
        )
        return np.pad(weights, [(0, 0), (0, 0), (first, 0), (first, 0)])


def collision_energy(dataset: Dataset) -> float:
    return 1000 * float(dataset.name.split("_")[2].removesuffix("TEV"))


def noisy_data(datasets: list[Dataset], kept: list[np.ndarray]) -> list[np.ndarray]:
    """Return each dataset's values, with a draw from the covariance added to the kept ones."""
    measurements = list(map(read_measurement, datasets, kept))
    central, random = np.concatenate([m.central for m in measurements]), np.random.default_rng(0)
    noisy = central.copy()
    for block in covariance_blocks(measurements, np.ones(len(central), bool)):
        noisy[block.points] += block.correlated_noise(random.normal(size=len(block.points)))
    parts = by_dataset(measurements, np.maximum(noisy, central / 5))
    return [np.interp(range(d.size), k, v) for d, k, v in zip(datasets, kept, parts, strict=True)]


def write_tables(
    generator: TableGenerator, dataset: Dataset, values: np.ndarray, folder: Path
) -> None:
    def write(name: str, table: FkTable) -> None:
        write_fktable(table_path(folder, name), table, generator.q0, {"origin": "generated"})

    recipe, points = dataset.recipe, read_kinematics(dataset)
    names = recipe.operands[0]
    if recipe.operation == "RATIO":
        if not (total := table_path(folder, recipe.operands[1][0])).exists():
            write(recipe.operands[1][0], generator.table(dataset, [{}], np.ones(1)))
        values = values * recipe.conversion_factor
        values *= generator.predict(read_fktable(total, generator.q0))
    edges = np.cumsum(UNEVEN[dataset.name])[:-1] if dataset.name in UNEVEN else len(names)
    for name, bins in zip(names, np.array_split(range(dataset.size), edges), strict=True):
        bins = bins[recipe.shifts.get(name, 0) :]
        factor = recipe.conversion_factor * recipe.normalization.get(name, 1)
        write(name, generator.table(dataset, [points[n] for n in bins], values[bins] / factor))


def write_full_size(shared: Path, work: Path) -> Path:
    """Write WORK/theories, and return the card."""
    card, whole = (
        yaml.safe_load((shared / "cards" / f"{name}.yml").read_bytes())
        for name in ("global", "nnpdf40-like")
    )
    present = {entry["dataset"] for entry in card["dataset_inputs"]}
    added = [entry for entry in whole["dataset_inputs"] if entry["dataset"] not in present]
    for entry in added:
        entry.pop("cfac", None)
    card["dataset_inputs"] += added
    card["description"] = "The datasets of NNPDF4.0, on tables that are partly generated"
    theory = find_theory_card(card["theory"]["theoryid"])
    real, folder = (p / f"theories/theory_{theory.ID}" for p in (shared / "NNPDF", work))
    for file in real.glob("*/*"):
        (link := folder / file.relative_to(real)).parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(file)
    (path := work / "full.yml").write_text(yaml.safe_dump(card, sort_keys=False))

    catalogue, loaded = Catalogue.of_package(), load_card(path)
    datasets = [
        catalogue.find(d.dataset, d.variant)
        for d in loaded.dataset_inputs
        if d.dataset not in present
    ]
    kept = [kept_points(dataset, loaded, theory) for dataset in datasets]
    pdf = PdfSet.from_folder(shared / "LHAPDF" / card["datacuts"]["t0pdfset"])
    generator = TableGenerator(theory, read_fktable(table_path(real, WHOLE_GRID), theory.Q0).x, pdf)
    for dataset, values in zip(datasets, noisy_data(datasets, kept), strict=True):
        write_tables(generator, dataset, values, folder)
    return path


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    print(write_full_size(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve()))
