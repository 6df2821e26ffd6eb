"""The commands, as a user runs them."""

import json
import shlex
import shutil
import sys
from statistics import median

from own_theory import PROTON
from support import SMALL_CARD, card_text, execute, nnpdf, refusal, result, write_card

from nnpdf_tools.card.loader import load_card
from nnpdf_tools.rundir.records import read_replica, read_setup, write_replica, write_setup


def imported(*arguments, **options):
    done = execute("nnpdf", *arguments, PYTHONPROFILEIMPORTTIME="1", **options)
    lines = [line for line in done.stderr.splitlines() if line.startswith("import time:")]
    return done.returncode, {line.split("|")[-1].strip().split(".")[0] for line in lines}


def modified(folder):
    files = [*folder.glob("*/*.h5"), *folder.glob("lhapdf/*/*"), folder / "setup.h5"]
    return {path: path.stat().st_mtime_ns for path in files}


def test_help_and_card_errors_import_nothing_heavy(tmp_path):
    card = write_card(tmp_path / "bad.yml", {"epocs": 1})
    for arguments, status in ((["--help"], 0), (["fit", "--help"], 0), (["fit", card], 2)):
        returned, modules = imported(*arguments)
        assert returned == status and "click" in modules
        assert not modules & {"tensorflow", "keras", "mpi4py", "numpy", "h5py"}


def test_a_set_up_with_a_named_t0_set_needs_no_tensorflow(own_inputs, tmp_path):
    status, modules = imported("setupfit", SMALL_CARD, cwd=tmp_path)
    assert status == 0 and "pineappl" in modules and "tensorflow" not in modules


def test_the_six_stages_chain_in_a_shell(small_run, tmp_path):
    folder = tmp_path / "a folder"
    folder.mkdir()
    shutil.copy(SMALL_CARD, folder)
    count = shlex.quote("import json, sys; print(len(json.load(sys.stdin)['replicas']))")
    script = f"""set -o pipefail
        nnpdf filter small.yml && nnpdf setupfit small.yml &&
        nnpdf fit small.yml --replicas 1-{len(small_run[1]["replicas"])} --json |
            python -c {count} > count &&
        nnpdf postfit small --keep 4 && nnpdf evolve small.yml && nnpdf export small || exit 9
        nnpdf postfit small --keep 99 && touch unreached"""
    done = execute("bash", "-c", script, cwd=folder)
    assert done.returncode == 1 and "fewer than 99" in done.stderr, done.stderr
    assert int((folder / "count").read_text()) == len(small_run[1]["replicas"])
    assert not (folder / "unreached").exists()
    for member in range(5):  # one rank here, and two in `run`
        name = f"lhapdf/small/small_{member:04d}.dat"
        assert (folder / "small" / name).read_bytes() == (small_run[0] / name).read_bytes()


def test_an_exception_on_one_rank_ends_the_job(copied_run):
    script = """if True:
        import os, nnpdf_tools.fitting.worker as fit, nnpdf_tools.cli.main as cli
        if os.environ["PMI_RANK"] == "1":
            fit.read_setup = lambda path: 1 / 0
        cli.main()"""
    done = execute(sys.executable, "-c", script, "fit", copied_run, "--replicas=21-99", ranks=2)
    assert done.returncode == 1
    assert "Error on rank 1: ZeroDivisionError: division by zero" in done.stderr


def test_bad_input_under_mpirun_is_reported_once(tmp_path):
    card = write_card(tmp_path / "bad.yml", {"parameters.epocs": 1})
    assert "Did you mean epochs?" in refusal("fit", card, ranks=3)
    assert "--replicas" in refusal("fit", SMALL_CARD, "--replicas", "5-1", ranks=2)


def test_all_that_is_missing_is_listed_at_once(own_inputs, tmp_path):
    changes = {
        "dataset_inputs.0.dataset": "NMC_NC_NOTFIXED_EM-F3",
        "dataset_inputs.1.variant": "newest",
        "dataset_inputs.2.cfac": ["QCD"],
        "dataset_inputs.4.dataset": "ATLAS_Z0_7TEV_LOMASS_M",
        "datacuts.t0pdfset": "Absent",
        "integrability.integdatasets.0.dataset": "NNPDF_POS_2P24GEV_F2U",
        "added_filter_rules.0.dataset": "NNPDF_POS_2P24GEV_XG",
    }
    message = refusal("fit", write_card(tmp_path / "card.yml", changes), cwd=tmp_path)
    for part in (
        "Did you mean NMC_NC_NOTFIXED_EM-F2?",
        "variant newest",
        "CF_QCD_SLAC_NC_EM_D_F2.dat",
        "ATLAS_Z0_7TEV_LOMASS_M needs fastkernel/",
        "PDF set Absent",
        "F2U is in integdatasets. Move it to posdatasets",
        "NNPDF_POS_2P24GEV_XG is not",
    ):
        assert part in message
    changes = {"theory.theoryid": 40000000, "datacuts.t0pdfset": "240701"}
    message = refusal("fit", write_card(tmp_path / "card.yml", changes), cwd=tmp_path, ranks=2)
    assert "theory 40000000 is not in" in message and "PDF set 240701" in message
    assert [path.name for path in tmp_path.iterdir()] == ["card.yml"]


def test_a_second_run_does_nothing_and_needs_no_theory(copied_run, small_run):
    before = modified(copied_run)
    again = nnpdf("run", copied_run, NNPDF_THEORY_PATH="", LHAPDF_DATA_PATH="")
    assert again["postfit"] == small_run[1]["postfit"] and modified(copied_run) == before


