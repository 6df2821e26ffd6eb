"""The weights of other runs, or of n3fit's fits, that a card starts from."""

from functools import cache, partial
from itertools import batched, chain, cycle
from pathlib import Path

import numpy as np

from nnpdf_tools.arrays import Array
from nnpdf_tools.card.loader import load_card
from nnpdf_tools.card.parameters import Parameters
from nnpdf_tools.card.schema import Card
from nnpdf_tools.console import note_once
from nnpdf_tools.errors import ErrorCollector, InputError, missing_input
from nnpdf_tools.rundir import stored
from nnpdf_tools.rundir.consistency import card_of_replica
from nnpdf_tools.rundir.files import RunDirectory
from nnpdf_tools.rundir.n3fit_files import (
    N3fitFolder,
    find_n3fit_fit,
    is_n3fit_fit,
    numbered_folders,
)
from nnpdf_tools.rundir.records import read_replica
from nnpdf_tools.storage.keras_weights import read_keras_weights

EVERY_REPLICA = "all"
_KERAS = ".weights.h5"


def find_loaded_weights(card: Card) -> dict[str, Path]:
    """Return the replica files to start from, by the id of the replica that each one starts."""
    if card.load:
        if not Path(card.load).is_file():
            raise InputError(
                f"{card.load} is not a file. Set load to the file of a replica, or to a {_KERAS} "
                "file of n3fit."
            )
        return {EVERY_REPLICA: Path(card.load)}
    if (name := card.load_weights_from_fit) is None:
        return {}
    if fit := find_n3fit_fit(name):
        return _files_of_n3fit(fit, card.replicas)
    if not (files := RunDirectory(Path(name))).path.exists():
        problem = f"{name} of load_weights_from_fit is no run, and no fit of n3fit."
        raise missing_input("fit", name, problem, "Give its folder.")
    if not files.postfit.is_file():
        raise InputError(
            f"{files.path} of load_weights_from_fit has no chosen replicas. Run `nnpdf postfit`."
        )
    members = stored.read(files.postfit, "postfit", ["members"])["members"]
    return {str(number): files.replica(replica) for number, replica in enumerate(members, start=1)}


def _files_of_n3fit(fit: N3fitFolder, wanted: int) -> dict[str, Path]:
    """Start replica r from n3fit's replica r, whether or not postfit chose it, as n3fit does."""
    saved = Path(str(fit.setting("save") or "weights"))
    name = saved if saved.name.endswith(_KERAS) else saved.with_suffix(_KERAS)
    paths = {r: fit.replica(r) / name for r in numbered_folders(fit.path / "nnfit")}
    if not (found := {replica: path for replica, path in paths.items() if path.is_file()}):
        raise InputError(
            f"{fit.path} of load_weights_from_fit has no files nnfit/replica_*/*{_KERAS}. Choose "
            "a fit whose card has the key save."
        )
    if lacking := [replica for replica in range(1, wanted + 1) if replica not in found]:
        note_once(
            f"{fit.path} has no weights for {len(lacking)} of the card's replicas, the first being "
            f"{lacking[0]}. They start from those of its other replicas, in turn."
        )
    spare = cycle(found.values())
    return {str(r): found.get(r) or next(spare) for r in range(1, max(found) + 1)}


def read_loaded_weights(
    paths: dict[str, Path], card: Card, methodologies: list[Parameters]
) -> dict[str, list[Array]]:
    """Return each file's kernels and biases, and then its exponents."""
    starts, card_in = {}, cache(partial(_card_of_n3fit, default=card))
    for name, path in paths.items():
        is_keras = path.name.endswith(_KERAS)
        theirs = card_in(path.resolve().parent.parent.parent) if is_keras else card_of_replica(path)
        if methodologies or theirs.trial_specs:
            raise InputError(f"{path} cannot be loaded with trial_specs. Remove one of the two.")
        if _architecture(theirs) != _architecture(card):
            raise InputError(
                f"{path} has another basis or another network than the card. Make them the same."
            )
        starts[name] = _from_keras(path, theirs) if is_keras else _from_replica(path)
    return starts


def _from_replica(path: Path) -> list[Array]:
    if (replica := read_replica(path)).weights is None:
        raise InputError(f"{path} is a replica that failed, and has no weights. Load another.")
    return [*map(np.asarray, replica.weights), replica.exponents]


def _card_of_n3fit(folder: Path, default: Card) -> Card:
    """Return the card that weights were fitted with. Their file has only their shapes."""
    if not is_n3fit_fit(folder):
        return default
    return ErrorCollector().attempt(load_card, N3fitFolder(folder).card) or default


def _from_keras(path: Path, card: Card) -> list[Array]:
    if card.parameters.feature_scaling_points:
        raise InputError(
            f"{path} cannot be loaded with feature_scaling_points: n3fit spaces the scaled x "
            "differently, so the same weights would give another PDF. Start from a run of nnpdf, "
            "or from random weights."
        )
    (dense, saved), shapes = read_keras_weights(path), card.parameters.kernel_shapes(2)
    is_fixed = np.repeat([not entry.trainable for entry in card.fitting.basis], 2)
    wanted = [((m, n), (n,)) for nets, n, m in shapes for _ in range(nets)]
    found = [(kernel.shape, bias.shape) for kernel, bias in dense]
    if found != wanted or len(saved) != len(is_fixed):
        theirs, ours = (
            ", ".join("x".join(map(str, kernel)) for kernel, _ in dict.fromkeys(layers))
            for layers in (found, wanted)
        )
        raise InputError(
            f"{path} has another network than the card: {len(found)} layers of {theirs} weights, "
            f"and not {len(wanted)} of {ours}. Give the card the nodes_per_layer and layer_type "
            "that it was fitted with."
        )
    if not all(np.isfinite(part).all() for part in (saved, *chain(*dense))):
        raise InputError(f"{path} has weights that are not numbers. Load another replica.")
    exponents = np.empty(len(saved))
    exponents[np.argsort(is_fixed, kind="stable")] = saved
    layers = []
    for nets in batched(dense, shapes[0][0]):
        layers += [np.stack([kernel.T for kernel, _ in nets]), np.stack([bias for _, bias in nets])]
    return [*layers, exponents.reshape(-1, 2)]


def _architecture(card: Card) -> tuple[object, ...]:
    keys = {"nodes_per_layer", "activation_per_layer", "layer_type", "feature_scaling_points"}
    return card.fitting.flavours, card.parameters.model_dump(include=keys)
