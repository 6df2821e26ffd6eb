"""Jobs that are stopped, killed, run side by side, or started wrongly."""

import hashlib
import json
import shutil
import signal
import sys
import time

import h5py
import numpy as np
import pytest
import yaml
from support import (
    QUICK_CARD,
    ROOT,
    SMALL_CARD,
    execute,
    finish,
    nnpdf,
    read_json,
    refusal,
    refused,
    result,
    start,
    write_card,
)
from toy_sets import ONLY_SLAC, edit, write_set

from nnpdf_tools.card.loader import load_card, parse_card
from nnpdf_tools.rundir.files import RunDirectory
from nnpdf_tools.rundir.provenance import write_provenance
from nnpdf_tools.rundir.records import read_replica
from nnpdf_tools.rundir.run import open_run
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
    status = nnpdf("status", files.path)
    assert [entry["state"] for entry in status["unfinished"]] == ["saved"] * 4
    assert status["next"] == "fit"
    edited = write_card(tmp_path / "small.yml", {"nnseed": 1})
    assert "differs in nnseed" in refusal("fit", edited, cwd=tmp_path)

    with h5py.File(files.checkpoint(4), "r+") as checkpoint:  # to tell it from a new start
        checkpoint["history"][0, 0] = -1
    assert nnpdf("fit", files.path, ranks=3)["replicas"] == small_run[1]["replicas"][:4]
    same_replicas(files, small_run[0], [1, 2, 3])
    assert read_replica(files.replica(4)).history[0, 0] == -1 and not files.checkpoint_ids()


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


def test_four_jobs_at_once_equal_one_and_do_nothing_twice(small_run, tmp_path):
    arguments = [sys.executable, "-c", LOGGED, "fit", SMALL_CARD, "--json", "--replicas"]
    jobs = [start(*arguments, ids, cwd=tmp_path) for ids in ("1-2", "2-4", "5", "1-5")]
    results = [finish(job) for job in jobs]
    assert [done.returncode for done in results] == [0] * 4, [done.stderr for done in results]
    assert json.loads(results[3].stdout)["replicas"] == small_run[1]["replicas"][:5]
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
    assert nnpdf("status", copied_run)["unfinished"][0]["state"] == "training"
    assert second.poll() is None
    first.kill()
    assert [finish(job).returncode for job in (first, second)] == [-signal.SIGKILL, 0]
    assert files.replica(3).read_bytes() == RunDirectory(small_run[0]).replica(3).read_bytes()


@pytest.mark.parametrize(
    ("stage", "output"),
    [("setupfit", "setup.h5"), ("evolve", "evolved"), ("export", "lhapdf/small/small_0002.dat")],
)
def test_a_full_disk_leaves_no_part_of_a_file(copied_run, stage, output):
    def contents():
        return {path: path.read_bytes() for path in copied_run.rglob("*") if path.is_file()}

    whole = contents()
    (shutil.rmtree if output == "evolved" else type(copied_run).unlink)(copied_run / output)
    before = contents()
    done = execute("bash", "-c", 'ulimit -f 100; nnpdf "$@"', "-", stage, copied_run)
    assert done.returncode == 1 and "Make room" in done.stderr and "Traceback" not in done.stderr
    assert contents() == before
    nnpdf(stage, copied_run)
    assert contents().keys() == whole.keys()


def test_status_follows_a_run_and_writes_nothing(copied_run, small_run, tmp_path):
    assert nnpdf("status", SMALL_CARD, "-o", tmp_path / "new")["next"] == "setupfit"
    assert not (tmp_path / "new").exists()
    status = nnpdf("status", copied_run)
    assert status["replicas"] == small_run[1]["replicas"] and status["next"] is None
    shutil.rmtree(copied_run / "lhapdf")
    assert nnpdf("status", copied_run)["next"] == "export"
    more = write_card(tmp_path / "small.yml", {"replicas": 40})
    text = execute("nnpdf", "status", more, cwd=tmp_path).stdout
    assert f"waiting: {len(status['replicas']) + 1}-40" in text and "Next: nnpdf fit" in text


def test_every_output_says_what_it_was_made_from(own_inputs, small_run):
    folder, card = small_run[0], load_card(SMALL_CARD)
    for path in folder.rglob("*.h5"):
        with h5py.File(path) as file:
            origin, digest = json.loads(file["provenance"][()]), file["inputs_digest"][()].decode()
        assert origin["card"]["datacuts"]["maxTau"] == 0.08  # a default, which the card lacks
        assert origin["versions"]["numpy"] == np.__version__
        assert f'InputsDigest: "{digest}"' in (folder / "lhapdf/small/small.info").read_text()
    table = next(own_inputs.glob("theories/*/fastkernel/SLAC_NC_EM_D_F2.*"))
    listed = {
        "file": table.name,
        "sha256": hashlib.sha256(table.read_bytes()).hexdigest(),
    }
    for output in ("lhapdf/small", "report"):
        text = (folder / output / "provenance.json").read_text()
        assert listed in json.loads(text)["inputs"] and str(own_inputs) not in text
        assert parse_card(yaml.safe_dump(json.loads(text)["card"]), output).differences(card) == []


