"""Cards as people save them, their mistakes, and their rules."""

import math
import re
from pathlib import Path

import jsonschema
import pytest
import yaml_rs
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, SMALL_CARD, card_text, noted

from nnpdf_tools.card.expression import parse
from nnpdf_tools.card.loader import dump_card, load_card, parse_card
from nnpdf_tools.card.notices import keys_without_effect
from nnpdf_tools.errors import InputError
from nnpdf_tools.stages.schema import card_schema

TEXT = SMALL_CARD.read_text()
CARD = load_card(SMALL_CARD)


@pytest.mark.parametrize(
    "saved",
    [
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("\n", "\n\n"),
        TEXT.replace("1e6", "1.0E+6").replace("epochs: 3000", "epochs: 3e3"),
        TEXT.replace("40008005", "40_008_005").replace("replicas: 4", "replicas: 04"),
        TEXT.replace("Nadam", "NADAM").replace("EVOL", "evol").replace("fl: t3", "fl: T3"),
        TEXT.replace("false", "No") + "genrep: yes\ndiagonal_frac:\n",
    ],
)
def test_a_card_as_people_save_it_means_the_same(saved):
    assert parse_card(saved, "card").model_dump() == CARD.model_dump()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {"parameters.stoping_patience": 0.1},
            "card.yml: parameters.stoping_patience is not a known key. "
            "Did you mean stopping_patience?",
        ),
        ({"dataset_inputs.1.Frac": 0.5}, "dataset_inputs[1].Frac is not a known key. Did you"),
        ({"theorycovmatconfig": {"pdf": "A"}}, "needs point_prescriptions or a user_covmat_path"),
        ({"fiatlux": {"luxset": "A"}}, "fiatlux is for QED fits"),
        ({"fitting.fitbasis": "POLARIZED_EVOL"}, "polarised fits are not supported"),
        ({"parameters.optimizer.optimizer_name": "Lion"}, "optimizer_name is 'Lion', which is not"),
        ({"parameters.epochs": None}, "needs parameters.epochs"),
        ({"parameters.feature_scaling_points": 9}, "no largex, with feature_scaling_points"),
        ({"fitting.sum_rules": "allbutcsr"}, "needs fitbasis CCBAR_ASYMM"),
        ({"sampling": {"separate": True}}, "has sampling.separate, which is not a known key"),
        ({"hyperscan_config": {"stopping": {"min_epochs": 5}}}, "both min_epochs and max_epochs"),
        ({"kfold": {"partitions": [{"datasets": "A", "overfitt": 1}]}}, "Did you mean overfit?"),
        ({"futuretest": {"future": ["HERA"]}}, "has HERA in futuretest.future"),
        ({"theory.theoryid": "../a"}, "theory.theoryid must be the number"),
        ({"fitting.basis.0.smallx": [2, 1]}, "fitting.basis[0].smallx is the wrong way round"),
        ({"fitting.basis.0.fl": "g"}, "fitting lists g more than once"),
        ({"parameters.nodes_per_layer": [9, 9, 7]}, "nodes_per_layer to end in 8"),
        ({"parameters.epochs": True}, "parameters.epochs is 'true'"),
        ({"parameters.epochs": 10.5}, "parameters.epochs is '10.5'"),
        ({"parameters.threshold_chi2": "nan"}, "parameters.threshold_chi2 is 'nan'"),
        ({"replicas": 10**6}, "replicas is '1000000': it must be less than or equal to 9999"),
        ({"parameters.epochs": "1e30"}, "parameters.epochs is '1e30'"),
        (
            {
                "parameters.nodes_per_layer": [1000] * 12 + [8],
                "parameters.activation_per_layer": ["tanh"] * 13,
            },
            "limit of 10,000,000 weights",
        ),
        ({"parameters.positivity": {"multiplier": 1e-11}}, "multiplier that overflows"),
        ({"hyperscan_config": {"stopping": {"min_epochs": 5, "max_epochs": 4}}}, "swap them"),
        ({"added_filter_rules.0.rule": "0<(" * 60 + "x" + ")<2" * 60}, "middle of a chain"),
        ({"added_filter_rules.0.rule": "x" + "+x" * 250}, "limit of 500 characters"),
        ({"mcseed": None}, "needs an mcseed"),
        ({"dataset_inputs": []}, "dataset_inputs is empty"),
        ({"dataset_inputs.1.dataset": "NMC_NC_NOTFIXED_EM-F2"}, "more than once"),
        ({"added_filter_rules.0.rule": "open('f')"}, "added_filter_rules[0].rule cannot contain"),
    ],
)
def test_a_bad_value_is_named(changes, message):
    with pytest.raises(InputError) as error:
        parse_card(card_text(changes), "card.yml")
    assert message in str(error.value) and len(str(error.value).splitlines()) == 1


def test_a_repeated_key_is_refused_with_its_line():
    with pytest.raises(InputError, match=rf"line {TEXT.count(chr(10)) + 1}.*nnseed is given twice"):
        parse_card(TEXT + "nnseed: 1\n", "card")


