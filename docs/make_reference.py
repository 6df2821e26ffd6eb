"""Print the reference page, from the commands and the card's schema. `make docs` saves it."""

import json
from collections.abc import Iterator
from typing import Any

import click

from nnpdf_tools.cli.main import nnpdf
from nnpdf_tools.stages.schema import card_schema

SCHEMA = card_schema()
SIGNS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
SHARED_OPTIONS = ("output", "as_json", "help")


def command_rows(group: click.Group, prefix: str = "") -> Iterator[str]:
    for name, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from command_rows(command, f"{name} ")
            continue
        context = click.Context(command)
        usage = " ".join([prefix + name, *command.collect_usage_pieces(context)[1:]])
        yield row(f"**`{usage}`**", command.help)
        for option in command.params:
            is_shared = option.name in SHARED_OPTIONS and option.metavar != "FOLDER"
            if (
                isinstance(option, click.Option)
                and not is_shared
                and (record := option.get_help_record(context))
            ):
                yield row(f"`{record[0]}`", record[1])


def row(*cells: Any) -> str:
    texts = (
        " ".join(str(cell).split()).replace("|", r"\|").replace("<the", "&lt;the") for cell in cells
    )
    return f"| {' | '.join(texts)} |"


def key_rows(section: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for key, entry in section["properties"].items():
        if (key == "sampling" and not prefix) or (
            prefix == "datacuts." and key in SCHEMA["properties"]
        ):
            continue
        kind, name = entry["anyOf"][0], prefix + key
        inner = kind.get("items", kind).get("$ref")
        if not inner or "description" in entry:
            default = json.dumps(entry["default"]).strip('"') if "default" in entry else ""
            default = "required" if key in section.get("required", ()) else default
            allowed = "integer or string" if key.endswith("theoryid") else values(kind)
            yield row(f"`{name}`", allowed, default, entry.get("description", ""))
        if inner:
            yield from key_rows(
                SCHEMA["$defs"][inner.split("/")[-1]], f"{name}{'[]' * ('items' in kind)}."
            )


def values(kind: dict[str, Any]) -> str:
    if "anyOf" in kind:
        return values(kind["anyOf"][0])
    if "prefixItems" in kind:
        return "[low, high]"
    if "items" in kind:
        most = f"up to {kind['maxItems']} of " if "maxItems" in kind else ""
        return f"list: {most}{values(kind['items'])}".strip(": ")
    if words := kind.get("enum") or [kind.get("const")] * ("const" in kind):
        return ", ".join(f"`{word}`" for word in words)
    limits = ", ".join(f"{sign} {kind[key]:g}" for key, sign in SIGNS.items() if key in kind)
    return f"{kind.get('type', '')} {limits}"


def page() -> str:
    return "\n".join([
        "# Reference\n",
        "`make docs` generates this page.\n",
        "## Commands\n",
        "A command that takes a CARD also takes `-o RUN`. All but `cards`, `jobs` and `schema`",
        "take `--json`. [Commands](commands.md) says how they work together.\n",
        "| command, and its options | meaning |\n|---|---|",
        *command_rows(nnpdf),
        "\n## Keys of the card\n",
        "Every card needs `dataset_inputs`, `datacuts`, `theory` and `fitting`. The keys of",
        "another section are required only if it is given. [The card](card.md) has the rules.\n",
        "| key | values | default | meaning |\n|---|---|---|---|",
        *key_rows(SCHEMA),
    ])  # fmt: skip


if __name__ == "__main__":
    print(page())
