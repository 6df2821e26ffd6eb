"""Record n3fit's numbers for card.yml, with each kind of split.

    python tests/n3fit_case/make.py PEER

PEER is where shared/peer/install put n3fit. Run this again after a change to card.yml, to
own_theory.py or to the bundled tables.
"""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

HERE = Path(__file__).resolve().parent
sys.path += [str(HERE.parent), str(HERE.parent.parent / "benchmarks")]
# ruff: noqa: E402

import numpy as np
import yaml
from own_theory import write_inputs
from same_as_n3fit import record_n3fit


def main(peer):
    card = yaml.safe_load((HERE / "card.yml").read_bytes())
    with TemporaryDirectory() as folder:
        write_inputs(inputs := Path(folder))
        os.environ["NNPDF_THEORY_PATH"] = str(inputs / "theories")
        os.environ["LHAPDF_DATA_PATH"] = str(inputs / "LHAPDF")
        for name, by_modes in (("by_points.npz", False), ("by_modes.npz", True)):
            record_n3fit(card | {"diagonal_basis": by_modes}, inputs / name, peer)
            record = dict(np.load(inputs / name))
            del record["path"]  # the weights of every step, which would take 250 kB
            np.savez_compressed(HERE / name, **record)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve())
