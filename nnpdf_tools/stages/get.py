"""`nnpdf get`: install what a card lacks, or one input by its name. Nothing else goes online."""

import os
from itertools import chain
from pathlib import Path
from typing import Any

from nnpdf_tools.console import notice
from nnpdf_tools.errors import (
    ErrorCollector,
    FailedWithResult,
    InputError,
    StageError,
    check_choice,
    is_plain_name,
)
from nnpdf_tools.rundir.opening import PathLike, locate_run
from nnpdf_tools.rundir.run import Run
from nnpdf_tools.setup.cuts_of_fit import find_cutting_fit
from nnpdf_tools.setup.inputs import find_pdf
from nnpdf_tools.setup.installing import Resource, install_archive, install_offered, not_downloaded
from nnpdf_tools.setup.loaded_weights import find_loaded_weights
from nnpdf_tools.setup.needs import compared_theories, sets_of, theories_of
from nnpdf_tools.setup.scans import find_scan
from nnpdf_tools.storage.home import user_path
from nnpdf_tools.storage.n3fit_profile import find_user_covariance
from nnpdf_tools.storage.servers import Offer, Servers, bytes_kept
from nnpdf_tools.theory.locations import find_operator, find_theory, find_theory_folder
from nnpdf_tools.theory.scale_variations import centre_of_variation

KINDS = ("theory", "eko", "pdf", "fit", "hyperscan")


def get(
    kind: PathLike,
    name: str | int | None = None,
    source: PathLike | None = None,
    *,
    dry_run: bool = False,
) -> dict[str, Any]:
    """Install all that a card lacks, as `get("card.yml")`, or one input, as `get("theory", 700)`.

    The kinds are "theory", "eko", "pdf", "fit" and "hyperscan". `source` is a server to take in
    place of the profile's, or a local archive. With `dry_run`, only the sizes are looked up.
    """
    source = None if source is None else os.fspath(source)
    is_archive = source is not None and not source.startswith(("http://", "https://"))
    if name is None:
        if str(kind).lower() in KINDS and not Path(kind).exists():
            raise InputError(f"Say which {kind}: `nnpdf get {kind} NAME`.")
        if is_archive:
            raise InputError(f"--from {source} is not an http(s) address, which a card needs.")
        return _get_for_card(locate_run(user_path(kind)), Servers(source), dry_run)
    resource = _named(str(kind).lower(), str(name))
    if source and is_archive:
        return _get_from_archive(resource, user_path(source), dry_run)
    if found := resource.find():
        return {"path": str(found), "installed": False, "downloads": []}
    downloads, failures = _fetch([resource], Servers(source), dry_run)
    if failures:
        raise failures[0]
    return {"path": downloads[0]["path"], "installed": not dry_run, "downloads": downloads}


def _named(kind: str, name: str) -> Resource:
    check_choice("kind", kind, KINDS)
    if not is_plain_name(name):
        raise InputError(f"{name!r} is not the name of a {kind}. Use letters, digits and _.+-")
    is_number = kind in ("theory", "eko") and name.replace("_", "").isdecimal()
    return Resource(kind, str(int(name.replace("_", ""))) if is_number else name)


def _get_from_archive(resource: Resource, archive: Path, dry_run: bool) -> dict[str, Any]:
    if not archive.is_file():
        raise InputError(f"--from {archive} is neither a file nor an http(s) address.")
    if dry_run:
        raise InputError(f"--dry-run gives the sizes of downloads, but {archive} is here. Drop it.")
    if not (was_there := resource.target().exists()):
        install_archive(resource, archive)
    return {"path": str(resource.target()), "installed": not was_there, "downloads": []}


def _get_for_card(run: Run, servers: Servers, dry_run: bool) -> dict[str, Any]:
    lacking, faults = _lacking(run)
    downloads, failures = _fetch(lacking, servers, dry_run)
    result = {"card": str(run.source), "downloads": downloads}
    if failures:
        raise FailedWithResult("\n".join([*map(str, failures), *faults.problems]), result)
    faults.raise_if_any(f"{run.source} lacks what no download can give")
    return result


