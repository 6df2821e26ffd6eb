"""What every output says of its origin."""

import hashlib
import json

import h5py
import numpy as np
import yaml
from support import SMALL_CARD, read_json, write_card

from nnpdf_tools.card.loader import load_card, parse_card
from nnpdf_tools.rundir.opening import locate_run
from nnpdf_tools.rundir.provenance import write_provenance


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
    write_provenance(tmp_path, locate_run(card, copied_run))
    assert read_json(tmp_path / "provenance.json")["card"]["datacuts"]["t0pdfset"] == "first/1"
