"""Install one input, from a server or from an archive. What is there is never replaced."""

import os
import re
import shutil
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import unquote

from nnpdf_tools.console import note_once, notice
from nnpdf_tools.errors import InputError, StageError
from nnpdf_tools.pdf.reading import info_path
from nnpdf_tools.rundir.find_sets import installed_set, set_of_fit
from nnpdf_tools.setup.scans import TRIES, installed_scan
from nnpdf_tools.storage.archives import check_links, inner_folder, read_archive
from nnpdf_tools.storage.atomic import atomic_write, remove_abandoned_drafts
from nnpdf_tools.storage.home import install_folder
from nnpdf_tools.storage.locks import lock
from nnpdf_tools.storage.n3fit_profile import fit_folders, input_folders
from nnpdf_tools.storage.servers import (
    NETWORK_ERRORS,
    Offer,
    bytes_kept,
    download,
    partial_files,
    reason,
)
from nnpdf_tools.theory.locations import installed_operator, installed_theories

# A "file" is a theory covariance that a card names by its path among validphys's reports.
_FOLDERS = {
    "theory": "theories", "eko": "ekos", "pdf": "LHAPDF", "fit": "results",
    "hyperscan": "hyperscan", "file": "vp-cache",
}  # fmt: skip
_IS_WHOLE: dict[str, Callable[[Path], bool]] = {
    "theory": lambda folder: (folder / "fastkernel").is_dir(),
    "pdf": lambda folder: info_path(folder).is_file() or set_of_fit(folder) is not None,
    "fit": lambda folder: (folder / "nnfit").is_dir(),
    "hyperscan": lambda folder: (folder / TRIES).is_file(),
}
_IN_AN_EKO = {"theory.yaml", "operator.yaml", "metadata.yaml"}


@dataclass(frozen=True)
class Resource:
    """An input that can be installed: a theory, an eko, a pdf, a fit, a hyperscan or a file."""

    kind: str
    name: str

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"

    @property
    def stem(self) -> str:
        """The name of its archive, without the ending."""
        return f"{self.kind}_{self.name}" if self.kind in ("theory", "eko") else self.name

    def target(self, offer: Offer | None = None) -> Path:
        """Return where it is installed. A set that comes as a fit lies among the fits."""
        folder = install_folder(_FOLDERS["fit" if offer and offer.is_fit else self.kind])
        return folder / (f"{self.stem}.tar" if self.kind == "eko" else self.stem)

    def find(self) -> Path | None:
        """Return where it lies, if we or n3fit have installed it."""
        match self.kind:
            case "theory":
                return {path.name: path for path in installed_theories().values()}.get(self.stem)
            case "eko":
                return installed_operator(self.name)
            case "pdf":
                return installed_set(self.name)
            case "hyperscan":
                return installed_scan(self.name, input_folders("hyperscan"))
        folders = fit_folders() if self.kind == "fit" else input_folders("validphys_cache")
        return next(filter(Path.exists, (folder / self.name for folder in folders)), None)


def install_offered(resource: Resource, offers: Iterable[Offer], problems: list[str]) -> Offer:
    """Install from the first offer that works, and return it. `problems` gains the others'."""
    kept, has_failed = [], False
    for offer in offers:
        if has_failed:
            notice(f"{problems[-1]}\nTrying {offer.url}.")
        target, has_failed = resource.target(offer), True
        with lock(target.with_name(f".{target.name}.lock")):  # of several jobs, one does the work
            if resource.find():
                return offer
            _check_free(resource, target)
            try:
                archive = download(offer, target)
                _install(resource, archive, offer.url, target)
            except NETWORK_ERRORS as error:
                problems.append(f"{offer.url}: {reason(error)}")
                kept.append(bytes_kept(offer, target))
                continue
            except InputError as error:
                problems.append(str(error))
                archive.unlink()
                continue
            for file in partial_files(target):
                file.unlink()
            return offer
    raise not_downloaded([resource], problems, can_resume=any(kept))


def not_downloaded(
    resources: Sequence[Resource], problems: Sequence[str], *, can_resume: bool = False
) -> StageError:
    """Return the error that lists what went wrong on each server."""
    cure = "Check the name and the network, or fetch it elsewhere and use --from ARCHIVE."
    if can_resume:
        cure = "Run the same command again, and it goes on from where it stopped."
    elif resources[0].kind == "file":
        cure = "Correct user_covmat_path."
    lines = [f"{', '.join(map(str, resources))} could not be downloaded:", *dict.fromkeys(problems)]
    return StageError("\n  - ".join(lines) + f"\n{cure}")


def install_archive(resource: Resource, archive: Path) -> Path:
    """Install from a local archive, and return where."""
    _check_free(resource, target := resource.target())
    _install(resource, archive, str(archive), target)
    return target


def _check_free(resource: Resource, target: Path) -> None:
    if os.path.lexists(target):
        raise InputError(f"{target} is in the way, and does not hold the {resource}. Move it.")


def _install(resource: Resource, archive: Path, origin: str, target: Path) -> None:
    remove_abandoned_drafts(target.parent)
    wrong = InputError(f"{origin} does not hold the {resource}. Check the name.")
    with atomic_write(target) as draft, TemporaryDirectory(dir=draft.parent) as scratch:
        if resource.kind not in _IS_WHOLE:
            if resource.kind == "eko" and not _IN_AN_EKO.issubset(
                Path(name).name for name in read_archive(archive, origin)
            ):
                raise wrong
            shutil.copyfile(archive, draft)
            return
        read_archive(archive, origin, Path(scratch))
        if not (content := inner_folder(Path(scratch), target.name)):
            raise wrong
        # A folder of another name could be another theory, so the archive's name must vouch for it.
        is_named = re.match(rf"{re.escape(target.name)}\.t", unquote(Path(origin).name))
        if content.name != target.name and not is_named:
            raise InputError(
                f"{origin} does not hold the {resource}, but {content.name}. If that is the one, "
                f"rename the archive to {target.name}.tgz."
            )
        content.rename(draft)
        check_links(draft, origin, may_dangle=not (draft / "fastkernel").exists())
        if not _IS_WHOLE[resource.kind](draft):
            raise wrong
        if content.name != target.name:
            note_once(f"the folder {content.name} of {origin} is installed as {target.name}.")
