"""The commands for what fits are made from: theories, PDF sets, cards and job scripts."""

import json
import re
from pathlib import Path
from typing import Any

import click

import nnpdf_tools as library
from nnpdf_tools.cli import summaries
from nnpdf_tools.cli.options import Result, printing, theory_option
from nnpdf_tools.errors import InputError, suggestion
from nnpdf_tools.mpi import world


@click.group()
def theory() -> None:
    """Build theories, and list the installed ones."""


@theory.command()
@click.argument("name")
@click.argument("datasets", nargs=-1, required=True, metavar="CARD|DATASET...")
@theory_option
@click.option(
    "--prescription",
    metavar="NAME",
    help='Also build the theories with varied scales that this needs, such as "7 point".',
)
@click.option(
    "--grids",
    type=click.Path(path_type=Path, exists=True, file_okay=False),
    help="A folder of PineAPPL grids, each named as its FK table is.",
)
@click.option(
    "-o",
    "--output",
    metavar="FOLDER",
    type=click.Path(path_type=Path, file_okay=False),
    help="The folder in which theory_NAME is made.  [default: ~/.local/share/nnpdf-tools/theories]",
)
@printing(summaries.built_theory)
def build(name: str, datasets: tuple[str, ...], **options: Any) -> Result:
    """Make the FK tables of some datasets, or of all those in a card, as the theory NAME."""
    return library.build_theory(name, datasets, **options)


@theory.command("list")
@click.option("--all", "everything", is_flag=True, help="Add all the theories of nnpdf-data.")
@printing(summaries.theories)
def list_command(everything: bool) -> Result:
    """Show the installed theories, what can be done with each, and the datasets that it covers."""
    return world().once(lambda: library.list_theories(everything=everything))


@click.command()
@click.argument("kind", metavar="CARD|KIND", type=click.Path())
@click.argument("name", required=False)
@click.option(
    "--from",
    "source",
    metavar="URL|ARCHIVE",
    help="A server or a local archive to install from, in place of the usual servers.",
)
@click.option("--dry-run", is_flag=True, help="Only list the downloads, with their sizes.")
@printing(summaries.installed)
def get(kind: str, name: str | None, source: str | None, dry_run: bool) -> Result:
    """Install all that a card lacks, or the theory, eko, pdf, fit or hyperscan called NAME."""
    return world().once(lambda: library.get(kind, name, source, dry_run=dry_run))


@click.command()
@click.argument("name", required=False)
def cards(name: str | None) -> None:
    """List the example cards, or print the one called NAME."""
    _examples("example card", library.example_cards(), ".yml", name)


@click.command()
@click.argument("name", required=False)
def jobs(name: str | None) -> None:
    """List the job scripts, or print the one called NAME."""
    _examples("job script", library.job_scripts(), ".sh", name)


def _examples(kind: str, examples: dict[str, str], suffix: str, name: str | None) -> None:
    if name is None:
        for example, text in examples.items():
            title = re.findall("^(?:description:|#) (.*)", text, re.MULTILINE)[0]
            click.echo(f"{example:12} {title}")
    elif (name := name.removesuffix(suffix)) in examples:
        click.echo(examples[name].encode(), nl=False)
    else:
        hint = suggestion(name, examples) or f" Choose from {', '.join(examples)}."
        raise InputError(f"There is no {kind} {name}.{hint}")


@click.command()
def schema() -> None:
    """Print the card's JSON schema, for help in an editor."""
    click.echo(json.dumps(library.card_schema(), indent=1))
