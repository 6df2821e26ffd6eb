"""The folders that n3fit's profile names."""

import yaml
from support import refused

from nnpdf_tools.data.theory_card import find_theory_card
from nnpdf_tools.theory.locations import find_operator, find_theory_folder


def test_the_rest_of_the_profile_is_obeyed(here, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(here))
    for folder in ("NNPDF", "share/tables/theory_7", "share/operators"):
        (here / folder).mkdir(parents=True)
    (here / "share/operators/eko_7.tar").touch()
    profile = {"nnpdf_share": f"{here}/share", "theories_path": "tables", "ekos_path": "operators"}
    (here / "NNPDF/nnprofile.yml").write_text(yaml.safe_dump(profile))
    assert find_theory_folder(7) == here / "share/tables/theory_7"
    assert (
        find_operator(find_theory_card(723).model_copy(update={"ID": 7}))
        == here / "share/operators/eko_7.tar"
    )
    monkeypatch.setenv("NNPDF_PROFILE_PATH", "absent.yaml")
    assert "NNPDF_PROFILE_PATH" in refused("theory", "list")
