"""Whether a run's set-up is still what its card would give.

Inputs that are used whole, such as tables, are known by the SHA-256 of their files. Of the others
only the facts that reach the fit count, so a new plot label in nnpdf-data changes nothing.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from nnpdf_tools.arrays import Array
from nnpdf_tools.console import note_once
from nnpdf_tools.data.theory_card import TheoryCard
from nnpdf_tools.errors import InputError
from nnpdf_tools.rundir.find_sets import is_current, run_of
from nnpdf_tools.rundir.records import read_setup
from nnpdf_tools.rundir.run import Run
from nnpdf_tools.storage import hdf5
from nnpdf_tools.storage.digests import digest, sha256_of

_ABOUT_INPUTS = ("input_files", "input_digests", "input_facts", "inputs_digest", "methodologies")
_MOST_NAMED = 5


def fingerprints(
    theories: list[TheoryCard], kept: Mapping[str, Array], others: Mapping[str, Any]
) -> dict[str, str]:
    """Return the SHA-256 of each fact, under the words by which a message names it."""
    facts = {f"the card of theory {theory.ID}": theory.model_dump() for theory in theories}
    facts |= {f"the cuts of {name}": points.tolist() for name, points in kept.items()}
    return {
        name: sha256(json.dumps(fact, sort_keys=True).encode()).hexdigest()
        for name, fact in sorted((facts | dict(others)).items())
    }


def is_set_up(run: Run) -> bool:
    """Tell whether to go on with the set-up file. Refuse where that could mislead."""
    if not run.files.setup.exists() or run.differences_from(run.files.setup, "set-up"):
        return False
    stored = hdf5.read(run.files.setup, "set-up", _ABOUT_INPUTS)
    files, facts = [Path(name) for name in stored["input_files"]], {}
    if not run.is_given_as_directory:
        with suppress(InputError, ImportError):  # a node that trains needs only the set-up
            from nnpdf_tools.setup.builder import SetupBuilder

            builder = SetupBuilder(run)
            files, facts = builder.files, builder.facts
    changed = _changed_files(files, stored) + _changed_facts(run, facts, stored)
    is_old = bool(facts) and "input_facts" not in stored
    if not run.files.results() and (changed or is_old or any(map(_is_outdated, files))):
        return False
    if changed:
        more = f" and {len(changed) - _MOST_NAMED} more" * (len(changed) > _MOST_NAMED)
        news = (
            f"{', '.join(changed[:_MOST_NAMED])}{more} changed since {run.files.path} was fitted."
        )
        if not run.is_given_as_directory:
            raise InputError(
                f"{news} Start a new run with -o, or give {run.files.path} in place of the card "
                "to go on with the inputs that it has stored."
            )
        note_once(f"{news} The run goes on with the inputs that it has stored.")
    return True


def _is_outdated(file: Path) -> bool:
    """Tell whether a file is in a set that its run has since replaced by another choice."""
    run = run_of(file.parent) if file.suffix == ".dat" and file.is_file() else None
    return run is not None and not is_current(run, file.parent)


def _changed_files(files: list[Path], stored: dict[str, Any]) -> list[str]:
    """A file that is absent has not changed."""
    present = [file for file in dict.fromkeys(files) if file.is_file()]
    if "input_digests" not in stored:  # release 0.1 kept one fingerprint for all of them
        is_same = set(present) != set(files) or (
            digest(files, stored["methodologies"]) == stored["inputs_digest"]
        )
        return [] if is_same else ["A data file, an FK table or the t0 set"]
    names = (Path(name).name for name in stored["input_files"])
    known = set(zip(names, stored["input_digests"], strict=True))
    return [str(file) for file in present if (file.name, sha256_of(file)) not in known]


def _changed_facts(run: Run, facts: dict[str, str], stored: dict[str, Any]) -> list[str]:
    if not facts:
        return []
    if "input_facts" in stored:
        known = json.loads(stored["input_facts"])
    else:  # before release 0.3, only these were stored
        setup = read_setup(run.files.setup)
        known = fingerprints([setup.theory], {m.name: m.kept for m in setup.data.measurements}, {})
    return [name for name, mark in facts.items() if known.get(name, mark) != mark]
