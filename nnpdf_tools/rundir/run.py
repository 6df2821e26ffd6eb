"""A card together with its run directory, and the check that they belong together."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from nnpdf_tools.card.loader import dump_card, load_card, parse_card
from nnpdf_tools.card.schema import Card
from nnpdf_tools.errors import InputError
from nnpdf_tools.rundir.files import RunDirectory, check_name
from nnpdf_tools.storage.atomic import has_text, write_editable
from nnpdf_tools.storage.ownership import read_listing


@dataclass(frozen=True)
class Run:
    card: Card
    source: Path
    files: RunDirectory

    def differences_from(
        self, path: Path, kind: str, inputs_digest: str | None = None
    ) -> list[str]:
        """Return what a stored file was made with that this run is not: card keys, or inputs."""
        from nnpdf_tools.storage import hdf5  # keeps card errors fast

        stored = hdf5.read(path, kind, ["card", "inputs_digest", "provenance", "id"])
        if "id" in stored:
            check_name(path, stored["id"])
        also = ("hyperscan_config", "kfold", "replicas") if kind == "folds" else ()
        keys = self.card.differences(_stored_card(stored["card"], self.files.path), also)
        if "provenance" not in stored:  # release 0.1 was always exact, and had no key for it
            keys = [key for key in keys if key != "exact_hadronic"]
        if keys or inputs_digest in (None, stored["inputs_digest"]):
            return keys
        return ["the content of its data, FK tables or t0 set"]

    def check_unchanged(self, path: Path, kind: str) -> None:
        """Until it is being fitted, another job may set the run up for another card."""
        if keys := self.differences_from(path, kind):
            raise InputError(
                f"Another job has set up {self.files.path} for a card that differs in "
                f"{', '.join(keys)}. Give each card its own run directory with -o."
            )

    @staticmethod
    def card_of_replica(path: Path) -> Card:
        from nnpdf_tools.storage import hdf5

        return _stored_card(hdf5.read(path, "replica", ["card"])["card"], path)

    def check_replicas(self, inputs_digest: str | None = None) -> None:
        """Refuse to mix replicas of other cards, or of other inputs than those of the set-up."""
        from nnpdf_tools.storage import hdf5

        if inputs_digest is None and self.files.setup.exists():
            inputs_digest = hdf5.read(self.files.setup, "set-up", ["inputs_digest"])[
                "inputs_digest"
            ]
        self.check_results(inputs_digest)

    def check_results(self, inputs_digest: str | None = None) -> None:
        """Refuse results of another card, or of other inputs than any that are given."""
        from nnpdf_tools.storage import hdf5

        for path, kind in self.files.results():
            keys = []
            with hdf5.unless_gone(path):
                keys = self.differences_from(path, kind, inputs_digest)
            if keys:
                raise InputError(
                    f"{self.source} differs in {', '.join(keys)} from what {path} was fitted with. "
                    "Undo the change, or start a new run with -o. If that file came from another "
                    "run, move it away."
                )

    def members(self) -> list[int]:
        """Return the replicas that postfit chose, if it has seen the replicas as they are now."""
        from nnpdf_tools.storage import hdf5

        self.check_replicas()
        if not self.files.postfit.exists():
            raise InputError(
                f"{self.files.path} has no chosen replicas. Run `nnpdf postfit` first."
            )
        chosen = hdf5.read(self.files.postfit, "postfit", ["members", "replicas_digest"])
        if chosen["replicas_digest"] != self.files.digest(self.files.replica_ids()):
            raise InputError(
                f"The replicas in {self.files.path} have changed since they were chosen. "
                "Run `nnpdf postfit` again."
            )
        return [int(replica) for replica in chosen["members"]]

    @property
    def is_given_as_directory(self) -> bool:
        """Whether the run was given in place of a card."""
        return self.files.card.exists() and self.files.card.samefile(self.source)

    @property
    def has_its_card(self) -> bool:
        return self.is_given_as_directory or has_text(
            self.files.card, _COPY_HEADER + dump_card(self.card)
        )

    def keep_card(self) -> None:
        """Copy the card into the run, so that commands can take the run in its place."""
        if not self.is_given_as_directory:
            _check_is_ours(self.files.card, _COPY_HEADER.strip())
            write_editable(self.files.card, _COPY_HEADER + dump_card(self.card))

    def check_overwriting(self) -> None:
        """Refuse a run directory in which someone else's file has the name of one of ours."""
        _check_is_ours(self.files.cuts, '{"ndata": ')
        if not self.is_given_as_directory:
            _check_is_ours(self.files.card, _COPY_HEADER.strip())


def _check_is_ours(path: Path, start: str) -> None:
    is_ours = path.is_file() and (
        path.read_bytes().startswith(start.encode()) or path.name in read_listing(path.parent)
    )
    if path.exists() and not is_ours:
        raise InputError(
            f"{path} is not this program's, and would be overwritten. Move it, or choose another "
            "run directory with -o."
        )


_COPY_HEADER = "# The card of this run, as nnpdf read it.\n"


@cache
def _stored_card(text: str, run: Path) -> Card:
    return parse_card(text, f"the card that is stored in {run}")


def open_run(card_or_run: Path, output: Path | None) -> Run:
    """Take a card, whose run is `output` or ./<its stem>/, or take a run directory."""
    if card_or_run.is_dir():
        source, default = RunDirectory(card_or_run).card, card_or_run
    else:
        beside = RunDirectory(card_or_run.parent)
        in_a_run = card_or_run == beside.card and (beside.cuts.exists() or beside.setup.exists())
        source, default = card_or_run, beside.path if in_a_run else Path(card_or_run.stem)
    run = Run(load_card(source), source, RunDirectory(output or default))
    for path in (run.files.path, *run.files.path.parents):
        if path.is_file():
            raise InputError(f"{path} is a file. Choose another run directory with -o.")
    return run
