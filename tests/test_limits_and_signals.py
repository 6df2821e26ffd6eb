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


def test_work_is_saved_at_once_while_the_main_thread_is_in_compiled_code():
    """The hash stands for a long round of training, during which Open MPI kills the rank."""
    script = """if True:
        import hashlib, os, signal, threading, nnpdf_tools.cli.main as cli
        from nnpdf_tools.stop_requests import stop_requests
        def command(**_):
            with stop_requests.postponed(), stop_requests.saving_with(lambda: os._exit(7)):
                threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGTERM)).start()
                hashlib.pbkdf2_hmac("sha256", b"", b"", 10**8)
                os._exit(1)
        cli.nnpdf.main = command
        cli.main()"""
    assert execute(sys.executable, "-c", script).returncode == 7


@pytest.mark.parametrize("kilobytes", [200_000, 1_500_000])
def test_a_limit_on_address_space_is_named(quick, kilobytes):
    script = f"ulimit -v {kilobytes}; exec timeout -s KILL 60 nnpdf fit quick --replicas 99"
    done = execute("bash", "-c", script)
    assert done.returncode == 1 and "ulimit -v" in done.stderr and "Traceback" not in done.stderr