@pytest.mark.parametrize("level", ["[{0}, {0}, {0}]", "{{<<: [{0}, {0}, {0}]}}"])
def test_an_alias_bomb_is_refused(level):
    lines = [f"a{n + 1}: &a{n + 1} {level.format(f'*a{n}')}" for n in range(40)]
    for text in ("\n".join(["a0: &a0 {x: y}", *lines]), "theory: &a {theoryid: *a}"):
        with pytest.raises(InputError, match=r"^card: .* aliases"):
            parse_card(text, "card")


@pytest.mark.parametrize("path", sorted(ROOT.glob("cards/*.yml")), ids=lambda path: path.stem)
def test_each_example_card_means_the_same_however_it_is_saved(path, tmp_path):
    text = path.read_text().replace("description: ", "description: Ajustó à l'été, ")
    saved = re.sub(r"\b1e(\d+)", r"1.0E+\1", text).replace(": true", ": yes")
    saved = saved.replace(": false", ": False").replace("Nadam", "nADAM").replace("EVOL", "Evol")
    (folder := tmp_path / "my cards").mkdir()
    (folder / path.name).write_bytes(saved.replace("\n", "\r\n").encode("utf-8-sig"))
    card = load_card(folder / path.name)
    assert saved != text and card.description.startswith("Ajustó à l'été, ")
    assert card.differences(load_card(path), ("hyperscan_config", "kfold", "replicas")) == []


def test_the_json_schema_takes_the_cards_of_n3fit(shared):
    validator = jsonschema.Draft202012Validator(card_schema())
    for path in shared.glob("cards/*.yml"):
        validator.validate(yaml_rs.loads(path.read_text(), parse_datetime=False))


def test_the_json_schema_takes_real_cards_and_finds_mistakes():
    validator = jsonschema.Draft202012Validator(card_schema())
    validator.check_schema(validator.schema)
    for path in ROOT.glob("cards/*.yml"):
        validator.validate(yaml_rs.loads(path.read_text(), parse_datetime=False))
    for changes in ({"replica": 1}, {"replicas": 10**4}, {"fitting.fitbasis": "NN"}):
        assert not validator.is_valid(yaml_rs.loads(card_text(changes)))
    assert validator.is_valid(yaml_rs.loads(card_text()))


def test_an_endless_file_is_refused():
    with pytest.raises(InputError, match="limit of 1 MiB"):
        load_card(Path("/dev/zero"))


def test_keys_without_effect_get_a_notice():
    card = parse_card(card_text({"maxcores": 8, "dataset_inputs.0.frac": 0.5}), "card")
    assert [text.split()[0] for text in keys_without_effect(card)] == ["maxcores", "frac"]
    assert keys_without_effect(CARD) == []


def test_only_what_changes_replicas_is_a_difference():
    changes = {"replicas": 9, "description": "other", "nnseed": 1, "parameters.epochs": 7}
    assert CARD.differences(parse_card(card_text(changes), "card")) == [
        "nnseed",
        "parameters.epochs",
    ]


@pytest.mark.slow
@given(st.text(), st.integers(0, 2**64 - 1), st.floats(1e-12, 1e12))
def test_a_stored_card_reads_back(description, seed, rate):
    optimizer = CARD.parameters.optimizer.model_copy(update={"learning_rate": rate})
    parameters = CARD.parameters.model_copy(update={"optimizer": optimizer})
    card = CARD.model_copy(
        update={"description": description, "nnseed": seed, "parameters": parameters}
    )
    assert parse_card(dump_card(card).encode(), "card") == card


@given(st.integers(0, len(TEXT)), st.integers(0, 30), st.text(":-[]{},&*!#|'\"\n\t 0a", max_size=5))
def test_a_damaged_card_is_read_or_refused_but_never_crashes(start, length, junk):
    try:
        card = parse_card(TEXT[:start] + junk + TEXT[start + length :], "card.yml")
    except InputError as error:
        assert str(error).startswith("card.yml")
    else:
        assert card.dataset_inputs


@given(st.floats(0.1, 10), st.floats(-10, 10))
def test_a_rule_means_what_python_means(x, y):
    text = "not 1 < sqrt(x) <= 2 or -fabs(y) ** 2 / log(x + 1) > -3 and x != y"
    expected = not 1 < math.sqrt(x) <= 2 or (-(abs(y) ** 2) / math.log(x + 1) > -3 and x != y)
    assert parse(text)({"x": x, "y": y}) == expected


@pytest.mark.parametrize("text", ["x.real", "[x][0]", "'a' < 'b'", "exit()", "x = 1", "(" * 400])
def test_a_rule_is_only_arithmetic(text):
    with pytest.raises(ValueError, match=r"cannot contain|not a formula"):
        parse(text)


@pytest.mark.parametrize(
    "tag", ["float", "int", "bool", "timestamp", "binary", "set", "python/none"]
)
def test_text_that_is_not_what_its_tag_says_is_named(tag):
    with pytest.raises(InputError, match=r"^card.yml, line 2, 'replicas: !!"):
        parse_card(TEXT.replace("replicas: 4", f"replicas: !!{tag} abc"), "card.yml")


def test_a_key_in_sampling_gets_a_notice_where_n3fit_would_differ(card):
    assert "n3fit 4.1.5 ignores" in noted("filter", card(sampling={"use_t0_sampling": False}))[1]
    assert not noted("filter", card(sampling={"use_t0_sampling": True}))[1]
    assert not noted("filter", card(use_t0_sampling=False))[1]
