"""Read the runs of earlier releases: 0.1 and 0.2 wrote format version 1.

A file is migrated in memory, each time that it is read. So an old run needs no write access, and
stays as it is. Version 2 only adds entries, and each is worked out when it is first asked for.
"""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from nnpdf_tools.arrays import Array
from nnpdf_tools.card.loader import parse_card
from nnpdf_tools.card.schema import Card
from nnpdf_tools.console import note_once
from nnpdf_tools.data.catalogue import Catalogue
from nnpdf_tools.data.cuts import kept_points
from nnpdf_tools.data.dataset import Role
from nnpdf_tools.data.dataset_info import DatasetInfo
from nnpdf_tools.data.theory_card import TheoryCard, find_theory_card
from nnpdf_tools.errors import InputError
from nnpdf_tools.rundir.facts import fact_digests
from nnpdf_tools.rundir.files import RunDirectory
from nnpdf_tools.storage import hdf5
from nnpdf_tools.storage.digests import combined_digest, digest, sha256_of
from nnpdf_tools.storage.hdf5 import Content
from nnpdf_tools.theory.prescriptions import CENTRE
from nnpdf_tools.theory.scale_variations import varied_theories

_FAULTY_RELEASES = ("0.1.", "0.2.")
_NEUTRINO_TABLES = ("CHORUS_CC_N", "NUTEV_CC_N")
_CARDS: dict[str, Card] = {}  # by their text, which all the replicas of a run share


def migrate(content: Content, path: Path, kind: str, keys: list[str] | None) -> None:
    """Add to what was read from a file those of these keys that later versions brought."""
    for version, additions in _ADDED_IN_VERSION.items():
        added = additions.get(_EVERY_KIND, {}) | additions.get(kind, {})
        for key in added if keys is None else keys:
            if content.version < version and key in added and key not in content:
                content[key] = added[key](_OldFile(path, kind, content.writer))


class _OldFile(NamedTuple):
    path: Path
    kind: str
    writer: str

    def __call__(self, key: str) -> Any:
        return hdf5.read(self.path, self.kind, [key])[key]

    def card(self) -> Card:
        text = self("card")
        if text not in _CARDS:
            _CARDS[text] = parse_card(text, str(self.path))
        return _CARDS[text]


def _provenance(old: _OldFile) -> str:
    card = old.card().model_dump(mode="json", exclude_none=True)
    return json.dumps({"card": card, "versions": {"nnpdf-tools": old.writer}})


def _free_keys(old: _OldFile) -> list[str]:
    """Return the card keys that an old run may change without a new fit.

    Release 0.1 was always exact, and had no key for it. Its runs may go on either way.
    """
    return ["exact_hadronic"] if old.writer.startswith("0.1.") else []


def _theory_card(old: _OldFile) -> str:
    """Return the theory's whole card as JSON.

    Only the parameters were stored. The rest is in nnpdf-data, unless that card has changed.
    """
    theory = TheoryCard.model_validate(old("theory"))
    with suppress(InputError, ImportError):
        if isinstance(theory.ID, int):
            whole = find_theory_card(theory.ID)
            theory = whole if whole.parameters == theory.parameters else theory
    return theory.model_dump_json()


def _input_facts(old: _OldFile) -> str:
    """Return the digests of the theory's parameters and the data's cuts: no others were kept."""
    kept = {m["name"]: m["kept"] for m in old("data")["measurements"]}
    return json.dumps(fact_digests([TheoryCard.model_validate(old("theory"))], kept, {}))


