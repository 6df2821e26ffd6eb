"""A set-up whose card, data, tables or t0 set have changed."""

import json
import os
import shutil

import pytest
from own_theory import PROTON
from support import QUICK_CARD, SMALL_CARD, execute, nnpdf, refusal, result, write_card
from toy_sets import SLAC, edit

from nnpdf_tools.data import catalogue


@pytest.mark.parametrize("what", ["metadata", "cuts", "card", ".info", "label"])
def test_every_input_that_reaches_the_fit_is_in_its_fingerprint(fitted, here, monkeypatch, what):
    shutil.copytree(fitted, here, dirs_exist_ok=True)
    monkeypatch.setenv("NNPDF_THEORY_PATH", ".")
    package, name = here / "nnpdf_data", f"commondata/{SLAC.rpartition('_')[0]}"
    metadata = shutil.copytree(catalogue.package_folder() / name, package / name) / "metadata.yaml"
    changes = {
        "metadata": (metadata, b"conversion_factor: 1.0", b"conversion_factor: 1.1"),
        "cuts": (metadata, b"process_type: DIS_NC", b"process_type: DIS_NC_CHARM"),
        "card": (here / "theory_mine/theory.yml", b"alphas: 0.118", b"alphas: 0.119"),
        ".info": (here / "t0/t0.info", b"Format", b"ForcePositive: 1\nFormat"),
        "label": (metadata, b"SLAC $p$", b"SLAC"),
    }
    edit(*changes[what])
    (package / "__init__.py").touch()
    newer = {"PYTHONPATH": os.pathsep.join([str(here), *filter(None, [os.getenv("PYTHONPATH")])])}
    if what == "label":
        assert nnpdf("status", "run.yml", **newer)["next"] == "postfit"
        return
    assert f"the {what}" in refusal("fit", "run.yml", **newer)
    if what == "metadata":
        assert len(nnpdf("fit", "run", **newer)["replicas"]) == 1
        (here / "run/setup.h5").unlink()
        assert "differs in the content" in refusal("fit", "run.yml", **newer)


@pytest.mark.slow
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


def test_a_run_whose_set_up_is_another_cards_goes_back_to_its_own(quick, named_t0, here):
    (quick / "setup.h5").unlink()
    result("setupfit", write_card(here / "other.yml", named_t0, QUICK_CARD))
    shutil.copyfile(here / "other/setup.h5", quick / "setup.h5")
    result("setupfit", QUICK_CARD)
    assert result("status", quick)["next"] is None
