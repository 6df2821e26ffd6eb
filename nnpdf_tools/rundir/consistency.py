"""Check that the files in a run were made from its card and its inputs, and no others."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nnpdf_tools.card.loader import parse_card
from nnpdf_tools.card.schema import Card
from nnpdf_tools.errors import InputError
from nnpdf_tools.rundir import stored
from nnpdf_tools.rundir.files import check_name
from nnpdf_tools.rundir.index import index_of

if TYPE_CHECKING:
    from nnpdf_tools.rundir.run import Run


def differences_from(
    run: "Run", path: Path, kind: str, inputs_digest: str | None = None
) -> list[str]:
    """Return the card keys, or else the inputs, in which a stored file differs from this run."""
    content = stored.read(path, kind, ["card", "inputs_digest", "free_keys", "id"])
    if "id" in content:
        check_name(path, content["id"])
    return _differences(run, content, kind, inputs_digest)


def _differences(
    run: "Run", content: Mapping[str, Any], kind: str, inputs_digest: str | None
) -> list[str]:
    also = ("hyperscan_config", "kfold", "replicas") if kind == "folds" else ()
    keys = run.card.differences(_stored_card(content["card"], run.files.path), also)
    keys = [key for key in keys if key not in content.get("free_keys", ())]
    if keys or inputs_digest in (None, content["inputs_digest"]):
        return keys
    return ["the content of its data, FK tables or t0 set"]


def check_unchanged(run: "Run", path: Path, kind: str) -> None:
    """Refuse a file that another job has meanwhile made for another card."""
    if keys := differences_from(run, path, kind):
        raise InputError(
            f"Another job has set up {run.files.path} for a card that differs in "
            f"{', '.join(keys)}. Give each card its own run directory with -o."
        )


def check_replicas(run: "Run", inputs_digest: str | None = None) -> None:
    """Refuse to mix replicas of other cards, or of other inputs than those of the set-up."""
    if inputs_digest is None and run.files.setup.exists():
        inputs_digest = stored.read(run.files.setup, "set-up", ["inputs_digest"])["inputs_digest"]
    check_results(run, inputs_digest)


def check_results(run: "Run", inputs_digest: str | None = None) -> None:
    """Refuse results made with another card or, if a digest is given, with other inputs."""
    files, index, seen = run.files, index_of(run.files), set()

    def refuse(path: Path, keys: list[str]) -> None:
        if keys:
            raise InputError(
                f"{run.source} differs in {', '.join(keys)} from what {path} was fitted with. "
                "Undo the change, or start a new run with -o. If that file came from another "
                "run, move it away."
            )

    for replica in files.replica_ids():
        try:
            content = index.values("replica", replica)
        except InputError:
            if files.replica(replica).exists():
                raise
            continue  # another job has just removed it
        if content["id"] != replica:
            check_name(files.replica(replica), content["id"])
        origin = content["card"], content["inputs_digest"], *content.get("free_keys", ())
        if origin not in seen:
            refuse(files.replica(replica), _differences(run, content, "replica", inputs_digest))
            seen.add(origin)
    for path, kind in files.other_results():
        keys = []
        with stored.unless_gone(path):
            keys = differences_from(run, path, kind, inputs_digest)
        refuse(path, keys)


def card_of_replica(path: Path) -> Card:
    """Return the card that a replica was fitted with."""
    return _stored_card(stored.read(path, "replica", ["card"])["card"], path)


@cache
def _stored_card(text: str, run: Path) -> Card:
    return parse_card(text, f"the card that is stored in {run}")


def require_two_replicas(run: "Run") -> None:
    """Refuse a run with one chosen replica, where an uncertainty is needed."""
    if len(run.members) < 2:
        raise InputError(f"{run.files.path} has too few replicas for a spread. Fit more.")