def _datasets(old: _OldFile) -> list[dict[str, Any]]:
    """Describe each dataset from nnpdf-data, the only source that those releases had.

    One that has since changed there, or left it, gets no kinematics.
    """
    card, theory = old.card(), TheoryCard.model_validate(old("theory"))
    measurements, positive = old("data")["measurements"], len(card.positivity.posdatasets)
    listed: list[tuple[str, tuple[str, ...], Role, Array]] = [
        (given.dataset, given.variant, "data", measurement["kept"])
        for given, measurement in zip(card.dataset_inputs, measurements, strict=True)
    ]
    listed += [
        (given.dataset, (), "positivity" if n < positive else "integrability", np.arange(size))
        for n, (given, size) in enumerate(
            zip(card.constraints, old("constraint_sizes"), strict=True)
        )
    ]
    digests = hdf5.read(old.path, old.kind, ["input_digests"]).get("input_digests")
    descriptions = []
    for name, variants, role, kept in listed:
        try:
            dataset = Catalogue.of_package().find(name, variants)
            if digests is not None and sha256_of(dataset.kinematics) not in digests:
                raise InputError("Its file has changed.")
            cut = kept if role == "data" else kept_points(dataset, card, theory)
            if len(cut) != len(kept) or cut.max() >= dataset.size:
                raise InputError("It has other points now.")
            descriptions.append(DatasetInfo.of(dataset, cut))
        except InputError as error:
            note_once(f"{old.path} has no kinematics of {name}, and they cannot be found: {error}")
            none = np.empty((len(kept), 0))
            descriptions.append(DatasetInfo(name, role, "unknown", "unknown", kept, (), none))
    return [asdict(description) for description in descriptions]


def _known_faults(old: _OldFile) -> list[str]:
    if not old.writer.startswith(_FAULTY_RELEASES):
        return []
    card = old.card()
    own, config = card.theory.theoryid, card.theorycovmatconfig
    centre: int | str | None = None
    with suppress(InputError):  # those releases also took variations that are no family
        centre = varied_theories(config, own).get(CENTRE, own) if config else own
    tables = [Path(name).name for name in old("input_files")]
    faults = {
        "neutrino cross sections that are wrong by up to 6%": (
            isinstance(own, str) and any(name.startswith(_NEUTRINO_TABLES) for name in tables)
        ),
        f"scale shifts from theory {own}, and not from {centre}": centre not in (own, None),
        "scale variations that are mislabelled, or of several families": centre is None,
    }
    return [fault for fault, applies in faults.items() if applies]


_EVERY_KIND = "*"
# For each format version and each kind of file: its new entries, and what an older file gets.
_ADDED_IN_VERSION: dict[int, dict[str, dict[str, Callable[[_OldFile], Any]]]] = {
    2: {
        _EVERY_KIND: {"provenance": _provenance, "free_keys": _free_keys},
        "set-up": {
            "theory_card": _theory_card,
            "datasets": _datasets,
            "input_digests": lambda _: np.array([], str),  # release 0.2 has them
            "input_facts": _input_facts,
            "known_faults": _known_faults,
        },
        "evolved": {"checked": lambda _: False},
    },
}


def changed_as_a_whole(files: list[Path], setup: Content) -> list[str]:
    """Return what has changed among the inputs, for which release 0.1 kept just one digest."""
    is_same = not all(map(Path.is_file, files)) or (
        digest(files, setup["methodologies"]) == setup["inputs_digest"]
    )
    return [] if is_same else ["A data file, an FK table or the t0 set"]


def old_inputs_digest(run: RunDirectory, digests: list[str], trials: list[str]) -> str | None:
    """Return version 1's digest of the inputs, without facts, if the run's results have it."""
    old = combined_digest(digests, trials)
    stored = (hdf5.read(*result, ["inputs_digest"]) for result in run.results()[:1])
    return old if any(content["inputs_digest"] == old for content in stored) else None


def is_faulty_operator(evolved_by: object) -> bool:
    """Tell an operator that a release before 0.5 computed, with eko 0.15.8's wrong singlet."""
    return str(evolved_by).startswith("computed_")


def is_evolved_wrongly(run: RunDirectory, header: Mapping[str, Any]) -> bool:
    """Tell whether a set has that fault, or in 0.1 or 0.2 lost charm or misused an operator."""
    if is_faulty_operator(header.get("EvolvedBy")):
        return True
    if not str(header.get("Generator")).removeprefix("nnpdf-tools ").startswith(_FAULTY_RELEASES):
        return False
    theory = TheoryCard.model_validate(hdf5.read(run.setup, "set-up", ["theory"])["theory"])
    has_lost_charm = theory.IC and theory.active_flavours(theory.Q0) < 4
    return has_lost_charm or str(header.get("EvolvedBy")).startswith("eko_")
