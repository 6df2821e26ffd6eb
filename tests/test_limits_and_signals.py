"""A process that is short of memory, or is told to stop."""

import sys

import pytest
from support import execute


def test_a_signal_that_arrives_in_a_finaliser_still_stops_the_command():
    script = """if True:
        import signal, time, weakref, nnpdf_tools.cli.main as cli
        def command(**_):
            weakref.finalize(set(), signal.raise_signal, signal.SIGTERM)
            time.sleep(30)
        cli.nnpdf.main = command
        cli.main()"""
    done = execute(sys.executable, "-c", script)
    assert done.returncode == 143 and "Traceback" not in done.stderr


@pytest.mark.parametrize("kilobytes", [200_000, 1_500_000])
def test_a_limit_on_address_space_is_named(quick, kilobytes):
    script = f"ulimit -v {kilobytes}; exec timeout -s KILL 60 nnpdf fit quick --replicas 99"
    done = execute("bash", "-c", script)
    assert done.returncode == 1 and "ulimit -v" in done.stderr and "Traceback" not in done.stderr
