"""Find a file on the servers of n3fit's profile, as validphys's loader does, and download it."""

import glob
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import requests
from urllib3.exceptions import HTTPError, ProtocolError

from nnpdf_tools.console import progress
from nnpdf_tools.storage.n3fit_profile import setting

_TIMEOUT = 30  # seconds
_CHUNK = 2**16
_MB = 10**6
_ATTEMPTS = 4
NETWORK_ERRORS = (requests.RequestException, HTTPError)
# The servers of a kind are in the profile's `<kind>_urls`. A set has three such lists, in turn.
_SERVERS_OF = {"pdf": ("lhapdf", "fit", "nnpdf_pdfs")}


class Offer(NamedTuple):
    """A file on a server. `version` is its ETag or its date, by which a change is noticed."""

    url: str
    size: int | None
    version: str | None
    is_fit: bool


@dataclass
class Servers:
    """The profile's servers, or one `mirror` in their place. Each index is read once."""

    mirror: str | None = None
    _indices: dict[str, list[str] | str] = field(default_factory=dict)  # files, or what went wrong

    def offers(self, kind: str, stem: str, problems: list[str]) -> Iterator[Offer]:
        """Yield the files that hold an input, best first, and note why other servers have none."""
        for group in _SERVERS_OF.get(kind, (kind,)):
            for url in self._urls(group, stem, problems):
                try:
                    with _request(url) as response:
                        size = response.headers.get("Content-Length", "")
                except NETWORK_ERRORS as error:
                    problems.append(f"{url}: {reason(error)}")
                    continue
                length = int(size) if size.isdecimal() else None
                yield Offer(url, length, _version(response), group == "fit")

    def _urls(self, group: str, stem: str, problems: list[str]) -> Iterator[str]:
        listed = [setting("reports_root_url")] if group == "file" else setting(f"{group}_urls")
        servers = [server.rstrip("/") for server in ([self.mirror] if self.mirror else listed)]
        if group in ("lhapdf", "file"):  # these have no index
            name = stem if group == "file" else f"{stem}.tar.gz"
            yield from (f"{server}/{quote(name, safe='/=')}" for server in servers)
            return
        problems += [] if servers else [f"{group}_urls of n3fit's profile is empty"]
        archive = re.compile(re.escape(stem) + r"\.(t[gbx]z2?|tar(\.\w+)?)")
        for server in reversed(servers):  # in validphys, the last that has a file wins
            index = self._index(url := f"{server}/{setting(f'{group}_index')}")
            if isinstance(index, str):
                problems.append(f"{url}: {index}")
            elif files := [*filter(archive.fullmatch, reversed(index))]:
                yield from (f"{server}/{quote(name)}" for name in files)
            else:
                problems.append(f"{server} does not have it")

    def _index(self, url: str) -> list[str] | str:
        if url not in self._indices:
            try:
                with _request(url) as response:
                    self._indices[url] = [*map(str, response.json()["files"])]
            except (requests.JSONDecodeError, LookupError, TypeError):
                self._indices[url] = "it is not an index, which is JSON with a list of `files`"
            except NETWORK_ERRORS as error:
                self._indices[url] = reason(error)
        return self._indices[url]


def partial_file(offer: Offer, target: Path) -> Path:
    """Return the hidden file beside `target` for a download. Each version of a file has its own."""
    return target.with_name(f".{target.name}.{sha256(repr(offer).encode()).hexdigest()[:16]}.part")


def partial_files(target: Path) -> list[Path]:
    """Return what has been downloaded for `target`, from any server."""
    return [*target.parent.glob(f".{glob.escape(target.name)}.{'[0-9a-f]' * 16}.part")]


def bytes_kept(offer: Offer, target: Path) -> int:
    """Return how much an earlier download has left to go on from."""
    path = partial_file(offer, target)
    return path.stat().st_size if offer.version and path.is_file() else 0


def download(offer: Offer, target: Path) -> Path:
    """Download to `partial_file`, and return that. Raise one of NETWORK_ERRORS if it fails.

    A broken connection is opened again, until several in a row bring nothing new.
    """
    path, failures, most = partial_file(offer, target), 0, bytes_kept(offer, target)
    while (start := bytes_kept(offer, target)) != offer.size or not start:
        try:
            _append(offer, path, start, f"Downloading {target.name}, in MB")
            break
        except NETWORK_ERRORS:
            kept = bytes_kept(offer, target)
            failures, most = 0 if kept > most else failures + 1, max(kept, most)
            if failures == _ATTEMPTS:
                raise
    return path


def _append(offer: Offer, path: Path, start: int, title: str) -> None:
    """Ask for the bytes from `start` on. A server may send the whole file instead (RFC 9110)."""
    rest = {"Range": f"bytes={start}-", "If-Range": str(offer.version)}
    with _request(offer.url, rest if start and offer.size else {}) as response:
        is_rest = response.status_code == requests.codes.partial_content
        sent = response.headers.get("Content-Range", "").partition("-")[0], _version(response)
        if is_rest and sent != (f"bytes {start}", offer.version):
            path.unlink(missing_ok=True)
            raise requests.RequestException("the server sent another part than was asked for")
        total = (offer.size or 0) // _MB + 1
        with path.open("ab" if is_rest else "wb") as file, progress(title, total) as show:
            # CERN's server says that a .tar.gz is gzip-encoded, so the bytes are taken as they are.
            while chunk := response.raw.read1(_CHUNK, decode_content=False):
                file.write(chunk)
                show(min(file.tell() // _MB, total - 1))
            if offer.size not in (None, file.tell()):
                raise requests.RequestException("the download was cut short")
            show(total)


def _request(url: str, headers: dict[str, str] | None = None) -> requests.Response:
    headers = {"Accept-Encoding": "identity"} | (headers or {})
    response = requests.get(url, headers=headers, stream=True, timeout=_TIMEOUT)
    if not response.ok:
        response.close()
        response.raise_for_status()
    return response


def _version(response: requests.Response) -> str | None:
    tag = response.headers.get("ETag")
    return tag if tag and not tag.startswith("W/") else response.headers.get("Last-Modified")


def reason(error: BaseException) -> str:
    """Say in a few words why a request failed."""
    if isinstance(error, requests.HTTPError) and (response := error.response) is not None:
        hint = "; put its login in ~/.netrc" * (response.status_code == requests.codes.unauthorized)
        return f"{response.status_code} {response.reason}{hint}"
    if isinstance(error, ProtocolError):
        return "the download was cut short"
    while cause := error.__cause__ or error.__context__:
        error = cause
    return getattr(error, "strerror", None) or str(error)