def test_a_published_card_has_no_folder_of_this_machine(copied_run, tmp_path):
    card = write_card(tmp_path / "card.yml", {"datacuts.t0pdfset": "/home/someone/first/1"})
    write_provenance(tmp_path, open_run(card, copied_run))
    assert read_json(tmp_path / "provenance.json")["card"]["datacuts"]["t0pdfset"] == "first/1"


@pytest.mark.parametrize("variable", ["SLURM_STEP_NUM_TASKS", "OMPI_COMM_WORLD_SIZE"])
def test_a_launcher_of_another_mpi_is_refused(tmp_path, variable):
    assert "does not belong" in refusal("fit", SMALL_CARD, cwd=tmp_path, **{variable: "4"})
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("script", "command"),
    [
        ("slurm-cpu", "srun nnpdf run"),
        ("slurm-gpu", "srun nnpdf fit"),
        ("slurm-array", "nnpdf fit"),
        ("pbs", "mpirun -n 2 nnpdf run"),
    ],
)
def test_each_job_script_starts_its_command(tmp_path, script, command):
    """The scheduler's variables and programs are stand-ins."""
    (tmp_path / "job.sh").write_text(execute("nnpdf", "jobs", script).stdout)
    (tmp_path / "nodes").write_text("a\nb\n")
    for program in ("srun", "mpirun", "nnpdf"):
        (tmp_path / program).write_text(f'#!/bin/sh\nprintf "%s\\n" {program} "$@"')
        (tmp_path / program).chmod(0o755)
    variables = {"SLURM_ARRAY_TASK_ID": "2", "CARD": "my card.yml", "PBS_NODEFILE": "nodes"}
    variables |= {"PBS_O_WORKDIR": str(tmp_path), "PATH": f"{tmp_path}:/usr/bin:/bin"}
    done = execute("bash", "job.sh", "my card.yml", cwd=tmp_path, **variables)
    ids = ["--replicas", "17-24"] * (script == "slurm-array")
    assert done.stdout.splitlines() == [*command.split(), "my card.yml", *ids]
    assert len(list(ROOT.glob("share/jobs/*"))) == 4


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


def test_a_run_whose_set_up_is_another_cards_goes_back_to_its_own(quick, named_t0, here):
    (quick / "setup.h5").unlink()
    result("setupfit", write_card(here / "other.yml", named_t0, QUICK_CARD))
    shutil.copyfile(here / "other/setup.h5", quick / "setup.h5")
    result("setupfit", QUICK_CARD)
    assert result("status", quick)["next"] is None


def test_ranks_with_different_commands_are_refused(here):
    commands = [["nnpdf", "filter", QUICK_CARD, "-o", name] for name in "ab"]
    done = execute(*commands[0], ":", "-n", 1, *commands[1], ranks=1)
    assert done.returncode == 2 and "srun --mpi=none" in done.stderr and not list(here.iterdir())
    for name in "01":
        (here / name).mkdir()
    done = execute("sh", "-c", 'cd $PMI_RANK && exec nnpdf filter "$0"', QUICK_CARD, ranks=2)
    assert done.returncode == 2 and "one MPI job" in done.stderr


@pytest.mark.parametrize("kilobytes", [200_000, 1_500_000])
def test_a_limit_on_address_space_is_named(quick, kilobytes):
    script = f"ulimit -v {kilobytes}; exec timeout -s KILL 60 nnpdf fit quick --replicas 99"
    done = execute("bash", "-c", script)
    assert done.returncode == 1 and "ulimit -v" in done.stderr and "Traceback" not in done.stderr


def test_a_card_is_printed_as_utf_8_in_any_locale(quick):
    edit(quick / "card.yml", b"A quick fit", "\u03b1s \xe9".encode())
    done = execute("sh", "-c", "nnpdf iterate quick > next.yml", PYTHONIOENCODING="latin-1")
    assert done.returncode == 0, done.stderr
    assert load_card(quick.parent / "next.yml").description.startswith("\u03b1s \xe9")


def test_inputs_may_lie_in_a_folder_whose_name_is_not_utf_8(here, monkeypatch):
    monkeypatch.setenv("LHAPDF_DATA_PATH", str(write_set(here / "caf\udce9/toy").parent))
    card = write_card(here / "card.yml", ONLY_SLAC | {"datacuts.t0pdfset": "toy"}, QUICK_CARD)
    assert result("setupfit", card)["ndata"] == 33 and result("status", "card")["next"] == "fit"
