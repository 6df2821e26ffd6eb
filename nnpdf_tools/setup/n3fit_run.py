"""A fit of n3fit as a `Run`. What a run has stored is worked out from the installed inputs."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Self, cast

import numpy as np

from nnpdf_tools.analysis.pdfs import at_x
from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.card.loader import load_card
from nnpdf_tools.card.schema import Card
from nnpdf_tools.data.commondata import Measurement
from nnpdf_tools.data.dataset_info import DatasetInfo
from nnpdf_tools.data.fitted import prepare
from nnpdf_tools.data.theory_card import TheoryCard
from nnpdf_tools.errors import InputError
from nnpdf_tools.pdf.bases import in_components
from nnpdf_tools.pdf.fit_basis import Basis
from nnpdf_tools.pdf.pdf_set import PdfSet
from nnpdf_tools.rundir import n3fit_set
from nnpdf_tools.rundir.files import RunDirectory
from nnpdf_tools.rundir.find_sets import find_member, read_set
from nnpdf_tools.rundir.n3fit_files import N3fitFolder
from nnpdf_tools.rundir.n3fit_replicas import (
    check_q0,
    chosen_by_postfit,
    read_at_q0,
    read_figures,
    select_replicas,
)
from nnpdf_tools.rundir.records import Replica, Setup
from nnpdf_tools.rundir.run import Run
from nnpdf_tools.setup.inputs import Inputs, InstalledTheory, find_inputs, find_installed
from nnpdf_tools.setup.n3fit_data import as_fitted, theory_covariance
from nnpdf_tools.setup.reader import CachedReader, cached_blocks
from nnpdf_tools.theory.convolution import PackedTables, convolve

_BATCH = 32  # replicas that are predicted together


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class N3fitRun(Run):
    """A fit of n3fit. Each attribute needs only its own inputs: the PDFs need not even the card.

    `files` is not the fit's folder, but the place for a report.
    """

    folder: N3fitFolder
    is_n3fit: ClassVar[bool] = True

    @classmethod
    def at(cls, folder: N3fitFolder, output: Path | None = None) -> Self:
        """Open a fit. Its report would go into `output`, or else into ./<its name>-nnpdf."""
        files = RunDirectory(output or Path(f"{folder.path.name}-nnpdf"))
        return cls(cast("Card", None), folder.card, files, folder=folder)

    def __reduce__(self) -> tuple[Any, ...]:
        return N3fitRun.at, (self.folder, self.files.path)

    @property
    def card(self) -> Card:
        """The card in filter.yml."""
        return self._cached("card", self._read_card)

    def _read_card(self) -> Card:
        card = load_card(self.source)
        # Unless it is written out, fakedata is false in n3fit.
        is_real = card.closure and "fakedata" not in card.closure.model_fields_set
        if is_real and not self.folder.is_export:
            return card.model_copy(update={"closuretest": None})
        return card

    @property
    def path(self) -> Path:
        """The fit's folder."""
        return self.folder.path

    @property
    def name(self) -> str:
        """The name of that folder."""
        return self.path.name

    @property
    def description(self) -> str:
        """The card's description."""
        return str(self.folder.setting("description") or "")

    @property
    def theory(self) -> TheoryCard:
        """The card of the fit's theory."""
        return self._cached("theory", lambda: n3fit_set.theory_of(self.folder))

    @property
    def q0(self) -> float:
        """The scale in GeV at which the replicas were fitted."""
        return read_at_q0(self.folder, self.members[0])[0]

    @property
    def members(self) -> list[int]:
        """The ids of the chosen replicas. Member n of the set is the n-th of them."""
        return list(self._selection[0])

    @property
    def vetoes(self) -> dict[int, str]:
        """The reason for each replica that was rejected."""
        return dict(self._selection[1])

    @property
    def _selection(self) -> tuple[list[int], dict[int, str]]:
        return self._cached("selection", lambda: select_replicas(self.folder))

    def replica_ids(self) -> list[int]:
        """Return the ids of all the replicas that have finished."""
        return self.folder.replica_ids()

    def summary(self, replica: int) -> dict[str, Any]:
        """Return the figures that n3fit recorded for a replica."""
        return {k: v for k, v in read_figures(self.folder, replica).items() if k != "exponents"}

    def history(self, replica: int) -> Float[Array, "hundred 2"]:
        """Return no history: n3fit logs losses with their penalties, summed over replicas."""
        return np.empty((0, 2))

    @property
    def replicas(self) -> Sequence[Replica]:
        """The chosen replicas, with no weights, and with predictions if the tables are there."""
        predictions: Sequence[Any] = [None] * len(self.members)
        with suppress(InputError):
            predictions = list(self.predictions)
        common = partial(Replica, stack_width=1, inputs_digest="")
        return tuple(
            common(**read_figures(self.folder, n), history=self.history(n), xf=xf, prediction=own)
            for n, xf, own in zip(self.members, self.xf_at_q0, predictions, strict=True)
        )

    @property
    def xf_at_q0(self) -> Float[Array, "replica grid parton"]:
        """Each chosen replica as it was fitted."""
        return self._cached(
            "xf", lambda: np.array([read_at_q0(self.folder, n)[1] for n in self.members])
        )

    @property
    def pdf(self) -> PdfSet:
        """The set that postfit made, or would make."""
        return self._cached("pdf", lambda: read_set(str(self.path)))

    def evolved_batches(self) -> Iterator[PdfSet]:
        """Yield the chosen replicas at all scales, a few at a time."""
        return n3fit_set.evolved_batches(self.folder, self.members)

    @property
    def origin(self) -> dict[str, str]:
        """Which program fitted, chose and evolved the replicas."""
        is_evolved = n3fit_set.evolved_files(self.folder, self.members)
        is_theirs = not self.folder.is_export
        return {
            "fitted by": "n3fit" if is_theirs else "nnpdf-tools",
            "chosen by": "postfit"
            if is_theirs and chosen_by_postfit(self.folder)
            else "nnpdf-tools",
            "evolved by": "evolven3fit" if is_evolved else "nnpdf-tools",
        }

    @property
    def inputs(self) -> Inputs:
        """The datasets, with the points that the fit kept."""
        return self._cached("inputs", lambda: as_fitted(find_inputs(self), self.folder, self.card))

    @property
    def installed_theory(self) -> InstalledTheory:
        """The fit's theory, and the folder of its tables."""
        return find_installed(self.card.theory.theoryid)

    @property
    def datasets(self) -> Sequence[DatasetInfo]:
        """The role and the kinematics of each dataset, positivity set and integrability set."""
        cuts = self.inputs.data + self.inputs.constraints
        return self._cached(
            "datasets", lambda: tuple(DatasetInfo.of(cut.dataset, cut.kept) for cut in cuts)
        )

    @property
    def measurements(self) -> Sequence[Measurement]:
        """The values and the errors of each dataset."""
        return self._cached("data", lambda: tuple(CachedReader().measurements(self.inputs.data)))

    @property
    def predictions(self) -> Float[Array, "replica point"]:
        """Each chosen replica's prediction for each row of `data`, from the installed tables."""
        return self._cached("predictions", self._predict)

    def _predict(self) -> Float[Array, "replica point"]:
        tables, size = self._tables, sum(len(cut.kept) for cut in self.inputs.data)
        check_q0(self.folder, self.members[0], self.theory)
        xf = at_x(in_components(self.xf_at_q0, Basis.of(self.card.fitting).components), tables.x)
        batches = np.split(xf.transpose(1, 2, 0), range(_BATCH, len(xf), _BATCH), axis=2)
        return np.concatenate([convolve(tables, batch)[:size].T for batch in batches])

    @property
    def _tables(self) -> PackedTables:
        def read() -> PackedTables:
            theory, basis = self.installed_theory, Basis.of(self.card.fitting).to_evolution
            cuts = self.inputs.data + self.inputs.constraints
            return CachedReader().tables(theory, cuts, basis, np.float32, None)[0]

        return self._cached("tables", read)

    def _read_setup(self) -> Setup:
        card, tables, inputs = self.card, self._tables, self.inputs
        t0_theory = find_installed(card.theory.for_t0)
        t0 = CachedReader().prediction(t0_theory, inputs.data, find_member(card.datacuts.t0pdfset))
        theory = theory_covariance(inputs, self.folder, card)
        return Setup(
            theory=inputs.theory,
            data=prepare(card, self.measurements, t0, theory, card.fitted, cached_blocks),
            t0=t0,
            correlated=[],  # only training needs these
            tables=tables,
            constraint_sizes=np.array([len(cut.kept) for cut in inputs.constraints], int),
            inputs_digest="",
            methodologies=[],
            starts={},
            theory_covariance=theory,
        )

    def _state(self) -> object:
        return self.folder.state()
