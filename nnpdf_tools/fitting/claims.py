"""The replicas that a rank is training: their locks and their checkpoints."""

from collections.abc import Iterator, Sequence
from threading import Lock
from typing import BinaryIO

from nnpdf_tools import __version__
from nnpdf_tools.rundir import stored
from nnpdf_tools.rundir.consistency import differences_from
from nnpdf_tools.rundir.run import Run
from nnpdf_tools.stop_requests import stop_requests
from nnpdf_tools.storage.locks import try_lock
from nnpdf_tools.training.problem import Checkpoint

_STATE_LAYOUT = 2  # raise it with any change to the trainer's state, or to what a step does

Wanted = Sequence[tuple[int, int]]  # each replica's fit, which is 0 outside a closure test, and id


class ClaimedReplicas:
    """The replicas whose locks this rank holds, so that no other rank trains them.

    A replica is known by its fit and its id. A killed job's replicas are free again.
    """

    def __init__(self, run: Run, stamp: dict[str, str], trainer: str) -> None:
        """`trainer` describes how replicas are trained.

        A checkpoint of another trainer is not used, since it would lead to another result.
        """
        self._run, self._stamp = run, stamp
        self._trainer = f"nnpdf-tools {__version__}, layout {_STATE_LAYOUT}, {trainer}"
        self._locks: dict[tuple[int, int], BinaryIO] = {}
        self._unsaved: dict[tuple[int, int], Checkpoint] = {}
        self._one_thread = Lock()  # for `_unsaved` and the checkpoints' files

    def in_turn(self, mine: Wanted, others: Wanted) -> Iterator[tuple[int, int] | None]:
        """Claim and yield this rank's own replicas, and then those that other ranks have left.

        It takes none of theirs until one of its own is finished, and yields None meanwhile.
        Otherwise the first ranks would fill their stacks, and leave the later ones idle.
        """
        own = 0
        for wanted in mine:
            if not stop_requests.pending and self.claim(*wanted):
                own += 1
                yield wanted
        while own and len(self._locks) == own:
            yield None
        yield from (w for w in others if not stop_requests.pending and self.claim(*w))

    def claim(self, fit: int, replica: int) -> bool:
        """Lock a replica for this rank. Return False if it is finished, or another rank has it."""
        files = self._run.files.of_fit(fit)
        if files.replica(replica).exists() or not (held := try_lock(files.claim(replica))):
            return False
        self._locks[fit, replica] = held
        if is_finished := files.replica(replica).exists():  # just before the lock was taken
            self.finish(fit, replica)
        return not is_finished

    def saved(self, fit: int, replica: int) -> Checkpoint | None:
        """Return a replica's checkpoint, if it has one of the same card, inputs and trainer."""
        path = self._run.files.of_fit(fit).checkpoint(replica)
        digest = self._stamp["inputs_digest"]
        if not path.exists() or differences_from(self._run, path, "checkpoint", digest):
            return None
        recorded = stored.read(path, "checkpoint")
        is_usable = recorded["trainer"] == self._trainer and recorded["of"] == [fit, replica]
        return Checkpoint(recorded["state"], recorded["history"]) if is_usable else None

    def note(self, fit: int, replica: int, progress: Checkpoint) -> None:
        """Keep a replica's progress in memory, for the next `save`."""
        with self._one_thread:
            self._unsaved[fit, replica] = progress

    def save(self) -> None:
        """Write a checkpoint of each replica's noted progress. Any thread may call this."""
        with self._one_thread:
            for (fit, replica), progress in list(self._unsaved.items()):
                content = progress._asdict() | {"epoch": progress.epoch, "trainer": self._trainer}
                content["of"] = [fit, replica]
                path = self._run.files.of_fit(fit).checkpoint(replica)
                stored.write(path, "checkpoint", self._stamp | content)
                del self._unsaved[fit, replica]

    def finish(self, fit: int, replica: int) -> None:
        """Delete a replica's checkpoint and release its lock, once its own file is written."""
        files = self._run.files.of_fit(fit)
        with self._one_thread, self._locks.pop((fit, replica)):
            self._unsaved.pop((fit, replica), None)
            files.checkpoint(replica).unlink(missing_ok=True)
            files.claim(replica).unlink(missing_ok=True)

    def close(self) -> None:
        """Release all the locks, and leave the checkpoints for a later job."""
        with self._one_thread:
            self._unsaved.clear()
        while self._locks:
            self._locks.popitem()[1].close()