def test_more_replicas_need_only_the_set_up_file_and_a_new_postfit(copied_run):
    status, modules = imported("fit", copied_run, "--replicas", "30-37", NNPDF_THEORY_PATH="")
    assert status == 0 and "tensorflow" in modules
    assert not modules & {"pineappl", "hoppet", "yaml_rs"}
    assert "Run `nnpdf postfit` again" in refusal("export", copied_run)
    passed = nnpdf("postfit", copied_run)["passed"]
    info = copied_run / "lhapdf/small/small.info"
    info.write_text(info.read_text().replace('Authors: ""', "Authors: our group"))
    assert "Run `nnpdf evolve` first" in refusal("export", copied_run)
    assert nnpdf("evolve", copied_run) == {"members": passed, "evolved": passed - 4}
    assert nnpdf("export", copied_run)["members"] == passed + 1
    assert len(list(copied_run.glob("lhapdf/small/*.dat"))) == passed + 1
    assert "Authors: our group" in info.read_text()


def test_a_changed_card_is_refused_and_nothing_is_lost(copied_run, tmp_path):
    before, kept_card = modified(copied_run), (copied_run / "card.yml").read_text()
    card = write_card(tmp_path / "small.yml", {"datacuts.q2min": 5})
    for command in ("filter", "fit", "postfit"):
        assert "differs in datacuts.q2min" in refusal(command, card, cwd=tmp_path)
    assert (copied_run / "card.yml").read_text() == kept_card
    (copied_run / "card.yml").write_text(card_text({"nnseed": 1}))
    assert "differs in nnseed" in refusal("fit", copied_run)
    assert modified(copied_run) == before


def test_a_changed_card_is_set_up_anew_until_there_are_replicas(own_inputs, tmp_path):
    card = tmp_path / "edited.yml"
    sizes = [
        nnpdf("setupfit", write_card(card, {"datacuts.q2min": q2min}), cwd=tmp_path)["ndata"]
        for q2min in (3.49, 5)
    ]
    assert sizes[0] > sizes[1]


def test_a_t0_set_that_changes_is_named_and_never_mixed_in(
    own_inputs, small_run, copied_run, tmp_path
):
    name = PROTON
    copy = shutil.copytree(
        own_inputs / "LHAPDF" / name, tmp_path / name, copy_function=shutil.copyfile
    )
    here = {"cwd": tmp_path, "LHAPDF_DATA_PATH": str(tmp_path)}
    (copied_run / "setup.h5").unlink()
    first = [nnpdf("setupfit", SMALL_CARD, "-o", run, **here) for run in ("small", "empty")]
    shutil.copyfile(copy / f"{name}_0001.dat", copy / f"{name}_0000.dat")
    assert nnpdf("setupfit", "empty", **here) != first[1]
    changed = f"{copy / name}_0000.dat changed since"
    assert changed in refusal("fit", SMALL_CARD, **here)
    done = execute("nnpdf", "setupfit", "small", "--json", **here)
    assert json.loads(done.stdout) == first[0] and changed in done.stderr
    assert changed in refusal("status", SMALL_CARD, "-o", small_run[0], **here)  # another copy
    (copied_run / "setup.h5").unlink()
    assert "FK tables or t0 set" in refusal("fit", "small", **here)


def test_a_replica_of_another_card_is_found_wherever_it_is(copied_run):
    path = copied_run / "replicas/replica_0004.h5"
    write_replica(path, {"card": card_text({"mcseed": 1})}, read_replica(path))
    assert "mcseed from what" in refusal("postfit", copied_run)


def test_hadronic_data_alone_and_on_more_ranks_than_replicas(own_inputs, tmp_path):
    datasets = [{"dataset": "D0_WPWM_1P96TEV_ASY", "variant": "legacy"}]
    changes = dict.fromkeys(("positivity", "integrability", "added_filter_rules"))
    changes |= {"dataset_inputs": datasets, "diagonal_frac": 1, "parameters.stopping_patience": 1}
    changes |= {"closuretest": {"fakepdf": PROTON}, "genrep": False}
    card = write_card(tmp_path / "card.yml", changes | {"replicas": 8})
    assert len(nnpdf("fit", card, "--replicas", 1, cwd=tmp_path, ranks=2)["replicas"]) == 1
    replicas = result("fit", card, "-o", tmp_path / "card")["replicas"]
    assert median(replica["chi2_training"] or 99 for replica in replicas) < 0.1  # no noise


def test_a_theory_is_never_evolved_the_wrong_way(copied_run):
    path = copied_run / "setup.h5"
    setup = read_setup(path)
    vars(setup)["theory"] = setup.theory.model_copy(update={"XIF": 2.0})
    shutil.rmtree(copied_run / "evolved")
    write_setup(path, load_card(SMALL_CARD), setup)
    for command in ("evolve", "run"):
        assert "varied factorisation scale" in refusal(command, copied_run)


def test_a_fit_in_which_every_replica_fails_says_why(own_inputs, tmp_path):
    card = write_card(
        tmp_path / "short.yml",
        {"parameters.epochs": 1, "parameters.threshold_chi2": 1, "replicas": 2},
    )
    done = execute("nnpdf", "fit", card, "--json", cwd=tmp_path)
    assert done.returncode == 1 and "Every replica failed" in done.stderr
    assert [(r["status"], r["chi2_per_point"]) for r in json.loads(done.stdout)["replicas"]] == [
        ("never met threshold_chi2", None)
    ] * 2
    assert "Only 0 of" in refusal("run", card, cwd=tmp_path, status=1)
