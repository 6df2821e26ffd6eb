"""What the tables that can be computed here stand for: a DIS observable, or a PDF."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

import yaml


@dataclass(frozen=True)
class DisObservable:
    """A structure function or a cross section, in yadism's names."""

    kind: str
    flavour: str = "total"
    current: str = "EM"
    projectile: str = "electron"
    protons: float = 1.0  # per nucleon of the target
    only_charge_of: str | None = None
    target_mass: bool = True
    s: float | None = None  # GeV^2, at a collider

    @property
    def is_cross_section(self) -> bool:
        """Whether this is a cross section, and not a structure function."""
        return self.kind.startswith("XS")


@dataclass(frozen=True)
class PdfObservable:
    """x f for a parton, or for a component of the evolution basis."""

    pdf: int | str


@cache
def _observables() -> dict[str, Any]:
    return dict(yaml.safe_load(files("nnpdf_tools.share").joinpath("observables.yml").read_bytes()))


def observable_of(table: str) -> DisObservable | PdfObservable | None:
    """Return what the FK table of this name computes, or None if it needs a PineAPPL grid."""
    if (given := _observables().get(table)) is None:
        return None
    return PdfObservable(**given) if "pdf" in given else DisObservable(**given)
