"""Write FK tables in the older format, as APFELcomb did."""

import io
import tarfile

import numpy as np

from nnpdf_tools.data.theory_card import TheoryCard, find_theory_card


def table_text(name, table, **changes):
    """The text of a table of theory 200, with these changes to its card."""
    card = find_theory_card(200).model_dump(include=set(TheoryCard.model_fields), exclude_none=True)
    card |= {"IC": 1, "CKM": " ".join(map(str, card["CKM"]))} | changes
    active = np.zeros((14,) * table.hadrons, int)
    active[tuple(np.array(table.channels).T)] = 1
    places = np.argwhere(table.weights.any(axis=1))
    columns = np.ravel_multi_index(tuple(np.array(table.channels).T), active.shape)
    weights = np.zeros((len(places), active.size))
    weights[:, columns] = np.moveaxis(table.weights, 1, -1)[tuple(places.T)]
    about = {"HADRONIC": table.hadrons - 1, "NDATA": len(table), "NX": len(table.x)}
    text = io.StringIO()

    def start(title, **options):
        print(
            title.ljust(60, "_"), *(f"*{k}: {v}" for k, v in options.items()), sep="\n", file=text
        )

    start("{GridDesc")
    print(name, file=text)
    start("_VersionInfo", APFEL="3.0.4")
    start("_GridInfo", **about, SETNAME=name)
    start("{FlavourMap")
    np.savetxt(text, np.atleast_2d(active), "%d")
    start("_TheoryInfo", **card)
    start("{xGrid")
    np.savetxt(text, table.x, "%.16e")
    start("{FastKernel")
    np.savetxt(text, np.hstack([places, weights]), "%.10g", "\t", "\t\n")
    return text.getvalue()


def archived(*texts):
    """The bytes of a gzipped tar file of these texts."""
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz", compresslevel=1) as archive:
        for text in texts:
            member = tarfile.TarInfo("/results/FK_table.dat")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return content.getvalue()


def compound_text(tables, operation):
    return "# COMPOUND FK\n" + "".join(f"FK: FK_{t}.dat\n" for t in tables) + f"OP: {operation}"
