"""The entry point of the processes that the library starts. See `launch.py` for the other end."""

import sys
from pathlib import Path

from nnpdf_tools.cli.process import run_as_rank
from nnpdf_tools.launch import ERROR, REQUEST, RESULT, load_message, save_message
from nnpdf_tools.mpi import world


def main(folder: Path) -> None:
    """Make the call that is stored in the folder, and store its result or its error there."""

    def call() -> None:
        function, arguments, options = world().once(lambda: load_message(folder / REQUEST))
        result = function(*arguments, **options)
        world().once(lambda: save_message(folder / RESULT, result))

    run_as_rank(call, lambda error: save_message(folder / f"{ERROR}_{world().rank}", error))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
