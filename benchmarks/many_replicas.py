"""Time the commands that follow a large fit, each as a whole process on one core.

    python benchmarks/many_replicas.py RUN [COMMAND...]

RUN is a fitted run, such as `commands.py` leaves for dis:1000. All that the later stages have
written there is deleted first, unless some commands are named. The `nnpdf` that is timed is the one
on PYTHONPATH, so the same script measures an earlier release.
"""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

LENIENT = [f"--{name}-threshold=1e30" for name in ("integrability", "arclength", "chi2")]
COMMANDS = ["status", "postfit", "evolve", "export", "report", "status", "postfit"]
OUTPUTS = {"evolve": "evolved", "export": "lhapdf", "report": "report"}


def timed(name: str, run: Path) -> str:
    if name in OUTPUTS:
        shutil.rmtree(run / OUTPUTS[name], ignore_errors=True)
    words = [Path(sys.executable).with_name("nnpdf"), name, run, *LENIENT * (name == "postfit")]
    start = time.monotonic()
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        notices, (_, status, used) = process.stderr.read(), os.wait4(process.pid, 0)
    if status:
        sys.exit(notices.decode())
    seconds = used.ru_utime + used.ru_stime, time.monotonic() - start
    return f"| `{name}` | {seconds[0]:.2f} | {seconds[1]:.2f} | {used.ru_maxrss // 1024} |"


def main(run: Path, names: list[str]) -> None:
    if not names:
        (run / "postfit.h5").unlink(missing_ok=True)
        for folder in OUTPUTS.values():
            shutil.rmtree(run / folder, ignore_errors=True)
    print("| command | CPU s | wall s | MB |\n|---|--:|--:|--:|")
    for name in names or COMMANDS:
        print(timed(name, run), flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve(), sys.argv[2:])
