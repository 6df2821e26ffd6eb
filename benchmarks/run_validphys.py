"""Run validphys on some cards, for benchmarks/real_cards.py. It needs n3fit's Python.

    PEER_PYTHON benchmarks/run_validphys.py cuts|setupfit FOLDER CARD...

`cuts` writes the points that each card keeps to FOLDER/<card>.json, and needs no tables.
`setupfit` is vp-setupfit into FOLDER/<card>/. A card that validphys refuses leaves nothing.
"""

import json
import multiprocessing
import sys
from pathlib import Path

from n3fit.scripts.vp_setupfit import SetupFitApp
from nnpdf_data import legacy_to_new_map
from validphys.api import API
from validphys.filters import get_cuts_for_dataset
from validphys.loader import Loader
from validphys.utils import yaml_safe


def cuts(path: Path, folder: Path) -> None:
    card = yaml_safe.load(path)
    names = ("added_filter_rules", "filter_rules", "drop_internal_rules")
    keys = {key: card[key] for key in names if key in card} | card["theory"] | card["datacuts"]
    del keys["t0pdfset"]

    def kept(name: str, variant: str | None, rule_sets: list) -> list[int]:
        data = Loader().check_commondata(name, variant=variant)
        own = (tuple(r for r in rs if r.process_type or r.dataset == name) for rs in rule_sets)
        return sorted(set.intersection(*({*get_cuts_for_dataset(data, rules)} for rules in own)))

    # API.cuts would read all the rules again for each dataset, which takes minutes.
    theories = keys.get("cuts_intersection_spec", [{}])
    of_data = [API.rules(**keys | theory | {"use_cuts": "internal"}) for theory in theories]
    of_sets, found = [API.rules(**{"use_cuts": "internal"} | keys) or ()], {}
    for given in API.dataset_inputs(dataset_inputs=card["dataset_inputs"]):
        found[given.name] = kept(given.name, given.variant, of_data)
    sets = (card.get("positivity") or {}).get("posdatasets") or []
    for given in sets + ((card.get("integrability") or {}).get("integdatasets") or []):
        name, _ = legacy_to_new_map(given["dataset"])
        found[name] = kept(name, None, of_sets)
    (folder / f"{path.stem}.json").write_text(json.dumps(found))


def setupfit(path: Path, folder: Path) -> None:
    sys.argv = ["vp-setupfit", str(path), "-o", str(folder / path.stem), "--no-eko-download", "-q"]
    SetupFitApp().main()


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    for card in sys.argv[3:]:  # each in a process of its own, since validphys keeps state
        job = multiprocessing.get_context("fork").Process(
            target={"cuts": cuts, "setupfit": setupfit}[sys.argv[1]],
            args=(Path(card), Path(sys.argv[2])),
        )
        job.start()
        job.join()
