"""A card together with its run directory, and the check that they belong together."""

from dataclasses import dataclass
from pathlib import Path

from nnpdf_tools.card.loader import dump_card, load_card, parse_card
from nnpdf_tools.card.schema import Card
from nnpdf_tools.errors import InputError
from nnpdf_tools.storage.atomic import write_text
from nnpdf_tools.storage.run_directory import RunDirectory


@dataclass(frozen=True)
class Run:
    card: Card
    source: Path
    files: RunDirectory

    def differences_from(self, path: Path, kind: str) -> list[str]:
        """Return the keys in which the card differs from the one that a stored file was made by."""
        from nnpdf_tools.storage import hdf5  # keeps card errors fast

        stored = hdf5.read(path, kind, ["card"])["card"]
        return self.card.differences(parse_card(stored, f"the card in {path}"))

    def check_replicas(self) -> None:
        """Refuse a card that would mix other replicas in with those that the run has."""
        for replica in self.files.replica_ids()[:1]:
            if keys := self.differences_from(self.files.replica(replica), "replica"):
                raise InputError(
                    f"{self.source} differs in {', '.join(keys)} from the card that the replicas "
                    f"in {self.files.path} were fitted with. Undo the change, or start a new run "
                    "with -o."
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

    def keep_card(self) -> None:
        """Copy the card into the run, so that commands can take the run in its place."""
        self.check_replicas()
        copy = self.files.card
        if copy.exists() and copy.samefile(self.source):
            return
        if copy.exists() and not copy.read_bytes().startswith(_COPY_HEADER.encode()):
            raise InputError(
                f"{copy} is not this program's copy of a card, and would be overwritten. "
                "Move it, or choose another run directory with -o."
            )
        write_text(copy, _COPY_HEADER + dump_card(self.card))


_COPY_HEADER = "# The card of this run, as nnpdf read it.\n"


def open_run(card_or_run: Path, output: Path | None) -> Run:
    """Take a card, whose run is `output` or ./<its stem>/, or take a run directory."""
    if card_or_run.is_dir():
        files = RunDirectory(card_or_run)
        return Run(load_card(files.card), files.card, RunDirectory(output) if output else files)
    card, beside = load_card(card_or_run), RunDirectory(card_or_run.parent)
    is_copy = card_or_run == beside.card and card_or_run.read_bytes().startswith(
        _COPY_HEADER.encode()
    )
    default = beside.path if is_copy else Path(card_or_run.stem)
    run = Run(card, card_or_run, RunDirectory(output or default))
    if run.files.path.is_file():
        raise InputError(f"{run.files.path} is a file. Choose another run directory with -o.")
    return run