def _lacking(run: Run) -> tuple[list[Resource], ErrorCollector]:
    """Look up the card's inputs as the set-up does. Return those to fetch, and any other faults."""
    card, errors = run.card, ErrorCollector()
    own_id = card.theory.theoryid
    theories = errors.attempt(theories_of, card) or theories_of(card, varied=False)
    sets = sets_of(card)
    if run.is_n3fit and not card.datacuts.t0_is_fitted:  # even its closure tests have their own t0
        theories, sets = [*theories, card.theory.for_t0], [*sets, card.datacuts.t0pdfset]
    for theory in dict.fromkeys([*theories, *compared_theories(card)]):
        # The set-up builds the variations of a theory that was built here.
        if not centre_of_variation(str(theory)):
            errors.attempt(find_theory_folder, theory)
    errors.attempt(find_loaded_weights, card)
    if card.datacuts.fit:
        errors.attempt(find_cutting_fit, card.datacuts.fit)
    for name in sets:
        errors.attempt(find_pdf, run, name)
    if card.trial_specs:
        errors.attempt(find_scan, card.trial_specs.hyperscan, "trial_specs.hyperscan")
    if card.hyperscan_config and (earlier := card.hyperscan_config.earlier_scan):
        errors.attempt(find_scan, earlier, "hyperscan_config")
    if (config := card.theorycovmatconfig) and config.user_covmat_path:
        errors.attempt(find_user_covariance, config.user_covmat_path)
    lacking = [Resource(error.kind, error.name) for error in errors.not_installed]
    own = ErrorCollector().attempt(find_theory, own_id)  # an older one brings its card along
    if own and isinstance(own.ID, int) and own.has_kernels_of_eko and not find_operator(own):
        lacking.append(Resource("eko", str(own.ID)))
    faults, fetched = ErrorCollector(), {*map(str, errors.not_installed)}
    faults.problems = [problem for problem in errors.problems if problem not in fetched]
    in_fits = {Resource("pdf", fit.name) for fit in lacking if fit.kind == "fit"}
    places = {resource: resource.find() for resource in lacking if resource not in in_fits}
    faults.problems += [
        f"{resource} is in {place}, but lacks what the card takes from it. Name another."
        for resource, place in places.items()
        if place
    ]
    return [resource for resource, place in places.items() if not place], faults


def _fetch(
    resources: list[Resource], servers: Servers, dry_run: bool
) -> tuple[list[dict[str, Any]], list[StageError]]:
    """Print the size of each download, and then do them. One that fails does not stop the rest."""
    downloads, waiting = {}, []
    unavailable: dict[tuple[str, ...], list[Resource]] = {}  # by what the servers said
    for resource in resources:
        problems: list[str] = []
        offers = servers.offers(resource.kind, resource.stem, problems)
        if offer := next(offers, None):
            downloads[resource] = _describe(resource, offer)
            waiting.append((resource, chain([offer], offers), problems))
        else:
            unavailable.setdefault(tuple(problems), []).append(resource)
    failures = [not_downloaded(some, reasons) for reasons, some in unavailable.items()]
    if downloads:
        notice(_sizes([*downloads.values()]))
    for resource, remaining, problems in [] if dry_run else waiting:
        try:
            offer = install_offered(resource, remaining, problems)
            path = str(resource.find())
            downloads[resource] |= {"url": offer.url, "bytes": offer.size, "path": path}
            downloads[resource]["installed"] = True
        except StageError as error:
            failures.append(error)
    return [*downloads.values()], failures


def _describe(resource: Resource, offer: Offer) -> dict[str, Any]:
    target = resource.target(offer)
    return {
        "kind": resource.kind,
        "name": resource.name,
        "url": offer.url,
        "bytes": offer.size,
        "bytes_kept": bytes_kept(offer, target),
        "path": str(target),
        "installed": False,
    }


def _sizes(downloads: list[dict[str, Any]]) -> str:
    names = [f"{entry['kind']} {entry['name']}" for entry in downloads]
    lines = [
        f"  {name:{max(map(len, names))}}  {_size(entry['bytes']):>9}  {entry['url']}"
        + (f"  ({_size(entry['bytes_kept'])} are here already)" if entry["bytes_kept"] else "")
        for name, entry in zip(names, downloads, strict=True)
    ]
    left = [entry["bytes"] - entry["bytes_kept"] for entry in downloads if entry["bytes"]]
    total = "at least " * (len(left) < len(lines)) + _size(sum(left))
    return "\n".join([f"To download, {total}:", *lines])


def _size(count: int | None) -> str:
    if count is None:
        return "unknown"
    unit, factor = ("GB", 1e9) if count >= 1e9 else ("MB", 1e6) if count >= 1e6 else ("kB", 1e3)
    return f"{count / factor:.1f} {unit}"
