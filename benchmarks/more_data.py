"""Time a fit with generated copies of a run's data and tables, as a Markdown table.

    python benchmarks/more_data.py RUN WORK

RUN needs only its card.yml and setup.h5. Each copy has tables of its own, and is uncorrelated
with the others. Ten copies of a global fit's data need about 8 GB.
"""

import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import yaml
from timing import command, fresh_card

from nnpdf_tools.card.loader import load_card
from nnpdf_tools.data.covariance import correlated_points
from nnpdf_tools.data.fitted import combine
from nnpdf_tools.rundir.records import Setup, read_setup, read_sources, write_setup
from nnpdf_tools.theory.convolution import FIRST_TABLE_ROW, PackedTables

REPLICAS, SHORT, LONG = 8, 99, 2099


def repeated_tables(tables: PackedTables, points: int, copies: int) -> PackedTables:
    """Each row of a copy follows that of the original, with a small factor of its own."""
    random = np.random.default_rng(0)

    def varied(rows: np.ndarray) -> np.ndarray:
        many = np.repeat(rows, copies, axis=0)
        np.multiply(many.T, random.normal(1, 1e-3, len(many)), out=many.T, casting="same_kind")
        return many

    old = tables.terms()
    new = [
        np.where(old < FIRST_TABLE_ROW, old, FIRST_TABLE_ROW + (old - FIRST_TABLE_ROW) * copies + n)
        for n in range(copies)
    ]
    terms = np.hstack([*(part[:, :points] for part in new), new[0][:, points:]])
    quadratic = tuple(forms._replace(matrices=varied(forms.matrices)) for forms in tables.quadratic)
    return tables.with_rows(varied(tables.linear), terms)._replace(quadratic=quadratic)


def repeated(setup: Setup, copies: int) -> tuple[Setup, float]:
    """Also return the seconds that the covariance took."""
    measurements = [
        replace(m, name=f"{n}{m.name}", nuisances=tuple(k and f"{k}{n}" for k in m.nuisances))
        for n in range(copies)
        for m in setup.data.measurements
    ]
    start, t0 = time.monotonic(), np.tile(setup.t0, copies)
    data, correlated = combine(measurements, t0), correlated_points(measurements, None)
    seconds, tables = time.monotonic() - start, repeated_tables(setup.tables, len(setup.t0), copies)
    return replace(setup, data=data, t0=t0, correlated=correlated, tables=tables), seconds


def main(run: Path, work: Path) -> None:
    work.mkdir(parents=True, exist_ok=True)
    card = yaml.safe_load((run / "card.yml").read_bytes())
    card |= {"diagonal_basis": True, "replicas": REPLICAS}
    print("| points | covariance | start-up | step | memory |\n|--:|--:|--:|--:|--:|")
    for copies in (1, 10):
        (setup, covariance), fits = repeated(read_setup(run / "setup.h5"), copies), []
        datasets = [{"dataset": m.name} for m in setup.data.measurements]
        for epochs in (SHORT, LONG):
            path = fresh_card(work / "more.yml", card | {"dataset_inputs": datasets}, epochs)
            write_setup(
                work / "more/setup.h5", load_card(path), setup, read_sources(run / "setup.h5")
            )
            fits.append(command("fit", path, "-o", work / "more"))
        step = (fits[1].seconds - fits[0].seconds) / (LONG - SHORT) / REPLICAS
        print(
            f"| {len(setup.t0)} | {covariance:.1f} s | {fits[0].seconds:.0f} s | "
            f"{1e3 * step:.2f} ms | {fits[1].megabytes} MB |",
            flush=True,
        )


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve())
