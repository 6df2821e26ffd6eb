"""Jobs that are stopped, killed, or run side by side."""

import csv
import json
import signal
import sys
import time
from socket import gethostname

import h5py
import numpy as np
from support import (
    QUICK_CARD,
    SMALL_CARD,
    finish,
    refusal,
    refused,
    result,
    start,
    write_card,
)

from nnpdf_tools.rundir.files import RunDirectory
from nnpdf_tools.rundir.records import read_replica
from nnpdf_tools.storage.locks import is_held

# The command, with a line in ./log for each set-up that it makes and each replica that it starts.
LOGGED = """if True:
    import nnpdf_tools.cli.main as cli
    from nnpdf_tools.setup.builder import SetupBuilder
    from nnpdf_tools.training.ensemble import Ensemble
    def logged(function, line):
        def call(*arguments):
            with open("log", "a") as log:
                log.write(f"{line(*arguments)}\\n")
            return function(*arguments)
        return call
    SetupBuilder.build = logged(SetupBuilder.build, lambda _: "set-up")
    Ensemble.task = logged(Ensemble.task, lambda _, order: order.replica)
    cli.main()"""


def once_it_trains(job, files, replica):
    while not is_held(files.claim(replica)):
        assert job.poll() is None, job.stderr.read()
        time.sleep(0.05)


def same_replicas(files, reference, ids):
    for replica in ids:
        ours, theirs = (read_replica(f.replica(replica)) for f in (files, RunDirectory(reference)))
        assert ours.pseudodata is not None and ours.training is not None
        np.testing.assert_equal(vars(ours), vars(theirs))


def test_sigterm_saves_and_other_ranks_go_on_to_the_same_replicas(small_run, tmp_path):
    files = RunDirectory(tmp_path / "small")
    job = start("nnpdf", "fit", SMALL_CARD, cwd=tmp_path, ranks=2)
    for replica in range(1, 5):
        once_it_trains(job, files, replica)
    job.send_signal(signal.SIGTERM)
    done = finish(job)
    assert done.returncode != 0 and "Stopped" in done.stderr and "Traceback" not in done.stderr
    status = result("status", files.path)
    assert [entry["state"] for entry in status["unfinished"]] == ["saved"] * 4
    assert status["next"] == "fit"
    edited = write_card(tmp_path / "small.yml", {"nnseed": 1})
    assert "differs in nnseed" in refusal("fit", edited, cwd=tmp_path)

    with h5py.File(files.checkpoint(4), "r+") as checkpoint:  # to tell it from a new start
        checkpoint["history"][0, 0] = -1
    assert result("fit", files.path)["replicas"] == small_run[1]["replicas"][:4]
    same_replicas(files, small_run[0], [1, 2, 3])
    assert read_replica(files.replica(4)).history[0, 0] == -1 and not files.checkpoint_ids()

    assert f"Rank 1 trains on {gethostname()}, CPU." in done.stderr
    with files.hosts.open() as log:
        rows = [row for row in csv.DictReader(log) if row["work"] == "replica 4"]
    assert [(row["rank"], row["host"], row["device"]) for row in rows] == [
        (rank, gethostname(), "CPU") for rank in "10"
    ]


def test_three_jobs_at_once_equal_one_and_do_nothing_twice(small_run, tmp_path):
    arguments = [sys.executable, "-c", LOGGED, "fit", SMALL_CARD, "--json", "--replicas"]
    jobs = [start(*arguments, ids, cwd=tmp_path) for ids in ("1-2", "2-4", "1-5")]
    results = [finish(job) for job in jobs]
    assert [done.returncode for done in results] == [0] * 3, [done.stderr for done in results]
    assert json.loads(results[2].stdout)["replicas"] == small_run[1]["replicas"][:5]
    assert sorted((tmp_path / "log").read_text().split()) == [*"12345", "set-up"]
    same_replicas(RunDirectory(tmp_path / "small"), small_run[0], range(1, 6))


def test_a_job_waits_for_a_replica_that_another_has_and_takes_over_when_that_is_killed(
    copied_run, small_run
):
    files = RunDirectory(copied_run)
    files.replica(3).unlink()
    first = start("nnpdf", "fit", copied_run)
    once_it_trains(first, files, 3)
    first.send_signal(signal.SIGSTOP)
    second = start("nnpdf", "fit", copied_run)
    assert result("status", copied_run)["unfinished"][0]["state"] == "training"
    assert second.poll() is None
    first.kill()
    assert [finish(job).returncode for job in (first, second)] == [-signal.SIGKILL, 0]
    assert files.replica(3).read_bytes() == RunDirectory(small_run[0]).replica(3).read_bytes()


def test_a_run_that_is_being_fitted_stays_with_its_card(named_t0, here):
    first, second = (
        write_card(here / f"{name}.yml", named_t0 | {"datacuts.q2min": q2min}, QUICK_CARD)
        for name, q2min in (("first", 4), ("second", 5))
    )
    job = start("nnpdf", "fit", first, "-o", "run", "--replicas", 1)
    once_it_trains(job, RunDirectory(here / "run"), 1)
    job.send_signal(signal.SIGSTOP)
    try:
        for command in ("setupfit", "filter", "fit"):
            assert "Another job is fitting" in refused(command, second, "-o", "run")
    finally:
        job.send_signal(signal.SIGCONT)
    assert finish(job).returncode == 0
    assert [r["id"] for r in result("status", "run")["replicas"]] == [1]
