"""The slow parts of a set-up, taken from the user's cache if it has them."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from nnpdf_tools.arrays import Array, Float, Int
from nnpdf_tools.data.commondata import Measurement, read_measurement
from nnpdf_tools.data.covariance import Block, correlated_points, covariance_blocks
from nnpdf_tools.data.user_covariance import UserMatrix, parse_user_matrix
from nnpdf_tools.pdf.pdf_set import PdfSet
from nnpdf_tools.pdf.reading import info_path
from nnpdf_tools.setup.inputs import CutDataset, InstalledTheory, table_files
from nnpdf_tools.setup.predictions import predict, predict_all, read_observables
from nnpdf_tools.storage.cache import cached
from nnpdf_tools.storage.digests import sha256_of
from nnpdf_tools.theory.convolution import HadronicTables, PackedTables
from nnpdf_tools.theory.observables import Observable
from nnpdf_tools.theory.older_layout import is_older
from nnpdf_tools.theory.packing import pack


class CachedReader:
    """Reads a set-up's inputs. A file is known by its content, not by its name or date."""

    def __init__(self) -> None:
        self.digest = cache(sha256_of)

    def measurements(self, cuts: list[CutDataset]) -> list[Measurement]:
        """Return the values and the errors of the points that pass the cuts."""
        found = self._cached(
            [
                "data",
                [(c.dataset.name, c.dataset.size, len(c.dataset.files), c.kept) for c in cuts],
            ],
            [file for cut in cuts for file in cut.dataset.files],
            lambda: [read_measurement(cut.dataset, cut.kept) for cut in cuts],
        )
        return [Measurement(**m | {"nuisances": tuple(m["nuisances"])}) for m in found]

    def tables(
        self,
        theory: InstalledTheory,
        cuts: list[CutDataset],
        basis: Float[Array, "evolution flavour"],
        dtype: type,
        member: Path | None,
    ) -> tuple[PackedTables, Float[Array, "point"] | None]:
        """Return the packed tables, and a PDF's prediction of the data, from one pass."""

        def compute() -> object:
            pdf, t0 = member and PdfSet.from_file(member), []

            def observables() -> Iterator[Observable]:
                for observable, cut in zip(read_observables(theory, cuts), cuts, strict=True):
                    if pdf and cut.dataset.role == "data":
                        t0.append(predict(cut, observable, pdf, theory.card.Q0))
                    yield observable.on_common_nodes() if is_older(theory.folder) else observable

            return pack(observables(), basis, dtype), np.concatenate(t0) if t0 else None

        what = ["tables", basis, dtype.__name__]
        fields, t0 = self._of_tables(what, theory, cuts, member, compute)
        tables = PackedTables(*fields)
        return tables._replace(quadratic=tuple(map(HadronicTables._make, tables.quadratic))), t0

    def prediction(
        self, theory: InstalledTheory, cuts: list[CutDataset], member: Path
    ) -> Float[Array, "point"]:
        """Return a PDF's prediction of these datasets."""

        def compute() -> object:
            return predict_all(theory, cuts, [PdfSet.from_file(member)])[0]

        return np.asarray(self._of_tables("prediction", theory, cuts, member, compute))

    def user_matrix(self, path: Path) -> UserMatrix:
        """Return the matrix in a CSV file."""
        return UserMatrix(*self._cached("matrix", [path], lambda: parse_user_matrix(path)))

    def _of_tables(
        self,
        what: object,
        theory: InstalledTheory,
        cuts: list[CutDataset],
        member: Path | None,
        compute: Callable[[], object],
    ) -> Any:
        files = [member, info_path(member.parent)] if member else []
        files += [
            f for c in cuts for f in table_files(c.dataset, c.variants, c.cfactors, theory.folder)
        ]
        recipes = [
            (c.dataset.role, c.dataset.size, c.dataset.recipe, c.cfactors, c.kept) for c in cuts
        ]
        return self._cached([what, theory.card.Q0, bool(member), recipes], files, compute)

    def _cached(self, facts: object, files: list[Path], compute: Callable[[], object]) -> Any:
        digests = list(map(self.digest, files))
        # A file may be replaced while it is read.
        return cached([facts, digests], compute, lambda: list(map(sha256_of, files)) == digests)


def cached_blocks(*arguments: Any) -> tuple[Block, ...]:
    """Return `covariance_blocks` of these arguments."""
    found = cached(["blocks", arguments], lambda: covariance_blocks(*arguments))
    return tuple(Block(**block) for block in found)


def cached_groups(
    measurements: Sequence[Measurement], theory: Float[Array, "point point"] | None
) -> list[Int[Array, "point"]]:
    """Return `correlated_points` of these arguments."""
    inputs = ["groups", measurements, theory]
    return list(cached(inputs, lambda: correlated_points(measurements, theory)))
