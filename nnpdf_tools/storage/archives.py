"""Unpack tar archives, and refuse any that is damaged or that reaches outside its folder."""

import errno
import lzma
import tarfile
import zlib
from pathlib import Path

from nnpdf_tools.errors import InputError

_CHUNK = 2**20
# A wrong checksum has no errno. The others come from entries of the archive that clash.
_FAULTS_OF_AN_ARCHIVE = (None, errno.EEXIST, errno.EISDIR, errno.ENOTDIR, errno.ENOENT, errno.ELOOP)


def read_archive(archive: Path, origin: str, folder: Path | None = None) -> list[str]:
    """Check an archive, unpack it if a folder is given, and return the paths in it.

    Error messages call it `origin`.
    """
    try:
        with tarfile.open(archive) as tar:
            names = tar.getnames()
            tar.fileobj.seek(tar.offset)
            if tar.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                raise EOFError("it has no end marker")
            while tar.fileobj.read(_CHUNK):  # the checksum of a compressed archive comes last
                pass
            if folder:
                tar.extractall(folder, filter="data")  # nothing may land or point outside
    except (tarfile.TarError, EOFError, KeyError, zlib.error, lzma.LZMAError, OSError) as error:
        if isinstance(error, OSError) and error.errno not in _FAULTS_OF_AN_ARCHIVE:
            raise
        cause = str(error).splitlines()[0].rstrip(":")  # tarfile adds a line for each compression
        raise InputError(
            f"{origin} is not a whole and safe archive ({cause}). Fetch it again."
        ) from None
    return names


def inner_folder(unpacked: Path, name: str) -> Path | None:
    """Return the folder of this name in an unpacked archive, or else its only folder.

    Older fits lie in `results`.
    """
    named = [unpacked / name, unpacked / "results" / name]
    others = [*filter(Path.is_dir, unpacked.glob("*"))]
    return next(filter(Path.is_dir, named + others * (len(others) == 1)), None)


def check_links(folder: Path, origin: str, *, may_dangle: bool) -> None:
    """Refuse a folder that is a link, or that has one to what is not in it."""
    for link in filter(Path.is_symlink, [folder, *folder.rglob("*")]):
        is_inside = link != folder and link.resolve().is_relative_to(folder.resolve())
        if not (is_inside and (may_dangle or link.exists())):
            raise InputError(f"{origin} has a link, {link.name}, to what is not in {folder.name}.")
