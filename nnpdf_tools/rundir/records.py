"""What the stages hand to one another, and its form in the run's HDF5 files."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from nnpdf_tools.arrays import Array, Bool, Float, Int, Shaped
from nnpdf_tools.card.schema import Card
from nnpdf_tools.data.chi2 import Covariances
from nnpdf_tools.data.commondata import Measurement
from nnpdf_tools.data.covariance import Block
from nnpdf_tools.data.dataset_info import DatasetInfo
from nnpdf_tools.data.fitted import Data, weights_of
from nnpdf_tools.data.theory_card import TheoryCard
from nnpdf_tools.errors import InputError
from nnpdf_tools.evolution.grid import EvolutionGrid
from nnpdf_tools.rundir import stored
from nnpdf_tools.rundir.files import RunDirectory, check_name
from nnpdf_tools.rundir.index import index_of
from nnpdf_tools.rundir.provenance import stamp
from nnpdf_tools.theory.convolution import HadronicTables, PackedTables

if TYPE_CHECKING:
    from nnpdf_tools.rundir.run import Run

_SUMMARY_KEYS = (
    "id", "status", "chi2_per_point", "chi2_training", "chi2_validation", "best_epoch", "stop_epoch"
)  # fmt: skip


@dataclass(frozen=True)
class Setup:
    """All that a fit needs besides its card."""

    theory: TheoryCard
    data: Data  # with the covariance of the loss
    t0: Float[Array, "point"]  # in a closure test, the underlying law
    correlated: list[Int[Array, "point"]]  # the blocks, if nothing were held out
    tables: PackedTables  # for the data and then the constraints, in the evolution basis
    constraint_sizes: Int[Array, "set"]
    inputs_digest: str
    methodologies: list[str]  # as YAML: the `parameters` of each trial of `trial_specs`
    starts: dict[str, list[Array]]  # loaded weights and exponents, by replica id or for "all"
    theory_covariance: Float[Array, "point point"] | None = None
    true_errors: Data | None = None  # of the level-1 noise, in an inconsistent closure test

    def covariances(self, card: Card) -> Covariances:
        """Return the data with all that their covariances are made of."""
        return Covariances(card, self.data.measurements, self.t0, self.theory_covariance)

    def chi2_per_point(self, card: Card, prediction: Float[Array, "point"]) -> dict[str, Any]:
        """Return each kind of chi2 per point, for the fitted data."""
        covariances, is_weighted = self.covariances(card), (weights_of(card, self.data) != 1).any()
        loss = self.data.chi2(prediction)  # this covariance is factorised already
        kinds = {
            "experimental": covariances.chi2("experimental", prediction, card.fitted),
            "t0": covariances.chi2("t0", prediction, card.fitted) if is_weighted else loss,
            "loss": loss,
        }
        return {kind: chi2 and chi2 / self.data.size for kind, chi2 in kinds.items()}


@dataclass(frozen=True)
class SetupSources:
    """What a set-up was made from. It is stored beside the set-up, but a fit does not read it."""

    datasets: list[DatasetInfo]  # the data, and then the constraints
    input_files: Shaped[Array, "file"]
    input_digests: Shaped[Array, "file"]
    input_facts: str  # as JSON, the digests of the inputs that are not whole files
    search_paths: dict[str, str]


@dataclass(frozen=True)
class Replica:
    """A finished replica. One that failed has no PDF, and so no prediction or chi2."""

    id: int
    status: str
    stop_epoch: int
    stack_width: int
    inputs_digest: str  # that of the set-up
    exponents: Float[Array, "flavour 2"]
    history: Float[Array, "hundred 2"]
    best_epoch: int | None = None
    chi2_per_point: float | None = None
    chi2_training: float | None = None
    chi2_validation: float | None = None
    weights: tuple[Array, ...] | None = None
    xf: Float[Array, "grid parton"] | None = None
    prediction: Float[Array, "point"] | None = None
    pseudodata: Float[Array, "point"] | None = None
    training: Bool[Array, "point"] | None = None


def search_paths() -> dict[str, str]:
    """Return those environment variables that are set and say where to look for inputs."""
    names = ("NNPDF_THEORY_PATH", "LHAPDF_DATA_PATH", "LHAPATH")
    return {name: os.environ[name] for name in names if os.environ.get(name)}


def _fields(record: Any) -> dict[str, Any]:
    return {field.name: getattr(record, field.name) for field in fields(record)}


def data_content(data: Data) -> dict[str, Any]:
    """Turn data and their covariance into the dicts and arrays that an HDF5 file can hold."""
    content = {
        name: records and [_fields(record) for record in records]
        for name, records in _fields(data).items()
    }
    for measurement in content["measurements"]:
        measurement["nuisances"] = np.array([name or "" for name in measurement["nuisances"]])
    return content


def data_from(content: dict[str, Any]) -> Data:
    """Rebuild the data from what `data_content` returned."""
    measurements = tuple(
        Measurement(**m | {"nuisances": tuple(str(name) or None for name in m["nuisances"])})
        for m in content.pop("measurements")
    )
    return Data(measurements, **{k: tuple(Block(**b) for b in v) for k, v in content.items()})


def write_setup(path: Path, card: Card, setup: Setup, sources: SetupSources) -> None:
    """Write setup.h5."""
    tables = setup.tables
    content: dict[str, Any] = _fields(setup) | _fields(sources) | stamp(card, setup.inputs_digest)
    content |= {
        "theory": setup.theory.parameters,
        "theory_card": setup.theory.model_dump_json(),
        "datasets": [_fields(description) for description in sources.datasets],
        "data": data_content(setup.data),
        "true_errors": setup.true_errors and data_content(setup.true_errors),
        "tables": tables._asdict() | {"quadratic": [part._asdict() for part in tables.quadratic]},
    }
    stored.write(path, "set-up", content)


def read_setup(path: Path) -> Setup:
    """Read setup.h5. Its large arrays are mapped into memory."""
    content = _of_setup(path, [field.name for field in fields(Setup)])
    tables = content["tables"]
    tables["quadratic"] = tuple(HadronicTables(**part) for part in tables["quadratic"])
    content["theory"] = read_theory(path)
    content["data"], content["tables"] = data_from(content["data"]), PackedTables(**tables)
    if "true_errors" in content:
        content["true_errors"] = data_from(content["true_errors"])
    return Setup(**content)


def read_sources(setup: Path) -> SetupSources:
    """Read what a set-up was made from."""
    content = _of_setup(setup, [field.name for field in fields(SetupSources)])
    content["datasets"] = [DatasetInfo(**entry) for entry in content["datasets"]]
    return SetupSources(**content)


def read_theory(setup: Path) -> TheoryCard:
    """Read the whole card of a set-up's theory."""
    return TheoryCard.model_validate_json(_of_setup(setup, ["theory_card"])["theory_card"])


