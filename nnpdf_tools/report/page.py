"""Put sections together as one HTML page that needs no other file."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment

from nnpdf_tools import __version__
from nnpdf_tools.report.parts import Section


def write_page(
    folder: Path,
    title: str,
    description: str,
    sections: Sequence[Section],
    rendered: Mapping[str, Mapping[str, bytes]],
) -> None:
    """Write index.html, with each table also as CSV and each `rendered` figure as PDF."""
    for name in ("tables", "figures"):
        (folder / name).mkdir(parents=True)
    for table in (table for section in sections for table in section.tables):
        table.save(folder / "tables")
    for name, formats in rendered.items():
        (folder / "figures" / f"{name}.pdf").write_bytes(formats["pdf"])
    environment = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["cell"] = _cell
    template = files("nnpdf_tools.share").joinpath("report.html").read_text(encoding="utf-8")
    page = environment.from_string(template).render(
        title=title,
        description=description,
        sections=sections,
        images={name: b64encode(formats["png"]).decode() for name, formats in rendered.items()},
        version=__version__,
    )
    (folder / "index.html").write_text(page, encoding="utf-8")


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.3f}" if value == 0 or 0.01 <= abs(value) < 1e5 else f"{value:.2e}"
    return "" if value is None else str(value)
