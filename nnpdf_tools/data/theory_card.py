"""The parameters of a theory, from its card in nnpdf-data."""

import re
from math import inf, log
from typing import Any

from pydantic import BaseModel, ConfigDict

from nnpdf_tools.data.catalogue import package_folder, read_yaml
from nnpdf_tools.errors import InputError

ORDERS = ("LO", "NLO", "NNLO", "N3LO")


class TheoryCard(BaseModel):
    """A theory's whole card, under NNPDF's names.

    The fields are the keys that cuts, fits, evolution and DIS tables depend on. Any other key of
    the card is kept as an attribute too.
    """

    model_config = ConfigDict(frozen=True, extra="allow")

    ID: int | str  # NNPDF's number, or the name of a theory that was built here
    PTO: int  # 0 is LO
    FNS: str
    IC: bool  # whether charm is fitted
    QED: int
    ModEv: str  # EXA or TRN
    XIR: float
    XIF: float
    Q0: float
    alphas: float
    Qref: float
    HQ: str = "POLE"
    mc: float
    mb: float
    mt: float
    kcThr: float
    kbThr: float
    ktThr: float
    MZ: float
    MW: float
    MP: float
    GF: float
    SIN2TW: float
    CKM: tuple[float, ...]
    TMC: int
    DAMP: int = 0
    PTODIS: int | None = None
    MaxNfPdf: int = 5
    nf0: int | None = None
    nfref: int | None = None

    @property
    def parameters(self) -> dict[str, Any]:
        """The keys that results depend on, without others such as the card's comments."""
        return self.model_dump(include=set(TheoryCard.model_fields))

    @property
    def order_name(self) -> str:
        """LO, NLO, NNLO or N3LO."""
        return ORDERS[self.PTO]

    @property
    def thresholds(self) -> tuple[float, ...]:
        """The scales at which charm, bottom and top become active, up to MaxNfPdf flavours."""
        scales = (self.kcThr * self.mc, self.kbThr * self.mb, self.ktThr * self.mt)
        return scales[: self.MaxNfPdf - 3]

    def matching_scale(self, nf: int) -> tuple[float, float]:
        """Return the threshold mu between nf and nf + 1 flavours, and ln(mu^2 / m^2) there."""
        ratio = (self.kcThr, self.kbThr, self.ktThr)[nf - 3]
        return ratio * (self.mc, self.mb, self.mt)[nf - 3], 2 * log(ratio)

    @property
    def n3lo_variation(self) -> tuple[int, ...]:
        """Which approximation each N3LO kernel takes: gg, gq, qg, qq, ns+, ns- and valence."""
        return tuple(getattr(self, "n3lo_ad_variation", [0] * 7))

    @property
    def has_kernels_of_eko(self) -> bool:
        """Whether the N3LO kernels are eko's own approximation, and not those of FHMRUVV."""
        return self.PTO > 2 and not getattr(self, "use_fhmruvv", True)

    @property
    def is_for_polarised_fits(self) -> bool:
        """Whether the card's comments say so. No other key of it does."""
        return bool(re.search("Polarised|NNPDFpol", str(getattr(self, "Comments", ""))))

    @property
    def absent_thresholds(self) -> dict[str, float]:
        """The ratios that tell eko and yadism which quarks are never active."""
        return dict.fromkeys(("kcThr", "kbThr", "ktThr")[self.MaxNfPdf - 3 :], inf)

    def active_flavours(self, q: float) -> int:
        """Return the number of active quarks at Q in GeV. A quark is active at its threshold."""
        return 3 + sum(q >= threshold for threshold in self.thresholds)


def find_theory_card(theory_id: int) -> TheoryCard:
    """Read the card of one of NNPDF's theories from nnpdf-data."""
    path = package_folder() / "theory_cards" / f"{theory_id}.yaml"
    if not path.is_file():
        raise InputError(f"theory {theory_id} has no card in nnpdf-data. Check its number.")
    return TheoryCard.model_validate(read_yaml(path))


def theory_ids() -> list[int]:
    """Return the number of every theory that has a card in nnpdf-data."""
    return sorted(int(path.stem) for path in (package_folder() / "theory_cards").glob("*.yaml"))