def run_stamp(run: "Run") -> dict[str, str]:
    """Return the entries that tie a file to this run's card and set-up."""
    return stamp(run.card, _of_setup(run.files.setup, ["inputs_digest"])["inputs_digest"])


def _of_setup(path: Path, keys: list[str]) -> dict[str, Any]:
    if not path.exists():
        raise InputError(f"{path} is missing. Run `nnpdf setupfit` to make it again.")
    return stored.read(path, "set-up", keys, mapped=True)


def write_replica(path: Path, origin: dict[str, str], replica: Replica) -> None:
    """Write a finished replica, with the entries of `provenance.stamp` as its `origin`."""
    stored.write(path, "replica", _fields(replica) | origin)


def read_replica(path: Path) -> Replica:
    """Read the file of one finished replica."""
    return Replica(**stored.read(path, "replica", [field.name for field in fields(Replica)]))


def read_replicas(files: RunDirectory, ids: Iterable[int]) -> Iterator[Replica]:
    """Yield the replicas with these ids, and refuse a file that was renamed."""
    for number in ids:
        replica = read_replica(files.replica(number))
        check_name(files.replica(number), replica.id)
        yield replica


def write_evolved(
    path: Path, origin: dict[str, str], grid: EvolutionGrid, xf: Float[Array, "x q parton"]
) -> None:
    """Write an evolved replica that has passed the checks of a set."""
    content = {"xf": np.asarray(xf, np.float32), "checked": True, "layout": _fields(grid)}
    stored.write(path, "evolved", origin | content)


def read_evolved(
    files: RunDirectory, replica: int
) -> tuple[EvolutionGrid, Float[Array, "x q parton"]]:
    """Read an evolved replica: its nodes, and x f on them."""
    content = index_of(files).read("evolved", replica, ["layout", "xf"])
    return EvolutionGrid(**content["layout"]), content["xf"]


def replica_summary(files: RunDirectory, replica: int) -> dict[str, Any]:
    """Return how a finished replica did, without its arrays."""
    values = index_of(files).values("replica", replica)
    return {key: values.get(key) for key in _SUMMARY_KEYS}


def stacked(files: RunDirectory, replicas: Sequence[int], key: str) -> Array:
    """Return the "xf" or the "prediction" of each of these replicas, as one array."""
    index, found = index_of(files), np.empty(0)
    for number, replica in enumerate(replicas):
        own = index.read("replica", replica, [key])[key]
        found = found if number else np.empty((len(replicas), *own.shape), own.dtype)
        found[number] = own
    return found
