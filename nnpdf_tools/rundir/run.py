"""A run: a card, its directory, and the data and results that the directory holds."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np

from nnpdf_tools.arrays import Array, Float, read_only
from nnpdf_tools.card.loader import load_card
from nnpdf_tools.card.schema import Card
from nnpdf_tools.data.commondata import Measurement
from nnpdf_tools.data.dataset_info import DatasetInfo
from nnpdf_tools.data.theory_card import TheoryCard
from nnpdf_tools.errors import InputError, check_choice
from nnpdf_tools.pdf.pdf_set import PdfSet
from nnpdf_tools.rundir import stored
from nnpdf_tools.rundir.consistency import differences_from
from nnpdf_tools.rundir.evolved_set import evolved_batches, evolved_set
from nnpdf_tools.rundir.files import RunDirectory
from nnpdf_tools.rundir.index import index_of
from nnpdf_tools.rundir.records import (
    Replica,
    Setup,
    read_replicas,
    read_setup,
    read_sources,
    read_theory,
    replica_summary,
    stacked,
)
from nnpdf_tools.rundir.staleness import chosen_replicas, evolved_by
from nnpdf_tools.rundir.tables import Grouping, chi2_frame, data_frame

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """A fit and its results. Get one from `open_run` or `run`.

    Results are read when they are first asked for, and again if the run has changed since. They
    are those of the replicas that `postfit` chose. Arrays are read-only: copy one to change it.
    """

    _card: Card
    source: Path  # the file that the card was read from
    files: RunDirectory
    is_live: bool = False  # whether it follows changes of card.yml; a stage keeps its card
    _cache: dict[str, Any] = field(default_factory=dict, init=False)
    is_n3fit: ClassVar[bool] = False  # see setup/n3fit_run.py

    def __repr__(self) -> str:
        return f"<Run {self.path}>"

    def __fspath__(self) -> str:
        return str(self.path)

    def __reduce__(self) -> tuple[Any, ...]:
        return Run, (self._card, self.source, self.files, self.is_live)

    @property
    def card(self) -> Card:
        """The card of the fit. Each key is an attribute, such as `parameters.epochs`."""
        return self._cached("card", lambda: load_card(self.source)) if self.is_live else self._card

    @property
    def path(self) -> Path:
        """The run directory."""
        return self.files.path

    @property
    def name(self) -> str:
        """The name of the run's LHAPDF set."""
        return self.files.lhapdf.name

    @property
    def description(self) -> str:
        """The card's description."""
        return self.card.description

    @property
    def is_given_as_directory(self) -> bool:
        """Whether the card is the run's own copy."""
        return self.files.card.exists() and self.files.card.samefile(self.source)

    @property
    def setup(self) -> Setup:
        """The data, covariance and FK tables that the fit used."""
        return self._cached("setup", self._read_setup)

    @property
    def theory(self) -> TheoryCard:
        """The theory's card. Each key is an attribute, such as `alphas` or `Q0`."""
        return self._cached("theory", lambda: read_theory(self.files.setup))

    @property
    def q0(self) -> float:
        """The scale in GeV at which the replicas were fitted."""
        return self.theory.Q0

    @property
    def measurements(self) -> Sequence[Measurement]:
        """The values and the errors of each dataset."""
        return self.setup.data.measurements

    @property
    def datasets(self) -> Sequence[DatasetInfo]:
        """The role and the kinematics of each dataset, positivity set and integrability set."""
        return self._cached("datasets", lambda: tuple(read_sources(self.files.setup).datasets))

    @property
    def data(self) -> "pd.DataFrame":
        """A row for each point that passes the cuts, in the order of `predictions`.

        The columns are `dataset`, `index` (in the dataset, before the cuts), `experiment`,
        `process`, `fitted`, the kinematic variables (NaN where a dataset has none of that name),
        `value`, and the experimental `error` with its `uncorrelated_error` and `correlated_error`.
        """
        return data_frame(self)

    @property
    def members(self) -> list[int]:
        """The ids of the chosen replicas. Member n of the set is the n-th of them."""
        return list(self._cached("members", lambda: chosen_replicas(self)))

    @property
    def vetoes(self) -> dict[int, str]:
        """The reason for each replica that `postfit` rejected."""
        rejected = stored.read(self.files.postfit, "postfit", ["rejected"])["rejected"]
        return {entry["id"]: entry["reason"] for entry in rejected}

    def replica_ids(self) -> list[int]:
        """Return the ids of all the replicas that have finished, failed ones included."""
        return self.files.replica_ids()

    def summary(self, replica: int) -> dict[str, Any]:
        """Return how a finished replica did: its status, its chi2 and its epochs."""
        return replica_summary(self.files, replica)

    def history(self, replica: int) -> Float[Array, "hundred 2"]:
        """Return a replica's training and validation chi2 per point, every hundred epochs."""
        return np.asarray(index_of(self.files).read("replica", replica, ["history"])["history"])

    @property
    def replicas(self) -> Sequence[Replica]:
        """The chosen replicas, each with its chi2, its history, its weights and its PDF at Q0."""
        return self._cached("replicas", lambda: tuple(read_replicas(self.files, self.members)))

    @property
    def predictions(self) -> Float[Array, "replica point"]:
        """Each chosen replica's prediction for each row of `data`."""
        return self._stacked("prediction")

    @property
    def xf_at_q0(self) -> Float[Array, "replica grid parton"]:
        """Each chosen replica as it was fitted, on the nodes `pdf.grids.X_GRID`."""
        return self._stacked("xf")

    @property
    def pdf(self) -> PdfSet:
        """The evolved set, with the mean as member 0. It needs `evolve`, but not `export`."""
        return self._cached("pdf", lambda: evolved_set(self))

    def evolved_batches(self) -> Iterator[PdfSet]:
        """Yield the chosen replicas at all scales, a few at a time, or none before `evolve`."""
        return evolved_batches(self) if evolved_by(self, self.members) else iter(())

    def covariance(
        self, kind: Literal["experimental", "t0", "theory"]
    ) -> Float[Array, "point point"]:
        """Return a covariance matrix of the rows of `data`.

        "experimental" and "t0" are the matrices of `chi2` and `chi2_t0`. So "t0" includes the
        "theory" covariance, if the fit used one. "theory" is zero if the card has none.
        """
        check_choice("kind", kind, ("experimental", "t0", "theory"))
        if kind != "theory":
            return self.setup.covariances(self.card).matrix(kind)
        theory = self.setup.theory_covariance
        return np.zeros((len(self.setup.t0),) * 2) if theory is None else np.array(theory)

    def chi2(self, by: Grouping = "dataset") -> "pd.DataFrame":
        """Return how well the mean prediction describes each "dataset", "experiment" or "process".

        "custom_group" has the card's own groups, and "total" one row for all the fitted data. A row
        has the correlations among its points.
        `chi2` (experimental) and `chi2_t0` are not divided by `ndata`; the columns that end in
        `_per_point` are. `phi` is the PDF uncertainty in units of the t0 errors.
        """
        return chi2_frame(self, by)

    def _read_setup(self) -> Setup:
        setup = read_setup(self.files.setup)
        if keys := differences_from(self, self.files.setup, "set-up"):
            raise InputError(
                f"{self.source} differs in {', '.join(keys)} from the card that {self.files.setup} "
                "was made for. Undo the change, or run `nnpdf setupfit`."
            )
        return setup

    def _stacked(self, key: str) -> Array:
        return self._cached(key, lambda: stacked(self.files, self.members, key))

    def _state(self) -> object:
        return self.files.state()

    def _cached[T](self, name: str, read: Callable[[], T]) -> T:
        if self._cache.get("state") != (state := self._state()):
            self._cache.clear()
            self._cache["state"] = state
        if name not in self._cache:
            self._cache[name] = read_only(read())
        return self._cache[name]
