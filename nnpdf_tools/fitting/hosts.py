"""Tell the user where each rank trains, and log it in the run's hosts.csv.

The log stands apart from the replicas' files, which are the same wherever they were trained.
"""

import csv
from datetime import UTC, datetime
from socket import gethostname

from nnpdf_tools.console import notice
from nnpdf_tools.launcher import job_id
from nnpdf_tools.mpi import world
from nnpdf_tools.rundir.files import RunDirectory
from nnpdf_tools.storage.locks import lock

_COLUMNS = ("time", "job", "rank", "host", "device", "work")


def announce_device(device: str) -> None:
    """Print this rank's host and device."""
    notice(f"Rank {world().rank} trains on {gethostname()}, {device}.", any_rank=True)


def record_work(files: RunDirectory, device: str, work: str) -> None:
    """Log that this rank begins or resumes some work, such as "replica 7"."""
    now = datetime.now(UTC).isoformat(timespec="seconds")
    # Without the lock, two nodes that append at once over NFS would lose a line.
    with lock(files.lock("hosts")), files.hosts.open("a", encoding="utf-8", newline="") as file:
        header = [] if file.tell() else [_COLUMNS]
        row = (now, job_id(), world().rank, gethostname(), device, work)
        csv.writer(file, lineterminator="\n").writerows([*header, row])
