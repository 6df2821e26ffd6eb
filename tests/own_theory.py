"""A proton, its PDF set, FK tables and a grid, all made here from formulae. Not for physics.

The theory has the bundled DIS tables. Its hadronic ones are luminosities at leading order,
scaled so that this proton gives the measured values.
"""

import shutil

import numpy as np
import yaml
from pineappl.boc import BinsWithFillLimits, Channel, Kinematics, Order, ScaleFuncForm, Scales
from pineappl.convolutions import Conv, ConvType
from pineappl.grid import Grid
from pineappl.interpolation import Interp
from pineappl.pids import PidBasis
from pineappl.subgrid import ImportSubgridV1
from support import ROOT, SMALL_CARD, write_card
from toy_sets import PARTONS, X, write_set

from nnpdf_tools.data.catalogue import Catalogue
from nnpdf_tools.data.commondata import read_central, read_kinematics
from nnpdf_tools.pdf.bases import EVOLUTION
from nnpdf_tools.theory.fktable import FkTable
from nnpdf_tools.theory.pineappl_file import read_fktable, write_fktable

BUNDLED = ROOT / "share/theories/theory_nnlo-dis"
THEORY_ID = 40008005  # whose parameters the bundled tables have
PROTON = "Toy_proton"
Q0 = 1.65

DRELL_YAN, TOP = "DYE906_Z0_120GEV_DW_PDXSECRATIO", "ATLAS_TTBAR_7TEV_TOT_X-SEC"
RAPIDITIES = (
    "D0_WPWM_1P96TEV_ASY",
    "D0_Z0_1P96TEV_ZRAP",
    "CDF_Z0_1P96TEV_ZRAP",
    "CMS_WPWM_7TEV_MUON_ASY",
    "LHCB_Z0_8TEV_DIELECTRON_Y",
    "LHCB_Z0_13TEV_DIMUON-Y",
)

# Each component of the evolution basis in terms of u, ubar, d, dbar, s, sbar, c = cbar and g.
COMPONENTS = {
    "sng": [1, 1, 1, 1, 1, 1, 2, 0],
    "g": [0, 0, 0, 0, 0, 0, 0, 1],
    "v": [1, -1, 1, -1, 1, -1, 0, 0],
    "v3": [1, -1, -1, 1, 0, 0, 0, 0],
    "v8": [1, -1, 1, -1, -2, 2, 0, 0],
    "t3": [1, 1, -1, -1, 0, 0, 0, 0],
    "t8": [1, 1, 1, 1, -2, -2, 0, 0],
    "t15": [1, 1, 1, 1, 1, 1, -6, 0],
}
FLAVOURS = [2, -2, 1, -1, 3, -3, 4, 21]
FROM_COMPONENTS = np.linalg.inv(list(COMPONENTS.values())).round(12)

# Each process is the weights of its pairs of partons.
PHOTON = {(s * q, -s * q): charge**2 for q, charge in ((1, 1), (2, 2), (3, 1)) for s in (1, -1)}
W_PLUS, W_MINUS = {(2, -1): 1, (-1, 2): 1}, {(1, -2): 1, (-2, 1): 1}
TOP_PAIR = {(21, 21): 1} | dict.fromkeys(PHOTON, 0.2)


def proton(x, member=0):
    """Return x f at Q0 by parton. Members differ in their sea."""
    dbar = (0.15 + 0.01 * member) * x**-0.14 * (1 - x) ** 6
    ubar = (1 - x) * dbar
    u, d = 5.1 * x**0.8 * (1 - x) ** 3.2 + ubar, 3.1 * x**0.8 * (1 - x) ** 4.2 + dbar
    s, c, g = 0.3 * (ubar + dbar), 0.05 * ubar, 1.9 * x**-0.08 * (1 - x) ** 5
    return {-4: c, -3: s, -2: ubar, -1: dbar, 1: d, 2: u, 3: s, 4: c, 21: g}


def write_proton(folder):
    """Three members, which do not evolve."""
    members = [np.column_stack([proton(X, member)[p] for p in PARTONS]) for member in range(3)]
    return write_set(folder, ((Q0, 3, 10, 100, 1e5),), members=members, QMin=Q0)


