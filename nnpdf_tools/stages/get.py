"""`nnpdf get`: install a theory, an evolution operator or a PDF set. Nothing else goes online."""

import errno
import json
import lzma
import os
import re
import shutil
import tarfile
import zlib
from collections.abc import Iterator
from http.client import HTTPException
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from urllib.parse import quote
from urllib.request import urlopen

from nnpdf_tools.console import progress
from nnpdf_tools.errors import InputError, StageError, check_choice
from nnpdf_tools.pdf.reading import info_path
from nnpdf_tools.rundir.opening import PathLike
from nnpdf_tools.storage.atomic import atomic_write
from nnpdf_tools.storage.home import install_folder, user_path

_TIMEOUT = 30  # seconds
_CHUNK = 2**20
# A wrong checksum has no errno. The others come from entries of the archive that clash.
_FAULTS_OF_AN_ARCHIVE = (None, errno.EEXIST, errno.EISDIR, errno.ENOTDIR, errno.ENOENT, errno.ELOOP)


class Kind(NamedTuple):
    """A kind of download: its local folder, its files' prefix, its index file and its servers."""

    folder: str
    prefix: str
    listing: str
    servers: tuple[str, ...]


_NIKHEF, _CERN = "https://nnpdf.nikhef.nl/nnpdf", "https://nnpdf.web.cern.ch/nnpdf"
KINDS = {
    "theory": Kind(
        "theories",
        "theory_",
        "theorydata.json",
        (f"{_NIKHEF}/theories", f"{_CERN}/tables", f"{_CERN}/tables_box"),
    ),
    "eko": Kind("ekos", "eko_", "ekodata.json", (f"{_NIKHEF}/ekos", f"{_CERN}/ekos")),
    "pdf": Kind(
        "LHAPDF",
        "",
        "pdfdata.json",
        ("https://lhapdfsets.web.cern.ch/lhapdfsets/current", "https://data.nnpdf.science/pdfs"),
    ),
}


def get(kind: str, name: str | int, source: PathLike | None = None) -> dict[str, Any]:
    """Install a "theory", an "eko" or a "pdf", from NNPDF's servers or from `source`.

    `source` is a server or a local archive. What is installed already is never replaced.
    """
    check_choice("kind", kind, list(KINDS))
    name, source = str(name), None if source is None else os.fspath(source)
    if not re.fullmatch(r"[A-Za-z0-9][\w.+-]{0,199}", name, re.ASCII):
        raise InputError(f"{name!r} is not the name of a {kind}. Use letters, digits and _.+-")
    is_number = kind != "pdf" and name.replace("_", "").isdecimal()
    stem = KINDS[kind].prefix + (name.replace("_", "") if is_number else name)
    target = install_folder(KINDS[kind].folder) / (f"{stem}.tar" if kind == "eko" else stem)
    if not (was_there := target.exists()):
        with atomic_write(target) as draft, TemporaryDirectory(dir=draft.parent) as scratch:
            archive = Path(scratch, "archive")
            if source is None or source.startswith(("http://", "https://")):
                _download(KINDS[kind], stem, source, archive)
            elif not (archive := user_path(source)).is_file():
                raise InputError(f"--from {source} is neither a file nor an http(s) address.")
            _unpack(kind, archive, source or "the download", Path(scratch, "content"), draft)
    return {"path": str(target), "installed": not was_there}


def _download(kind: Kind, stem: str, server: str | None, path: Path) -> None:
    problems: list[str] = []
    for url in _candidates(kind, stem, [server] if server else kind.servers, problems):
        try:
            with urlopen(url, timeout=_TIMEOUT) as response, path.open("wb") as file:
                size = int(response.headers.get("Content-Length") or 0)
                with progress(f"Downloading {stem}, in MiB", size // _CHUNK + 1) as show:
                    while chunk := response.read(_CHUNK):
                        file.write(chunk)
                        show(file.tell() // _CHUNK + (file.tell() == size))
                if file.tell() >= size:
                    return
                problems.append(f"{url}: the download was cut short")
        except (OSError, HTTPException, ValueError) as error:
            problems.append(f"{url}: {getattr(error, 'reason', error)}")
    raise StageError(
        "\n  - ".join([f"{stem} could not be downloaded:", *problems])
        + "\nCheck the name and the network, or fetch it elsewhere and use --from ARCHIVE."
    )


def _candidates(kind: Kind, stem: str, servers: Any, problems: list[str]) -> Iterator[str]:
    for server in (address.rstrip("/") for address in servers):
        try:
            with urlopen(f"{server}/{kind.listing}", timeout=_TIMEOUT) as response:
                files = [name for name in json.load(response)["files"] if _is_of(stem, name)]
            problems += [] if files else [f"{server} does not have it"]
        except (OSError, HTTPException, ValueError, LookupError, TypeError) as error:
            files = [] if kind.prefix else [f"{stem}.tar.gz"]  # LHAPDF's server has no index
            problems += [] if files else [f"{server}: {getattr(error, 'reason', error)}"]
        yield from (f"{server}/{quote(name)}" for name in files)


def _is_of(stem: str, file: str) -> bool:
    return bool(re.fullmatch(re.escape(stem) + r"\.(tgz|tar(\.\w+)?)", file))


def _unpack(kind: str, archive: Path, origin: str, scratch: Path, draft: Path) -> None:
    try:
        with tarfile.open(archive) as tar:
            names = [Path(name).name for name in tar.getnames()]
            tar.fileobj.seek(tar.offset)
            if tar.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                raise EOFError("it has no end marker")
            while tar.fileobj.read(_CHUNK):  # the checksum of a compressed archive comes last
                pass
            if kind != "eko":
                tar.extractall(scratch, filter="data")  # nothing may land or point outside
    except (tarfile.TarError, EOFError, KeyError, zlib.error, lzma.LZMAError, OSError) as error:
        if isinstance(error, OSError) and error.errno not in _FAULTS_OF_AN_ARCHIVE:
            raise
        cause = str(error).splitlines()[0].rstrip(":")  # tarfile adds a line for each compression
        raise InputError(
            f"{origin} is not a whole and safe archive ({cause}). Fetch it again."
        ) from None
    content = scratch / draft.name
    if kind == "eko" and {"theory.yaml", "operator.yaml", "metadata.yaml"} <= set(names):
        shutil.copyfile(archive, draft)
    elif (content / "fastkernel" if kind == "theory" else info_path(content)).exists():
        for link in filter(Path.is_symlink, [content, *content.rglob("*")]):
            if link == content or not (
                link.exists() and link.resolve().is_relative_to(content.resolve())
            ):
                raise InputError(
                    f"{origin} has a link, {link.name}, to what is not in {draft.name}."
                )
        content.rename(draft)
    else:
        raise InputError(f"{origin} does not hold the {kind} {draft.name}. Check the name.")
