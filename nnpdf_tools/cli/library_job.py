"""The entry point of the processes that the library starts. See `launch.py` for the other end."""

import os
import shutil
import sys
from pathlib import Path
from threading import Thread

from nnpdf_tools.cli.process import run_as_rank
from nnpdf_tools.cli.signals import stop_this_process
from nnpdf_tools.launch import CALLER, ERROR, REQUEST, RESULT, load_message, save_message
from nnpdf_tools.mpi import world
from nnpdf_tools.storage.locks import shared_lock


def main(folder: Path) -> None:
    """Make the call that is stored in the folder, and store its result or its error there."""

    def call() -> None:
        if (folder / CALLER).exists():  # another node does not see it
            Thread(target=_stop_with_caller, args=(folder,), daemon=True).start()
        function, arguments, options = world().once(lambda: load_message(folder / REQUEST))
        result = function(*arguments, **options)
        world().once(lambda: save_message(folder / RESULT, result))

    run_as_rank(call, lambda error: save_message(folder / f"{ERROR}_{world().rank}", error))


def _stop_with_caller(folder: Path) -> None:
    """Wait until the caller is killed, as a notebook's kernel may be. Then save, and stop."""
    shared_lock(folder / CALLER)
    for stream in (1, 2):  # nobody reads them any more
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    shutil.rmtree(folder, ignore_errors=True)
    stop_this_process()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
