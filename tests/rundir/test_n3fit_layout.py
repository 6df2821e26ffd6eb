"""A fit as validphys and evolven3fit read it."""

import json
import shutil

import h5py
import numpy as np
import pytest
import yaml
from support import result

from nnpdf_tools.rundir.records import read_replica


def test_an_export_for_n3fit_holds_the_chosen_replicas(quick, quick_run):
    result("export", quick, "--format", "n3fit")
    first = quick_run[1]["postfit"]["members"][0]
    path = quick / "n3fit/quick/postfit/replica_1/quick.exportgrid"
    assert np.array(yaml.load(path.read_bytes(), yaml.CSafeLoader)["pdfgrid"]) == pytest.approx(
        read_replica(quick / f"replicas/replica_{first:04d}.h5").xf
    )


def test_an_export_has_the_layout_of_n3fit(shared, quick_run, tmp_path):
    folder = shutil.copytree(quick_run[0], tmp_path / "quick")
    result("export", folder, "--format", "n3fit")
    ours, theirs = (
        folder / "n3fit/quick/postfit/replica_1/quick",
        shared / "reference/n3fit_replica/nnpdf40-like",
    )
    grids = [
        yaml.load(stem.with_suffix(".exportgrid").read_bytes(), yaml.CSafeLoader)
        for stem in (ours, theirs)
    ]
    assert grids[0].keys() == grids[1].keys() and grids[0]["labels"] == grids[1]["labels"]
    assert np.array(grids[0]["xgrid"]) == pytest.approx(
        np.array(grids[1]["xgrid"], float), rel=1e-9
    )
    figures = [json.loads(stem.with_suffix(".json").read_text()) for stem in (ours, theirs)]
    assert figures[0].keys() == figures[1].keys() - {"timing"}


def test_what_evolven3fit_made_of_other_replicas_is_set_aside(quick, quick_run):
    folder = quick / "n3fit/quick"
    first, second = quick_run[1]["postfit"]["members"][:2]
    theirs = [f"nnfit/replica_{first}/quick.dat", "evolven3fit.log", "postfit/quick/quick_0000.dat"]
    result("export", quick, "--format", "n3fit")
    (folder / "postfit/quick").mkdir()
    for name in (*theirs, f"nnfit/replica_{second}/quick.dat"):
        (folder / name).write_text("evolved")
    result("export", quick, "--format", "n3fit")
    assert all((folder / name).exists() for name in theirs)
    with h5py.File(quick / f"replicas/replica_{first:04d}.h5", "r+") as file:
        file["xf"][0] = 1.001 * file["xf"][0]
    result("postfit", quick)
    result("export", quick, "--format", "n3fit")
    assert [path.parent.name for path in folder.rglob("*.dat")] == [f"replica_{second}"]
    assert [(quick / "n3fit/quick.old-1" / name).read_text() for name in theirs] == ["evolved"] * 3
