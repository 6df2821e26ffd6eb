"""TensorFlow and JAX, their devices, and the memory that they read."""

import h5py
import numpy as np
import pytest
from support import QUICK_CARD, nnpdf, refusal, result, write_card

from nnpdf_tools.rundir.records import read_replica
from nnpdf_tools.storage import hdf5
from nnpdf_tools.training import backend


def test_jax_takes_the_steps_that_tensorflow_takes(named_t0, tmp_path):
    """Only the first few, since a fit soon amplifies rounding."""
    changes = {"fitting.basis.1.trainable": True, "parameters.dropout": 0.1, "replicas": 2}
    changes |= {"parameters.epochs": 5, "parameters.stopping_patience": 1}
    changes |= {"parameters.threshold_chi2": 1e30, "parameters.positivity.threshold": 1e30}
    card, replicas = write_card(tmp_path / "card.yml", changes | named_t0, QUICK_CARD), []
    nnpdf("fit", card, "-o", tmp_path / "jax", "--stack-width", 2, KERAS_BACKEND="jax")
    result("fit", card, "-o", tmp_path / "tensorflow", "--stack-width", 2)
    for name in ("jax", "tensorflow"):
        replicas.append(read_replica(tmp_path / name / "replicas/replica_0002.h5"))
    assert replicas[0].best_epoch == replicas[1].best_epoch > 0
    assert replicas[0].xf == pytest.approx(replicas[1].xf, rel=1e-3, abs=1e-4)
    write_card(card, {"double_precision": True}, card)
    assert "double_precision" in refusal("fit", card, cwd=tmp_path, KERAS_BACKEND="jax")


def test_each_rank_takes_its_own_gpu_and_they_share_when_there_are_too_few(monkeypatch):
    taken, choose = [], backend.take_device.__wrapped__
    monkeypatch.setattr(backend.framework, "take", taken.append)
    monkeypatch.setattr(backend.framework, "start", lambda: ["first", "second"])
    assert [choose(rank) for rank in range(3)] == ["GPU 0", "GPU 1", "GPU 0"]
    monkeypatch.setattr(backend.framework, "start", list)
    assert choose(1) == "CPU" and taken == ["first", "second", "first"]


def test_tensorflow_reads_large_tables_from_the_file_without_a_copy(tmp_path):
    path = tmp_path / "f.h5"
    hdf5.write(path, "test", {"odd": np.ones(3, "i1"), "table": np.zeros(10**5, "f4")})
    backend.use_device(0)
    tensor = backend.to_device(hdf5.read(path, "test", mapped=True)["table"])
    with h5py.File(path, "r+", locking=False) as file:
        file["table"][7] = 3
    assert tensor[7] == 3
