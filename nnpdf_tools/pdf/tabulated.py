"""Every replica of a set as one array, for bands and comparisons."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.stats import norm

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.console import notice
from nnpdf_tools.errors import InputError
from nnpdf_tools.pdf.bases import PARTONS
from nnpdf_tools.pdf.grids import log_log
from nnpdf_tools.pdf.reading import member_path, parse_grids, read_info

_REPLICAS_OF_HESSIAN_SET = 300


@dataclass(frozen=True)
class Tabulated:
    name: str
    blocks: list[tuple[Float[Array, "x"], Float[Array, "q"], Float[Array, "member x q parton"]]]
    mixing: Float[Array, "replica member"] | None = None  # for members that are not replicas

    def reaches(self, x: float, q: float) -> bool:
        return any(_covers(block, x, q) for block in self.blocks)

    def xf(self, x: Float[Array, "..."], q: float) -> Float[Array, "replica ... parton"]:
        """Interpolate by cubic splines in ln x and ln ln Q."""
        if not self.reaches(x.min(), q):
            raise InputError(
                f"{self.name} does not reach x = {x.min():g} at Q = {q:g} GeV. Choose another set."
            )
        nodes, scales, values = [b for b in self.blocks if _covers(b, x.min(), q)][-1]
        in_q = make_interp_spline(log_log(scales), np.eye(len(scales)), min(3, len(scales) - 1))
        at_q = in_q(log_log(q)).astype(values.dtype) @ values
        xf = make_interp_spline(np.log(nodes), at_q, axis=1)(np.log(x))
        return np.asarray(xf if self.mixing is None else np.tensordot(self.mixing, xf, 1))


def _covers(block: tuple[Array, Array, Array], x: float, q: float) -> bool:
    nodes, scales, slack = block[0], block[1], 1 + 1e-6  # sets print their limits rounded
    return bool(nodes[0] <= x * slack and scales[0] / slack <= q <= scales[-1] * slack)


def read_set(folder: Path) -> Tabulated:
    try:
        info = read_info(folder)
        kind, _, extras = info.get("ErrorType", "replicas").partition("+")
        count = int(info["NumMembers"]) - 2 * len(extras.split("+")) * bool(extras)
        paths = [p for n in range(count) if (p := member_path(folder, n)).is_file()]
        if len(paths) < 3 or (kind != "replicas" and len(paths) < count):
            raise InputError(f"{folder} has too few members for an error band. Choose another set.")
        if len(paths) < count:
            notice(f"Note: {folder} has only {len(paths)} of its {count} members.")
        members = [parse_grids(path.read_bytes()) for path in paths[kind == "replicas" :]]
        blocks = []
        for number, (x, q, partons, _) in enumerate(members[0]):
            known = [[float((p or 21) == parton) for parton in PARTONS] for p in partons]
            values = np.array([member[number][3] @ known for member in members], np.float32)
            blocks.append((x, q, values))
        level = float(info.get("ErrorConfLevel", 68.27))
        return Tabulated(folder.name, blocks, _mixing(kind, len(paths), level))
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(f"{folder} is damaged ({error}). Install it again.") from None


def _mixing(kind: str, members: int, level: float) -> Float[Array, "replica member"] | None:
    """Turn the eigenvectors of a Hessian set into Gaussian replicas (arXiv:1205.4024)."""
    if kind == "replicas":
        return None
    unit = np.eye(members)
    steps = {"symmhessian": unit[1:] - unit[0], "hessian": (unit[1:-1:2] - unit[2::2]) / 2}[kind]
    z = np.random.default_rng(0).standard_normal((_REPLICAS_OF_HESSIAN_SET // 2, len(steps)))
    return np.asarray(unit[0] + np.vstack([z, -z]) @ steps / norm.ppf(0.5 + level / 200))
