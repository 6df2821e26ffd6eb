"""Time `setupfit` with an empty cache, and then for a second card, as a Markdown table.

    python benchmarks/set_up.py WORK CARD...

The second card has other seeds. Times are processor seconds, user and system. With PYTHONPATH on
the tree of another release, that one is timed.
"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml


def set_up(card: Path, folder: Path) -> str:
    words = [Path(sys.executable).with_name("nnpdf"), "setupfit", card, "-o", folder / card.stem]
    environment = os.environ | {"XDG_CACHE_HOME": str(folder / "cache")}
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(words, env=environment, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit((folder / "log").read_text())
    return f"{usage.ru_utime + usage.ru_stime:.1f} s, {usage.ru_maxrss // 1024} MB"


def main(work: Path, cards: list[Path]) -> None:
    work.mkdir(parents=True, exist_ok=True)
    print("| card | empty cache | second card |\n|---|--:|--:|")
    for card in cards:
        with TemporaryDirectory(dir=work) as name:
            second, seeds = Path(name, "second.yml"), {"nnseed": 1, "trvlseed": 2, "mcseed": 3}
            second.write_text(yaml.safe_dump(yaml.safe_load(card.read_bytes()) | seeds))
            cells = [set_up(path, Path(name)) for path in (card, second)]
        print(f"| {card.name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve(), list(map(Path, sys.argv[2:])))
