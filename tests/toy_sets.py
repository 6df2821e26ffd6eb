"""Small LHAPDF sets, written here by hand."""

import numpy as np

X = np.r_[np.geomspace(1e-9, 0.1, 40, endpoint=False), np.linspace(0.1, 1, 19)]
PARTONS = [-4, -3, -2, -1, 1, 2, 3, 4, 21]
FACTORS = (1, 1.1, 0.95, 1.02, 1.05, 0.7, 1.4)  # for a set of seven members
SLAC = "SLAC_NC_NOTFIXED_P_EM-F2"
ONLY_SLAC = dict.fromkeys(("positivity", "integrability", "added_filter_rules")) | {
    "dataset_inputs": [{"dataset": SLAC, "variant": "legacy_dw"}]
}


def write_set(folder, scales=((1.3, 1.5, 2, 3, 200),), x=X, factors=(1,), members=None, **keys):
    """Each member is x^0.2 (1 - x)^3 ln(2 Q) times a factor, and jumps between subgrids.

    Or `members` gives the x f of each, by x and parton, for every Q.
    """
    factors = [1] * len(members) if members else factors
    info = {
        "SetDesc": "A toy", "Format": "lhagrid1", "NumMembers": len(factors), "Flavors": PARTONS,
        "ErrorType": "replicas", "XMin": 1e-9, "XMax": 1, "QMin": 1, "QMax": 1e5,
        "AlphaS_Type": "ipol", "AlphaS_Qs": [1, 2, 3, 5], "AlphaS_Vals": [0.5, 0.3, 0.25, 0.2],
        "AlphaS_OrderQCD": 2,
    } | keys  # fmt: skip
    folder.mkdir(parents=True)
    (folder / f"{folder.name}.info").write_text("".join(f"{k}: {v}\n" for k, v in info.items()))
    for member, factor in enumerate(factors):
        lines = ["PdfType: central", "Format: lhagrid1", "---"]
        for jump, q in enumerate(scales, start=1):
            shape = np.outer(x**0.2 * (1 - x) ** 3, np.log(2 * np.array(q))).ravel()
            rows = np.outer(jump * factor * shape, [-0.01, 0.1, 0.15, 0.2, 0.5, 1, 0.1, -0.01, 2])
            if members:
                rows = np.repeat(members[member], len(q), axis=0)
            lines += [" ".join(f"{n:.9g}" for n in row) for row in (x, q, PARTONS, *rows)]
            lines.append("---")
        (folder / f"{folder.name}_{member:04d}.dat").write_text("\n".join([*lines, ""]))
    return folder


def edit(path, old, new):
    text = path.read_bytes()
    assert old in text
    path.write_bytes(text.replace(old, new))