def spread(x, nodes):
    """Share each x between its two nodes, with a tail to larger x such as evolution gives."""
    steps = np.arange(len(nodes))
    beyond = steps - np.interp(np.log(x), np.log(nodes), steps)[:, None]
    return (1 - abs(beyond)).clip(min=0) + 0.1 * 0.6**beyond * (beyond > 0)


def luminosity(process, x1, x2, nodes, values):
    """Return a table with a bin for each pair of x, scaled so that the proton gives the values."""
    pairs = np.zeros((len(FLAVOURS),) * 2)
    for (a, b), weight in process.items():
        pairs[FLAVOURS.index(a), FLAVOURS.index(b)] += weight
    first, second = spread(x1, nodes), spread(x2, nodes)
    xf = np.array([proton(nodes)[flavour] for flavour in FLAVOURS])
    scale = values / np.einsum("fg,fb,gb->b", pairs, xf @ first.T, xf @ second.T)
    pairs = (FROM_COMPONENTS.T @ pairs @ FROM_COMPONENTS).round(10)
    places = [EVOLUTION.index(name) for name in COMPONENTS]
    channels = tuple((places[a], places[b]) for a, b in np.argwhere(pairs))
    weights = np.einsum("b,c,bi,bj->bcij", scale, pairs[pairs != 0], first, second)
    return FkTable(nodes, channels, weights)


def momentum_fractions(entry):
    """Those of the two partons that make a mass M at a rapidity y."""
    y, m2, sqrts = np.array([list(point.values()) for point in read_kinematics(entry)]).T
    return np.sqrt(m2) / sqrts * np.exp([y, -y])


def drell_yan_tables(nodes):
    """Ten slices of mass on a deuteron, and ten on a proton. Yield each with its C-factors."""
    entry = Catalogue.default().find(DRELL_YAN)
    isospin = {1: 2, 2: 1, -1: -2, -2: -1}
    neutron = {(a, isospin.get(b, b)): weight for (a, b), weight in PHOTON.items()}
    deuteron = {pair: PHOTON.get(pair, 0) + neutron.get(pair, 0) for pair in PHOTON | neutron}
    for number, (name,) in enumerate(entry.recipe.operands):
        process, values = (deuteron, read_central(entry)) if number < 10 else (PHOTON, 1)
        x1, x2 = momentum_fractions(entry) * (0.91 + 0.02 * (number % 10))
        acceptance = 0.3 + 0.03 * number + 0.02 * np.arange(entry.size)
        yield name, luminosity(process, x1, x2, nodes, values / acceptance), acceptance


def rapidity_tables(entry):
    """A plain distribution, one that is divided by its total, or a charge asymmetry."""
    (x1, x2), recipe, data = momentum_fractions(entry), entry.recipe, read_central(entry)
    # With nodes of its own, a dataset shares no matrix product with another.
    nodes = np.geomspace(0.9 * x2.min(), 0.9, 24)
    operands = {
        "NULL": [(PHOTON, data / recipe.conversion_factor)],
        "RATIO": [(PHOTON, data), (PHOTON, np.eye(entry.size)[0])],
        "ASY": [(W_PLUS, 1 + data), (W_MINUS, 1 - data)],
    }[recipe.operation]
    for (name,), (process, values) in zip(recipe.operands, operands, strict=True):
        if "1P96TEV" in entry.name:  # the second hadron is an antiproton
            process = {(a, -b): weight for (a, b), weight in process.items()}
        yield name, luminosity(process, x1, x2, nodes, values)


def table_file(folder, name):
    return folder / "fastkernel" / f"{name}.pineappl.lz4"


