"""How ranks share out the replicas, with real locks and no training."""

from itertools import islice
from types import SimpleNamespace

import numpy as np
import pytest

from nnpdf_tools.fitting.claims import ClaimedReplicas
from nnpdf_tools.mpi import World
from nnpdf_tools.rundir.files import RunDirectory
from nnpdf_tools.training.problem import Checkpoint


def ranks_of(folder, size, replicas):
    """Return each rank's claims, and the replicas that it would take in turn."""
    run, wanted = SimpleNamespace(files=RunDirectory(folder)), [(0, n + 1) for n in range(replicas)]
    run.files.claim(1).parent.mkdir(parents=True, exist_ok=True)
    for rank in range(size):
        claims = ClaimedReplicas(run, {}, "")
        mine = World(SimpleNamespace(rank=rank, size=size)).share(wanted)
        yield claims, claims.in_turn(mine, wanted[::-1])


@pytest.mark.parametrize("size", [2, 8, 64])
def test_every_rank_gets_its_share_even_if_the_first_asks_for_more(tmp_path, size):
    ranks = list(ranks_of(tmp_path, size, 100))
    taken = [list(filter(None, islice(turn, 100))) for _, turn in ranks]
    assert sorted(replica for some in taken for _, replica in some) == list(range(1, 101))
    assert {len(some) for some in taken} <= {100 // size, 100 // size + 1}
    for claims, _ in ranks:
        claims.close()


def test_a_rank_that_has_finished_one_takes_what_a_slow_rank_has_left(tmp_path):
    (fast, turn), (slow, late) = ranks_of(tmp_path, 2, 6)
    assert list(islice(turn, 4)) == [(0, 1), (0, 3), (0, 5), None] and next(late) == (0, 2)
    (file := RunDirectory(tmp_path).replica(3)).parent.mkdir(exist_ok=True)
    file.touch()
    fast.finish(0, 3)
    assert list(turn) == [(0, 6), (0, 4)]
    fast.close()
    slow.close()


def test_noted_progress_is_saved_only_for_replicas_that_are_still_claimed(tmp_path):
    ((claims, turn),) = ranks_of(tmp_path, 1, 3)
    progress = Checkpoint([np.zeros(2)], np.zeros((3, 2)))
    for wanted in islice(turn, 2):
        claims.note(*wanted, progress)
    claims.finish(0, 1)
    claims.save()
    claims.note(*next(turn), progress)
    claims.close()
    claims.save()
    assert RunDirectory(tmp_path).checkpoint_ids() == [2]
