"""`nnpdf get`, against a server of our own on loopback. The real ones are never contacted."""

import gzip
import io
import json
import shutil
import socket
import tarfile
from pathlib import Path
from random import Random

import own_theory
import pytest
from local_server import as_fit, serving
from support import QUICK_CARD, noted, refused, result, write_card
from toy_sets import ONLY_SLAC, write_set
from toys import tries_json

from nnpdf_tools import InputError, get
from nnpdf_tools.rundir.find_sets import find_member
from nnpdf_tools.theory.locations import find_theory_folder

TABLE = Random(1).randbytes(300_000)


@pytest.fixture(autouse=True)
def server(here, profile, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(here / "home"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with serving(here / "served") as served:
        profile(nnpdf_share=str(here / "n3fit"), **served.profile)
        yield served


def archive(path, members):
    with tarfile.open(path, "w:gz") as tar:
        for name in members:
            info = tarfile.TarInfo(name)
            info.size = 4
            tar.addfile(info, io.BytesIO(b"data"))
    return path


def publish_theory(server, number, table=TABLE, place="nnpdf/theories", inner=None):
    (folder := Path("made/fastkernel")).mkdir(parents=True, exist_ok=True)
    (folder / "table").write_bytes(table)
    return server.publish(
        f"{place}/theory_{number}.tgz", folder.parent, inner or f"theory_{number}"
    )


def publish_eko(server, number):
    names = ["./theory.yaml", "./operator.yaml", "./metadata.yaml"]
    archive(server.root / f"nnpdf/ekos_box/eko_{number}.tar", names)
    server.write_indices()


def publish_scan(server, name):
    (folder := Path("made", name, "nnfit/replica_1")).mkdir(parents=True)
    specs = tries_json(folder / "tries.json")
    server.publish(f"hyperscans/{name}.tar.gz", Path("made", name))
    return specs | {"hyperscan": name}


def table_of(number):
    return (find_theory_folder(number) / "fastkernel/table").read_bytes()


def installed(tmp_path):
    root = tmp_path / "home/nnpdf-tools"
    return sorted(str(path.relative_to(root)) for path in root.rglob("[!.]*") if path.is_file())


@pytest.mark.slow
def test_from_an_empty_home_a_card_is_fetched_and_run(server, here, monkeypatch):
    server.publish("nnpdf/tables/theory_40008005.tar", own_theory.BUNDLED, "theory_708")
    server.publish("fits/240701-t0.tar.gz", as_fit(write_set(here / "a"), here / "made/240701-t0"))
    changes = {"theory.theoryid": 40008005, "datacuts.t0pdfset": "240701-t0", "replicas": 1}
    changes |= ONLY_SLAC | {"parameters.epochs": 1, "parameters.threshold_chi2": 1e30}
    write_card(here / "my fit.yml", changes, QUICK_CARD)
    assert "`nnpdf get 'my fit.yml'`" in refused("setupfit", "my fit.yml")
    (here / "my fit.yml").rename("fit.yml")
    for name in ("XDG_DATA_HOME", "XDG_CONFIG_HOME", "NNPDF_PROFILE_PATH"):
        monkeypatch.delenv(name)
    (config := here / "empty/.config/NNPDF").mkdir(parents=True)
    (config / "nnprofile.yml").write_text(json.dumps(server.profile))
    monkeypatch.setenv("HOME", str(here / "empty"))
    _, notices = noted("get", "fit.yml")
    assert notices.index("fits/240701-t0.tar.gz") < notices.index("Downloading")
    result("run", "fit.yml", "--integrability-threshold", 1e30)  # which one step need not meet
    assert (here / "empty/.local/share/nnpdf-tools/theories/theory_40008005").is_dir()
    assert (here / "fit/lhapdf/fit/fit_0001.dat").is_file()


def test_all_that_a_card_lacks_is_fetched_and_nothing_else(server, here):
    for number in (40008005, 704, 705, 708, 712):  # 3 point takes 704 and 712, about 708
        publish_theory(server, number)
    publish_eko(server, 40008005)
    server.publish("pdfs/Shifts.tar.gz", write_set(here / "made/Shifts"))
    write_set(here / "Here")
    (server.root / "reports/Ab==/tables").mkdir(parents=True)
    (server.root / "reports/Ab==/tables/c.csv").write_text("matrix")
    for number in (704, 708):
        (here / f"n3fit/theories/theory_{number}").mkdir(parents=True)
    config = {"point_prescriptions": ["3 point"], "pdf": "Shifts/0"}
    changes = {
        "theory.theoryid": 40008005,
        "datacuts.t0pdfset": "Here",
        "theorycovmatconfig": config | {"user_covmat_path": "Ab==/tables/c.csv"},
        "trial_specs": publish_scan(server, "scan"),
    }
    card = write_card(here / "card.yml", ONLY_SLAC | changes, QUICK_CARD)
    plan, sizes = noted("get", card, "--dry-run")
    assert installed(here) == [] and sizes.count("300.") == 2
    for entry in plan["downloads"]:
        assert entry["bytes"] == Path(entry["url"].replace(server.url, "served")).stat().st_size
    assert all(entry["installed"] for entry in result("get", card)["downloads"])
    assert installed(here) == [
        "LHAPDF/Shifts/Shifts.info",
        "LHAPDF/Shifts/Shifts_0000.dat",
        "hyperscan/scan/nnfit/replica_1/tries.json",
        "theories/theory_40008005/fastkernel/table",
        "theories/theory_712/fastkernel/table",
        "vp-cache/Ab==/tables/c.csv",
    ]
    server.starts.clear()
    assert get(card) == {"card": str(card), "downloads": []} and not server.starts


def test_what_no_server_has_does_not_keep_the_rest_from_coming(server, here):
    publish_theory(server, 40002000)
    publish_eko(server, 40002000)
    changes = {"theory.theoryid": 40002000, "datacuts.t0pdfset": "Absent"}
    card = write_card(here / "card.yml", changes, QUICK_CARD)
    assert f"`nnpdf get {card}`" in refused("run", card)
    message = refused("get", card, status=1)
    assert "pdf Absent could not" in message and "/fits does not have it" in message
    assert installed(here) == ["ekos/eko_40002000.tar", "theories/theory_40002000/fastkernel/table"]
    write_card(card, {"theory.theoryid": "mine", "datacuts.t0pdfset": "runs/absent"}, QUICK_CARD)
    message = refused("get", card)
    assert "theory mine is not in" in message and "runs/absent is not in" in message


def test_a_fit_that_gives_both_cuts_and_t0_comes_once(server, here):
    fit = as_fit(write_set(here / "made/Set"), here / "made/old")
    (fit / "filter").mkdir()
    server.publish("fits/old.tar.gz", fit)
    cuts = {"t0pdfset": "old", "use_cuts": "fromfit", "fit": "old"}
    card = write_card(here / "card.yml", {"datacuts": cuts}, QUICK_CARD)
    assert [entry["kind"] for entry in get(card)["downloads"]] == ["fit"]
    assert not get(card)["downloads"]
    (here / "home/nnpdf-tools/results/old/filter").rmdir()
    assert "lacks what the card takes" in refused("get", card)


def test_each_kind_is_installed_once_where_it_is_looked_for(server, here):
    for number in (7, 70):
        publish_theory(server, number)
    publish_eko(server, 7)
    publish_scan(server, "scan")
    server.mislabels_gzip = True
    server.publish("lhapdfsets/current/Set.tar.gz", pdf := write_set(here / "made/Set"))
    server.publish("fits/old.tar.gz", as_fit(pdf, here / "made/old"), "results/old")
    for kind, name in {
        "theory": 7,
        "eko": 7,
        "pdf": "Set",
        "fit": "old",
        "hyperscan": "scan",
    }.items():
        first, second = result("get", kind, name), result("get", kind.upper(), name)
        assert first["installed"] and not second["installed"] and first["path"] == second["path"]
    assert table_of(7) == TABLE and "theories/theory_70/fastkernel/table" not in installed(here)
    assert find_member("old").read_bytes() == find_member("Set").read_bytes()
    assert result("get", "theory", 70, "--from", f"{server.url}/nnpdf/theories/")["installed"]


def test_the_servers_are_asked_in_the_order_of_validphys(server, here):
    for place in ("theories", "tables"):
        publish_theory(server, 7, place.encode(), f"nnpdf/{place}")
    (server.root / "nnpdf/tables_box/theorydata.json").write_text("<html>")
    get("theory", 7)
    assert table_of(7) == b"tables"
    pdf = write_set(here / "made/Set")
    server.publish("pdfs/Set.tar.gz", pdf)
    server.publish("fits/Set.tar.gz", as_fit(pdf, here / "made/fits/Set"))
    (server.root / "lhapdfsets/current/Set.tar.gz").write_text("<html>Not here</html>")
    assert "/lhapdfsets/" in get("pdf", "Set", dry_run=True)["downloads"][0]["url"]
    assert get("pdf", "Set")["path"].endswith("results/Set/postfit/Set")


@pytest.mark.parametrize("then", ["the same", "changed", "no ranges"])
def test_a_broken_download_goes_on_from_where_it_stopped(server, here, then):
    publish_theory(server, 7)
    server.end = lambda start: 100_000
    message = refused("get", "theory", 7, status=1)
    assert "cut short" in message and "Run the same command again" in message
    assert installed(here) == []
    server.end, server.takes_ranges = lambda start: None, then != "no ranges"
    table = TABLE[::-1] if then == "changed" else TABLE
    if then == "changed":
        publish_theory(server, 7, table)
    assert get("theory", 7)["installed"] and table_of(7) == table
    assert server.starts[-1] == ("theory_7.tgz", 100_000 if then == "the same" else 0)
    assert not list(here.rglob("*.part"))


def test_a_connection_that_breaks_again_and_again_is_enough(server):
    publish_theory(server, 7)
    server.end = lambda start: start + 40_000
    assert get("theory", 7)["installed"] and table_of(7) == TABLE


def test_a_failed_download_says_why_and_leaves_nothing(server, here):
    damaged = publish_theory(server, 8)
    damaged.write_bytes(damaged.read_bytes()[:-9])
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        offline = f"http://127.0.0.1:{unanswered.getsockname()[1]}"
        assert "refused" in refused("get", "theory", 7, "--from", offline, status=1)
    assert "not have it" in refused("get", "theory", 9, status=1)
    assert "not a whole" in refused("get", "theory", 8, status=1)
    assert installed(here) == [] and not list(here.rglob("*.part"))


def test_a_folder_that_is_in_the_way_is_left_alone(server, here):
    server.publish("pdfs/Set.tar.gz", pdf := write_set(here / "made/Set"))
    shutil.copytree(pdf, here / "home/nnpdf-tools/LHAPDF/Set", ignore=lambda *_: ["Set.info"])
    with pytest.raises(InputError, match="in the way"):
        get("pdf", "Set")
    assert installed(here) == ["LHAPDF/Set/Set_0000.dat"]


@pytest.mark.parametrize(
    ("members", "why"),
    [
        (["theory_7/fastkernel/a", "../../../../escaped"], "safe archive"),
        (["theory_6/fastkernel/a"], "not hold"),
    ],
)
def test_a_bad_archive_installs_nothing(tmp_path, members, why):
    assert why in refused("get", "theory", 7, "--from", archive(tmp_path / "a.tgz", members))
    assert installed(tmp_path) == [] and not list(tmp_path.rglob("escaped"))


def test_a_plain_archive_that_is_cut_between_two_files_is_refused(tmp_path):
    whole = archive(tmp_path / "a.tgz", ["theory_7/fastkernel/a", "theory_7/fastkernel/b"])
    (tmp_path / "cut.tar").write_bytes(gzip.decompress(whole.read_bytes())[:1024])
    assert "no end marker" in refused("get", "theory", 7, "--from", tmp_path / "cut.tar")


@pytest.mark.parametrize("compression", ["gz", "xz", "bz2"])
def test_an_archive_with_a_wrong_checksum_is_refused(tmp_path, compression):
    (tmp_path / "theory_7/fastkernel").mkdir(parents=True)
    (tmp_path / "theory_7/fastkernel/a").write_bytes(b"table" * 10**4)
    with tarfile.open(path := tmp_path / "a.tar", f"w:{compression}") as tar:
        tar.add(tmp_path / "theory_7", "theory_7")
    damaged = bytearray(path.read_bytes())
    damaged[{"gz": -8, "xz": -12, "bz2": -3}[compression]] ^= 1
    path.write_bytes(damaged)
    assert "not a whole" in refused("get", "theory", 7, "--from", path)
    assert installed(tmp_path) == []


@pytest.mark.parametrize(
    ("kind", "target", "why"),
    [
        (tarfile.LNKTYPE, "theory_7/fastkernel/a", None),
        (tarfile.LNKTYPE, "theory_6/fastkernel/a", "not a whole"),
        (tarfile.SYMTYPE, "../../theory_6/fastkernel/a", "has a link"),
    ],
)
def test_a_link_in_an_archive_must_lead_to_one_of_its_files(tmp_path, kind, target, why):
    link = tarfile.TarInfo("theory_7/fastkernel/b")
    link.type, link.linkname = kind, target
    with tarfile.open(tmp_path / "a.tar", "w") as tar:
        tar.addfile(tarfile.TarInfo("theory_7/fastkernel/a"))
        tar.addfile(link)
    arguments = "get", "theory", 7, "--from", tmp_path / "a.tar"
    assert why in refused(*arguments) if why else result(*arguments)["installed"]
    assert len(installed(tmp_path)) == (0 if why else 2)
