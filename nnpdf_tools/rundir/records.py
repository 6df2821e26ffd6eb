"""What the stages hand to one another, and its form in the run's HDF5 files."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from nnpdf_tools.arrays import Array, Bool, Float, Int, Shaped
from nnpdf_tools.card.schema import Card
from nnpdf_tools.data.chi2 import Covariances
from nnpdf_tools.data.commondata import Measurement
from nnpdf_tools.data.covariance import Block
from nnpdf_tools.data.fitted import Data, weights_of
from nnpdf_tools.data.theory_card import TheoryCard
from nnpdf_tools.errors import InputError
from nnpdf_tools.pdf.writing import SetLayout
from nnpdf_tools.rundir.files import RunDirectory, check_name
from nnpdf_tools.rundir.provenance import stamp
from nnpdf_tools.rundir.run import Run
from nnpdf_tools.storage import hdf5
from nnpdf_tools.theory.convolution import HadronicTables, PackedTables


@dataclass(frozen=True)
class Setup:
    """All that a fit needs besides its card."""

    theory: TheoryCard
    data: Data  # with the covariance of the loss
    t0: Float[Array, "point"]  # in a closure test, the underlying law
    correlated: list[Int[Array, "point"]]  # the blocks, if nothing were held out
    tables: PackedTables  # for the data and then the constraints, in the evolution basis
    constraint_sizes: Int[Array, "set"]
    input_files: Shaped[Array, "file"]
    inputs_digest: str
    search_paths: dict[str, str]
    methodologies: list[str]  # as YAML: the `parameters` of each trial of `trial_specs`
    starts: dict[str, list[Array]]  # loaded weights and exponents, by replica id or for "all"
    theory_covariance: Float[Array, "point point"] | None = None
    input_digests: Shaped[Array, "file"] | None = None  # release 0.1 did not store them
    # As JSON. Releases before 0.3 stored neither.
    input_facts: str | None = None  # the fingerprints of all that is not a whole file
    kinematics: str | None = None  # of each dataset and constraint

    def covariances(self, card: Card) -> Covariances:
        return Covariances(card, self.data.measurements, self.t0, self.theory_covariance)

    def chi2_per_point(self, card: Card, prediction: Float[Array, "point"]) -> dict[str, Any]:
        """Return each kind of chi2 per point, for the fitted data."""
        covariances, is_weighted = self.covariances(card), (weights_of(card, self.data) != 1).any()
        kinds = {
            "experimental": covariances.experimental_if_regular(card.fitted),
            "t0": covariances.data("t0", card.fitted) if is_weighted else self.data,
            "loss": self.data,
        }
        return {kind: data and data.chi2(prediction) / data.size for kind, data in kinds.items()}


@dataclass(frozen=True)
class Replica:
    """A finished replica. One that failed has no PDF, and none of the figures that need one."""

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
    """Return the variables that are set, of those that say where inputs are."""
    names = ("NNPDF_THEORY_PATH", "LHAPDF_DATA_PATH")
    return {name: os.environ[name] for name in names if os.environ.get(name)}


def _fields(record: Any) -> dict[str, Any]:
    return {field.name: getattr(record, field.name) for field in fields(record)}


def data_content(data: Data) -> dict[str, Any]:
    content = {
        name: records and [_fields(record) for record in records]
        for name, records in _fields(data).items()
    }
    for measurement in content["measurements"]:
        measurement["nuisances"] = np.array([name or "" for name in measurement["nuisances"]])
    return content


def data_from(content: dict[str, Any]) -> Data:
    measurements = tuple(
        Measurement(**m | {"nuisances": tuple(str(name) or None for name in m["nuisances"])})
        for m in content.pop("measurements")
    )
    return Data(measurements, **{k: tuple(Block(**b) for b in v) for k, v in content.items()})


def write_setup(path: Path, card: Card, setup: Setup) -> None:
    tables, data = setup.tables, setup.data
    content = (
        _fields(setup)
        | stamp(card, setup.inputs_digest)
        | {
            "theory": setup.theory.model_dump(),
            "data": data_content(data),
            "tables": tables._asdict()
            | {"quadratic": [forms._asdict() for forms in tables.quadratic]},
        }
    )
    hdf5.write(path, "set-up", content)


def read_setup(path: Path) -> Setup:
    stored = _of_setup(path, [field.name for field in fields(Setup)])
    tables = stored["tables"]
    tables["quadratic"] = tuple(HadronicTables(**forms) for forms in tables["quadratic"])
    stored["theory"] = TheoryCard.model_validate(stored["theory"])
    stored["data"], stored["tables"] = data_from(stored["data"]), PackedTables(**tables)
    return Setup(**stored)


def read_theory(setup: Path) -> TheoryCard:
    return TheoryCard.model_validate(_of_setup(setup, ["theory"])["theory"])


def run_stamp(run: Run) -> dict[str, str]:
    return stamp(run.card, _of_setup(run.files.setup, ["inputs_digest"])["inputs_digest"])


def _of_setup(path: Path, keys: list[str]) -> dict[str, Any]:
    if not path.exists():
        raise InputError(f"{path} is missing. Run `nnpdf setupfit` to make it again.")
    return hdf5.read(path, "set-up", keys, mapped=True)


def write_replica(path: Path, origin: dict[str, str], replica: Replica) -> None:
    hdf5.write(path, "replica", _fields(replica) | origin)


def read_replica(path: Path) -> Replica:
    return Replica(**hdf5.read(path, "replica", [field.name for field in fields(Replica)]))


def read_replicas(files: RunDirectory, ids: Iterable[int]) -> Iterator[Replica]:
    for number in ids:
        replica = read_replica(files.replica(number))
        check_name(files.replica(number), replica.id)
        yield replica


def read_evolved(run: Run, replica: int) -> tuple[SetLayout, Float[Array, "x q parton"]]:
    stored = hdf5.read(run.files.evolved(replica), "evolved", ["layout", "xf"])
    return SetLayout(**stored["layout"]), stored["xf"]
