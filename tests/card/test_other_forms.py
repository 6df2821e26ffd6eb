"""The other ways in which n3fit's cards, and older ones, say the same thing."""

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from support import SMALL_CARD, card_text

from nnpdf_tools.card.expression import parse
from nnpdf_tools.card.loader import dump_card, load_card, parse_card
from nnpdf_tools.card.notices import keys_without_effect
from nnpdf_tools.errors import InputError

TEXT = SMALL_CARD.read_text()
PLAIN = yaml.safe_load(TEXT)
SLAC, NMC = "SLAC_NC_NOTFIXED_P_EM-F2", "NMC_NC_NOTFIXED_P_EM-SIGMARED"
RULE = {"dataset": SLAC, "rule": "x > 0.1"}
POSITIVITY = "NNPDF_POS_2P24GEV_F2U"
SCALED = {"parameters.feature_scaling_points": 5}


def compared(entry):
    theory = {"theoryid": 1, "pdf": "A", "dataset_inputs": [entry]}
    cuts = {"use_cuts": "fromsimilarpredictions", "cuts_intersection_spec": [theory, theory]}
    return {"datacuts": cuts | {"t0pdfset": "A", "cut_similarity_threshold": 1}}


def card(changes):
    return parse_card(card_text(changes), "card.yml")


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ({"q2min": 10}, {"datacuts.q2min": 10}),
        ({"q2min": 10, "datacuts.q2min": 6, "theory.q2min": 7}, {"datacuts.q2min": 7}),
        ({"filter_defaults": {"w2min": 9}}, {"datacuts.w2min": 9}),
        ({"sum_rules": "MSR"}, {"fitting.sum_rules": "MSR"}),
        ({"theory": None, "theoryid": {"id": 7, "label": "A"}}, {"theory.theoryid": 7}),
        (
            {"fitting.diagonal_frac": 0.5, "theory.genrep": False},
            {"diagonal_frac": 0.5, "genrep": False},
        ),
        ({"fakedata": True, "fakepdf": "A"}, {"closuretest": {"fakepdf": "A"}}),
        (
            {
                "pdf": "A",
                "theorycovmatconfig": {
                    "point_prescription": "7 point",
                    "use_scalevar_uncertainties": True,
                    "theoryids": {"from_": "scale_variation_theories"},
                },
            },
            {"theorycovmatconfig": {"point_prescriptions": ["7 point"], "pdf": "A"}},
        ),
        ({"datacuts.theoryid": {"from_": "theory"}}, {}),
        ({"load": False, "fiatlux": None, "trial_specs": {}, "use_cuts": "internal"}, {}),
        (
            SCALED | {f"fitting.basis.{n}.largex": [0, 0.0] for n in range(8)},
            SCALED | {f"fitting.basis.{n}.largex": None for n in range(8)},
        ),
        ({"fitting.fitbasis": "evolution", "fit": "A", "actions_": []}, {}),
        ({"fakenoise": False}, {"closuretest": {"fakedata": False}}),
        (compared({"dataset": "NMC"}), compared({"dataset": NMC, "variant": "legacy"})),
        ({"dataset_inputs.0.weight": 3, "use_weights_in_covmat": False}, {}),
        (
            {"added_filter_rules": [RULE | {"PTO": "n2lo+"}]},
            {"added_filter_rules": [RULE | {"PTO": "NNLO+"}]},
        ),
        (
            {"kfold": {"partitions": [{"datasets": None}], "target": "average"}},
            {
                "kfold": {
                    "partitions": [
                        {
                            "datasets": [e["dataset"] for e in PLAIN["dataset_inputs"]],
                            "overfit": True,
                        }
                    ]
                }
            },
        ),
        (
            {"hyperscan_config": {"positivity": {"max_multiplier": 1.1}}},
            {"hyperscan_config": {"positivity": {"min_multiplier": 1, "max_multiplier": 1.1}}},
        ),
        ({"positivity.posdatasets.0": {"dataset": "POSF2U", "poslambda": 1e6}}, {}),
        ({"dataset_inputs.1": {"dataset": "SLACP_dwsh"}}, {}),
        (
            {
                "dataset_inputs": None,
                "experiments": [
                    {"experiment": "A", "datasets": [{"dataset": "CMSZDIFF12", "sys": 10}]}
                ],
            },
            {"dataset_inputs": [{"dataset": "CMS_Z0J_8TEV_PT-Y", "variant": "legacy_10"}]},
        ),
        (
            {
                "parameters.positivity": None,
                "parameters.pos_initial": 100,
                "parameters.optimizer": "SGD",
                "parameters.learning_rate": 0.5,
            },
            {"parameters.optimizer": {"optimizer_name": "SGD", "learning_rate": 0.5}},
        ),
        ({"nnseed": None, "fitting.nnseed": PLAIN["nnseed"], "fitting.basis.0.mutsize": [15]}, {}),
    ],
)
def test_another_form_gives_the_same_card(theirs, ours):
    assert card(theirs).model_dump() == card(ours).model_dump()
    assert parse_card(dump_card(card(theirs)), "stored").model_dump() == card(ours).model_dump()


