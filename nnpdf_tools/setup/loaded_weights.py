"""The weights of other runs that a card starts from."""

from pathlib import Path

import numpy as np

from nnpdf_tools.arrays import Array
from nnpdf_tools.card.parameters import Parameters
from nnpdf_tools.card.schema import Card
from nnpdf_tools.errors import InputError
from nnpdf_tools.rundir import stored
from nnpdf_tools.rundir.consistency import card_of_replica
from nnpdf_tools.rundir.files import RunDirectory
from nnpdf_tools.rundir.records import read_replica

EVERY_REPLICA = "all"


def find_loaded_weights(card: Card) -> dict[str, Path]:
    """Return the replica files to start from, by the id of the replica that each one starts."""
    if card.load:
        if not Path(card.load).is_file():
            raise InputError(f"{card.load} is not a file. Set load to the file of a replica.")
        return {EVERY_REPLICA: Path(card.load)}
    if card.load_weights_from_fit is None:
        return {}
    files = RunDirectory(Path(card.load_weights_from_fit))
    if not files.postfit.is_file():
        raise InputError(
            f"{files.path} of load_weights_from_fit has no chosen replicas. Run `nnpdf postfit`."
        )
    members = stored.read(files.postfit, "postfit", ["members"])["members"]
    return {str(number): files.replica(replica) for number, replica in enumerate(members, start=1)}


def read_loaded_weights(
    paths: dict[str, Path], card: Card, methodologies: list[Parameters]
) -> dict[str, list[Array]]:
    """Return each file's kernels and biases, and then its exponents."""
    starts = {}
    for name, path in paths.items():
        replica, theirs = read_replica(path), card_of_replica(path)
        if replica.weights is None:
            raise InputError(f"{path} is a replica that failed, and has no weights. Load another.")
        if methodologies or theirs.trial_specs:
            raise InputError(f"{path} cannot be loaded with trial_specs. Remove one of the two.")
        if _architecture(theirs) != _architecture(card):
            raise InputError(
                f"{path} has another basis or another network than the card. Make them the same."
            )
        starts[name] = [*map(np.asarray, replica.weights), replica.exponents]
    return starts


def _architecture(card: Card) -> tuple[object, ...]:
    keys = {"nodes_per_layer", "activation_per_layer", "layer_type", "feature_scaling_points"}
    return card.fitting.flavours, card.parameters.model_dump(include=keys)