def write_theory(folder):
    shutil.copytree(BUNDLED / "fastkernel", folder / "fastkernel")
    (folder / "cfactor").mkdir()
    nodes = np.sort(read_fktable(table_file(BUNDLED, "HERA_CC_318GEV_EM_SIGMARED"), Q0).x)
    top, x = Catalogue.default().find(TOP, ("legacy",)), np.array([0.06])
    tables = {top.recipe.operands[0][0]: luminosity(TOP_PAIR, x, x, nodes, read_central(top))}
    for name, table, factors in drell_yan_tables(nodes[nodes > 0.05]):
        tables[name] = table
        lines = "".join(f"{factor} 0\n" for factor in factors)
        (folder / f"cfactor/CF_ACC_{name}.dat").write_text(f"****\n{lines}")
    for dataset in RAPIDITIES:
        tables.update(rapidity_tables(Catalogue.default().find(dataset)))
    for name, table in tables.items():
        write_fktable(table_file(folder, name), table, Q0, {})


def write_inputs(folder):
    write_theory(folder / f"theories/theory_{THEORY_ID}")
    write_proton(folder / "LHAPDF" / PROTON)


def wide_card(path):
    """Write the small card with all our hadronic datasets."""
    small = yaml.safe_load(SMALL_CARD.read_text())["dataset_inputs"]
    return write_card(path, {"dataset_inputs": small + [{"dataset": name} for name in RAPIDITIES]})


SCALES = {"-": 0.5, "0": 1, "+": 2}
VARIATIONS = [f + r for f in SCALES for r in SCALES if f + r != "00"]
VARIED_TABLES = ("NMC_NC_EM_?_F2", "SLAC_*", "HERA_CC*", "ATLASTTBAR*", "HERA_NC_300*", "NUTEV*NU*")


def varied_factor(variation):
    return 1 + 0.01 * np.log2(SCALES[variation[0]]) + 0.003 * np.log2(SCALES[variation[1]])


def write_varied_theories(inputs, folder):
    """Stand-ins for scale-varied theories: the tables of the central one, each times a number."""
    central = inputs / f"theories/theory_{THEORY_ID}/fastkernel"
    paths = [path for pattern in VARIED_TABLES for path in central.glob(f"{pattern}.*")]
    tables = {path.name: read_fktable(path, Q0) for path in paths}
    for variation in VARIATIONS:
        (varied := folder / f"theory_varied{variation}").mkdir(parents=True)
        shutil.copyfile(BUNDLED / "theory.yml", varied / "theory.yml")
        for name, table in tables.items():
            scaled = table.scaled(varied_factor(variation))
            write_fktable(varied / "fastkernel" / name, scaled, Q0, {})
    return [
        {"theoryid": f"varied{v}", "xif": SCALES[v[0]], "xir": SCALES[v[1]]} for v in VARIATIONS
    ]


def write_grid(path, masses=(4.6, 6, 30, 91)):
    """A Drell-Yan grid at NLO, not yet evolved, with a bin of another width for each mass."""
    scale, hadron = ScaleFuncForm.Scale(0), Conv(ConvType(polarized=False, time_like=False), 2212)
    grid = Grid(
        PidBasis.Pdg,
        [
            Channel([(list(pair), float(weight)) for pair, weight in PHOTON.items()]),
            Channel([([21, quark], 1.0) for quark in (1, 2, -1, -2)]),
        ],
        [Order(0, 2, 0, 0, 0), Order(1, 2, 0, 0, 0)],
        BinsWithFillLimits.from_fill_limits([float(n * n) for n in range(len(masses) + 1)]),
        [hadron, hadron],
        [Interp(1.0, 1e10), Interp(1e-9, 1.0), Interp(1e-9, 1.0)],
        [Kinematics.Scale(0), Kinematics.X(0), Kinematics.X(1)],
        Scales(ren=scale, fac=scale, frg=ScaleFuncForm.NoScale(0)),
    )
    x = np.array([0.02, 0.05, 0.1, 0.2, 0.4])
    for place, mass in enumerate(masses):
        nodes, weights = [[float(mass**2)], x.tolist(), x.tolist()], np.outer(x, x**2)[None]
        for order, channel in ((0, 0), (1, 0), (1, 1)):
            grid.set_subgrid(order, place, channel, ImportSubgridV1(weights, nodes).into())
    grid.write_lz4(str(path))
    return path
