"""Ways to run the command, and to vary a card."""

import json
import os
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path

import pytest
import yaml

from nnpdf_tools.cli.main import nnpdf as commands
from nnpdf_tools.cli.process import exit_status
from nnpdf_tools.errors import StageError
from nnpdf_tools.rundir.opening import locate_run
from nnpdf_tools.rundir.records import read_sources, write_setup

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"
QUICK_CARD = ROOT / "cards" / "quick.yml"
SMALL_CARD = ROOT / "tests" / "small.yml"


def start(*command, ranks=None, cwd=None, **variables):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    launcher = ["mpirun", "-n", str(ranks)] if ranks else []
    return subprocess.Popen(
        [*launcher, *map(str, command)],
        env=os.environ | {"PATH": path} | variables,
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process):
    try:
        output, errors = process.communicate(timeout=600)
    finally:
        process.kill()
    return subprocess.CompletedProcess(process.args, process.returncode, output, errors)


def execute(*command, **options):
    return finish(start(*command, **options))


def nnpdf(*arguments, **options):
    """Run a command that must succeed, and return its result."""
    done = execute("nnpdf", *arguments, "--json", **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def refusal(*arguments, status=2, **options):
    """Run a command that must fail with one message, and return its standard error."""
    done = execute("nnpdf", *arguments, **options)
    assert done.returncode == status, done.stderr
    assert done.stderr.count("Error") == 1 and "Traceback" not in done.stderr, done.stderr
    return done.stderr


def noted(*arguments):
    """Run a command in this process, which is quicker. Return its result and its notices."""
    with redirect_stdout(StringIO()) as output, redirect_stderr(StringIO()) as errors:
        commands.main([*map(str, arguments), "--json"], standalone_mode=False)
    return json.loads(output.getvalue()), errors.getvalue()


def result(*arguments):
    return noted(*arguments)[0]


def refused(*arguments, status=2):
    """Run a command in this process that must fail, and return its message."""
    with pytest.raises(StageError) as error:
        noted(*arguments)
    assert exit_status(error.value) == status, error.value
    return str(error.value)


def card_text(changes=None, base=SMALL_CARD):
    """Return a card with some values, given by dotted paths, replaced."""
    card = yaml.safe_load(base.read_bytes())
    for path, value in (changes or {}).items():
        *parents, key = (int(step) if step.isdigit() else step for step in path.split("."))
        section = card
        for parent in parents:
            section = section[parent]
        section[key] = value
    return yaml.safe_dump(card)


def write_card(path, changes=None, base=SMALL_CARD):
    path.write_text(card_text(changes, base))
    return path


def run_of(folder, changes=None, base=QUICK_CARD):
    """Return the run of a changed card, for stages that are called in this process."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    return locate_run(write_card(folder.with_suffix(".yml"), changes, base), folder)


def read_json(path):
    return json.loads(path.read_text())


def imported(*arguments, **options):
    done = execute("nnpdf", *arguments, PYTHONPROFILEIMPORTTIME="1", **options)
    lines = [line for line in done.stderr.splitlines() if line.startswith("import time:")]
    names = {line.split("|")[-1].strip() for line in lines}
    # Standard error is silenced while the backend imports TensorFlow.
    hidden = {"tensorflow" for name in names if name.endswith("backend.with_tensorflow")}
    return done.returncode, {name.split(".")[0] for name in names} | hidden


def modified(folder):
    files = [*folder.glob("*/*.h5"), *folder.glob("lhapdf/*/*"), folder / "setup.h5"]
    return {path: path.stat().st_mtime_ns for path in files}


def rewrite_setup(path, card, setup):
    """Put a changed set-up in the place of a run's own."""
    write_setup(path, card, setup, read_sources(path))