@pytest.mark.parametrize(
    ("changes", "note"),
    [
        ({"q2min": 10, "datacuts.q2min": 6}, "q2min has no effect: datacuts.q2min overrides it"),
        ({"dataset_inputs.1": {"dataset": "NMC"}}, "NMC as NMC_NC_NOTFIXED_P_EM-SIGMARED"),
        ({"sampling": {"use_t0": False}}, "no effect: sampling.use_t0 (see use_t0_sampling)"),
        ({"dataset_inputs.0.sys": 10}, "no effect: dataset_inputs.sys (see variant)"),
        ({"closuretest": {"fakedata": False}}, "closuretest has no effect"),
        ({"closuretest": {"fakepdf": "Toy_proton"}}, "true here and false in n3fit"),
    ],
)
def test_what_is_translated_or_has_no_effect_is_told(changes, note):
    (told,) = keys_without_effect(card(changes))
    assert note in told


@pytest.mark.parametrize(
    ("changes", "advice"),
    [
        ({"sampling": {"use_t0_samplng": False}}, "sampling.use_t0_samplng"),
        ({"epochs": 5}, "Did you mean parameters.epochs?"),
        ({"fitting.q2mn": 5}, "Did you mean q2min?"),
        ({"xyz": 5}, "Correct its name"),
        ({"use_cuts": "fromintersection"}, "move it to datacuts"),
        ({"datacuts.q2min": 4, "filter_defaults": {"q2min": 5}}, "datacuts.q2min twice"),
        ({"parameters": None, "fitting.nnodes": [2, 5, 3, 1]}, "nnfit, the program before n3fit"),
        ({"datacuts.t0pdfset": {"from_": "fit"}}, "takes t0pdfset from fit"),
        ({"closuretest": {"fakenoise": True}}, "needs a fakepdf"),
    ],
)
def test_no_advice_is_to_remove_a_key(changes, advice):
    with pytest.raises(InputError) as error:
        card(changes)
    assert advice in str(error.value) and "remove" not in str(error.value).lower()


def test_a_spare_key_may_hold_anchors_but_a_misspelt_one_may_not():
    spare = "common_parameters: &nuclear {variant: legacy_dw}\nunused: [&other 1]\n"
    read = parse_card(spare + TEXT.replace("variant: legacy_dw", "<<: *nuclear"), "card")
    assert read.model_dump() == load_card(SMALL_CARD).model_dump()
    assert [note.split()[0] for note in read.notes] == ["common_parameters", "unused"]
    for typo in ("[&a {dataset: A, rule: x > 0}, *a]", "*nuclear"):
        with pytest.raises(InputError, match="Did you mean filter_rules"):
            parse_card(
                f"{spare.replace('unused', '#')}{TEXT}x: *nuclear\nfilter_rule: {typo}", "card"
            )


def test_what_an_alias_repeats_is_translated_in_each_place():
    text = TEXT.replace(
        f"{{dataset: {POSITIVITY}, maxlambda: 1e6}}", "{dataset: POSF2U, <<: &a {poslambda: 1e6}}"
    )
    text = text.replace("XGL, maxlambda: 1e6", "XGL, <<: *a")
    assert parse_card(text, "card").model_dump() == load_card(SMALL_CARD).model_dump()


KEYS = st.sampled_from([
    "fitting", "theory", "datacuts", "sampling", "closuretest", "experiments", "kfold", "from_",
    "filter_defaults", "theorycovmatconfig", "dataset", "datasets", "partitions", "q2min", "id",
    "posdatasets", "positivity", "parameters", "pos_initial", "sys", "theoryid", "dataset_inputs",
])  # fmt: skip
VALUES = st.recursive(
    st.sampled_from([None, False, 1, "NMC", "theory"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=5,
)


@given(st.dictionaries(KEYS, VALUES, min_size=1, max_size=2))
def test_keys_of_any_shape_are_read_or_refused_but_never_crash(changes):
    try:
        assert parse_card(yaml.safe_dump(PLAIN | changes), "card.yml").dataset_inputs
    except InputError as error:
        assert str(error).startswith("card.yml")


@given(st.integers(0, 9), st.floats(-2, 2))
def test_lists_and_conditions_in_a_rule_mean_what_python_means(idat, y):
    text = "(idat not in (1, 4, 2 + 3) if y > 0 else idat // 2 in [0, 3]) | (y > 1) & (idat < 5)"
    expected = (idat not in (1, 4, 5) if y > 0 else idat // 2 in [0, 3]) | (y > 1) & (idat < 5)
    assert parse(text)({"idat": idat, "y": y}) == expected
    with pytest.raises(ValueError, match="comparisons"):
        parse("idat & y")({"idat": idat, "y": y})
