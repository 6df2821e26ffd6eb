"""`nnpdf get`, against a server of our own on loopback. The real ones are never contacted."""

import gzip
import io
import json
import socket
import tarfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from support import nnpdf, refusal


def archive(path, members):
    with tarfile.open(path, "w:gz") as tar:
        for name in members:
            info = tarfile.TarInfo(name)
            info.size = 4
            tar.addfile(info, io.BytesIO(b"data"))
    return path


class Handler(SimpleHTTPRequestHandler):
    def copyfile(self, source, sink):
        sink.write(source.read(20 if "theory_8" in self.path else -1))

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path):
    served = tmp_path / "served"
    served.mkdir()
    for number in (7, 8, 70):
        archive(served / f"theory_{number}.tgz", [f"theory_{number}/fastkernel/table"])
    archive(served / "eko_7.tar", ["./theory.yaml", "./operator.yaml", "./metadata.yaml"])
    archive(served / "Set.tar.gz", ["Set/Set.info", "Set/Set_0000.dat"])
    for kind in ("theory", "eko"):
        names = sorted((path.name for path in served.glob(f"{kind}_*")), reverse=True)
        (served / f"{kind}data.json").write_text(json.dumps({"files": names}))
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=served)) as http:
        Thread(target=http.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{http.server_port}/"
        http.shutdown()


@pytest.fixture
def home(tmp_path):
    return {"XDG_DATA_HOME": str(tmp_path / "home"), "no_proxy": "127.0.0.1"}


def installed(tmp_path):
    root = tmp_path / "home/nnpdf-tools"
    return sorted(str(path.relative_to(root)) for path in root.rglob("[!.]*") if path.is_file())


@pytest.mark.slow
def test_each_kind_is_installed_once_where_it_is_looked_for(server, home, tmp_path):
    for kind, name in (("theory", 7), ("eko", 7), ("pdf", "Set")):
        assert nnpdf("get", kind, name, "--from", server, **home)["installed"]
    assert not nnpdf("get", "theory", 7, "--from", server, **home)["installed"]
    assert installed(tmp_path) == [
        "LHAPDF/Set/Set.info",
        "LHAPDF/Set/Set_0000.dat",
        "ekos/eko_7.tar",
        "theories/theory_7/fastkernel/table",
    ]
    assert 7 in [theory["id"] for theory in nnpdf("theory", "list", **home)["theories"]]


@pytest.mark.slow
def test_a_failed_download_says_why_and_leaves_nothing(server, home, tmp_path):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        offline = f"http://127.0.0.1:{unanswered.getsockname()[1]}"
        for name, source, why in (
            (7, offline, "refused"),
            (9, server, "not have it"),
            (8, server, "cut short"),
        ):
            assert why in refusal("get", "theory", name, "--from", source, status=1, **home)
    assert installed(tmp_path) == []


@pytest.mark.parametrize(
    ("members", "why"),
    [
        (["theory_7/fastkernel/a", "../../../../escaped"], "safe archive"),
        (["theory_6/fastkernel/a"], "not hold"),
    ],
)
def test_a_bad_archive_installs_nothing(home, tmp_path, members, why):
    assert why in refusal(
        "get", "theory", 7, "--from", archive(tmp_path / "a.tgz", members), **home
    )
    assert installed(tmp_path) == [] and not list(tmp_path.rglob("escaped"))


def test_a_plain_archive_that_is_cut_between_two_files_is_refused(home, tmp_path):
    whole = archive(tmp_path / "a.tgz", ["theory_7/fastkernel/a", "theory_7/fastkernel/b"])
    (tmp_path / "cut.tar").write_bytes(gzip.decompress(whole.read_bytes())[:1024])
    assert "no end marker" in refusal("get", "theory", 7, "--from", tmp_path / "cut.tar", **home)


@pytest.mark.parametrize("compression", ["gz", "xz", "bz2"])
def test_an_archive_with_a_wrong_checksum_is_refused(home, tmp_path, compression):
    (tmp_path / "theory_7/fastkernel").mkdir(parents=True)
    (tmp_path / "theory_7/fastkernel/a").write_bytes(b"table" * 10**4)
    with tarfile.open(path := tmp_path / "a.tar", f"w:{compression}") as tar:
        tar.add(tmp_path / "theory_7", "theory_7")
    damaged = bytearray(path.read_bytes())
    damaged[{"gz": -8, "xz": -12, "bz2": -3}[compression]] ^= 1
    path.write_bytes(damaged)
    assert "not a whole" in refusal("get", "theory", 7, "--from", path, **home)
    assert installed(tmp_path) == []


@pytest.mark.parametrize(
    ("kind", "target", "why"),
    [
        (tarfile.LNKTYPE, "theory_7/fastkernel/a", None),
        (tarfile.LNKTYPE, "theory_6/fastkernel/a", "not a whole"),
        (tarfile.SYMTYPE, "../../theory_6/fastkernel/a", "has a link"),
    ],
)
def test_a_link_in_an_archive_must_lead_to_one_of_its_files(home, tmp_path, kind, target, why):
    link = tarfile.TarInfo("theory_7/fastkernel/b")
    link.type, link.linkname = kind, target
    with tarfile.open(tmp_path / "a.tar", "w") as tar:
        tar.addfile(tarfile.TarInfo("theory_7/fastkernel/a"))
        tar.addfile(link)
    arguments = "get", "theory", 7, "--from", tmp_path / "a.tar"
    assert why in refusal(*arguments, **home) if why else nnpdf(*arguments, **home)["installed"]
    assert len(installed(tmp_path)) == (0 if why else 2)
