"""Write a set in LHAPDF's lhagrid1 format (arXiv:1412.7420)."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from nnpdf_tools.arrays import Array, Bool, Float, Int
from nnpdf_tools.pdf.bases import PARTONS


@dataclass(frozen=True)
class SetLayout:
    """The nodes that all members share. Each threshold is in `q` twice, once for each nf."""

    x: Float[Array, "x"]
    q: Float[Array, "q"]
    nf: Int[Array, "q"]
    alpha_s: Float[Array, "q"]
    alpha_s_mz: float

    @property
    def active(self) -> Bool[Array, "q parton"]:
        return np.array([[p == 21 or abs(p) <= nf for p in PARTONS] for nf in self.nf])

    @property
    def partons(self) -> list[int]:
        return np.array(PARTONS)[self.active.any(axis=0)].tolist()


def write_info(path: Path, layout: SetLayout, members: int, facts: dict[str, Any]) -> None:
    entries = facts | {
        "Format": "lhagrid1",
        "DataVersion": 1,
        "NumMembers": members,
        "Particle": 2212,
        "Flavors": layout.partons,
        "FlavorScheme": "variable",
        "NumFlavors": int(layout.nf.max()),
        "ErrorType": "replicas",
        "XMin": layout.x[0],
        "XMax": layout.x[-1],
        "QMin": layout.q[0],
        "QMax": layout.q[-1],
        "AlphaS_MZ": layout.alpha_s_mz,
        "AlphaS_Type": "ipol",
        "AlphaS_Qs": layout.q.tolist(),
        "AlphaS_Vals": layout.alpha_s.tolist(),
    }
    lines = (f"{key}: {_yaml_value(value)}\n" for key, value in entries.items())
    path.write_text("".join(lines), encoding="utf-8")


def _yaml_value(value: Any) -> str:
    """Spell a value on one line, in the YAML that every reader of these files agrees on."""
    if isinstance(value, list):
        return f"[{', '.join(map(_yaml_value, value))}]"
    if isinstance(value, float):
        return f"{value:.7e}"
    if isinstance(value, str):
        value = "".join(letter if letter.isprintable() else " " for letter in value)
    return json.dumps(value, ensure_ascii=False)


def write_member(path: Path, layout: SetLayout, xf: Float[Array, "x q parton"], kind: str) -> None:
    columns = [PARTONS.index(parton) for parton in layout.partons]
    parts = [f"PdfType: {kind}\nFormat: lhagrid1\n"]
    for nf in np.unique(layout.nf):
        block = xf[:, layout.nf == nf][:, :, columns].reshape(-1, len(columns))
        parts.append(
            _rows([layout.x])
            + _rows([layout.q[layout.nf == nf]])
            + " ".join(map(str, layout.partons))
            + "\n"
            + _rows(block)
        )
    path.write_text("---\n".join([*parts, ""]), encoding="ascii")


def _rows(rows: Float[Array, "row column"] | Sequence[Array]) -> str:
    table = np.asarray(rows)
    line = " ".join(["%.7e"] * table.shape[1]) + "\n"
    return line * len(table) % tuple(table.ravel().tolist())
