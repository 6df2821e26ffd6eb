"""A server on loopback, laid out as NNPDF's and LHAPDF's are."""

import json
import tarfile
from contextlib import contextmanager
from functools import partial
from hashlib import sha256
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

# The start of the profile's keys, with the index and the folders of each.
LAYOUT = {
    "theory": ("theorydata.json", ["nnpdf/theories", "nnpdf/tables", "nnpdf/tables_box"]),
    "eko": ("ekodata.json", ["nnpdf/ekos", "nnpdf/ekos_box"]),
    "fit": ("fitdata.json", ["fits"]),
    "hyperscan": ("hyperscandata.json", ["hyperscans"]),
    "nnpdf_pdfs": ("pdfdata.json", ["pdfs"]),
    "photon_qed": ("photondata.json", ["photons"]),
    "lhapdf": (None, ["lhapdfsets/current"]),
}


class Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        path, server = Path(self.translate_path(self.path)), self.server
        if not path.is_file():
            self.send_error(404)
            return
        content = path.read_bytes()
        tag, start = f'"{sha256(content).hexdigest()}"', 0
        if server.takes_ranges and self.headers["If-Range"] == tag:
            start = int(self.headers["Range"].removeprefix("bytes=").removesuffix("-"))
        self.send_response(206 if start else 200)
        self.send_header("ETag", tag)
        self.send_header("Content-Length", str(len(content) - start))
        if start:
            self.send_header("Content-Range", f"bytes {start}-{len(content) - 1}/{len(content)}")
        if path.suffix == ".gz" and server.mislabels_gzip:
            self.send_header("Content-Encoding", "gzip")
        server.starts.append((path.name, start))
        self.end_headers()
        self.wfile.write(content[start : None if path.suffix == ".json" else server.end(start)])

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    takes_ranges, mislabels_gzip = True, False

    def __init__(self, root):
        super().__init__(("127.0.0.1", 0), partial(Handler, directory=root))
        self.root, self.url, self.starts = root, f"http://127.0.0.1:{self.server_port}", []
        self.end = lambda start: None  # the byte at which the connection breaks
        for _, folders in LAYOUT.values():
            for folder in folders:
                (root / folder).mkdir(parents=True)
        self.write_indices()

    def handle_error(self, *_):
        """A client that wants only the size hangs up early."""

    @property
    def profile(self):
        """The keys that point every download at this server."""
        lists = {f"{k}_urls": [f"{self.url}/{f}/" for f in fs] for k, (_, fs) in LAYOUT.items()}
        return lists | {"reports_root_url": f"{self.url}/reports/"}

    def publish(self, place, folder, inner=None):
        """Serve a folder as the archive at `place`, in which it is called `inner`."""
        with tarfile.open(self.root / place, "w" if place.endswith(".tar") else "w:gz") as tar:
            tar.add(folder, inner or folder.name)
        self.write_indices()
        return self.root / place

    def write_indices(self):
        for index, folders in LAYOUT.values():
            for folder in (self.root / name for name in folders if index):
                files = sorted(path.name for path in folder.glob("*.t*"))
                (folder / index).write_text(json.dumps({"files": files}))


@contextmanager
def serving(root):
    with Server(root) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def as_fit(pdf, folder):
    """Write a set as a fit of n3fit, whose postfit folder has links to the replicas' grids."""
    name = folder.name
    (chosen := folder / "postfit" / name).mkdir(parents=True)
    (chosen / f"{name}.info").write_bytes((pdf / f"{pdf.name}.info").read_bytes())
    for member, grid in enumerate(sorted(pdf.glob("*.dat"))):
        (replica := folder / f"nnfit/replica_{member}").mkdir(parents=True)
        (replica / f"{name}.dat").write_bytes(grid.read_bytes())
        (chosen / f"{name}_{member:04d}.dat").symlink_to(f"../../nnfit/{replica.name}/{name}.dat")
    return folder
