import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatekeeper.change.scaffold import policy_file, registration_file
from gatekeeper.gates.registration import Registration
from gatekeeper.policy.loading import load_policy, preset, presets
from gatekeeper.reading.document import InvalidFile, read_document
from gatekeeper.reading.fields import (
    COUNT_UNITS,
    SIZE_UNITS,
    duration,
    parse_switch_value,
    quantity,
)

CLEAN = """\
version: 1
bot: bots/mine
opponents:
  panel: [sparring/grazer, {path: bots/mine, ref: v1.2, set: {Aggression: 3, FAST: on}}]
census:
  confirm: {against: [panel, mirror], twins: 1200, look_every: 120}
  alpha: 0.05
  rules:
    - improves: target
    - no_worse: {metric: score, by: 50 elo}
    - no_harm: {metric: score, per: [class, set]}
    - self_play: 0.55
"""


def load(text):
    return load_policy(
        read_document("policy.yaml", text.encode() if isinstance(text, str) else text)
    )


def register(text):
    document = read_document("change.yaml", text.encode())
    return document.validate(Registration, document.data)


def refusal(text, reader=load):
    with pytest.raises(InvalidFile) as caught:
        reader(text)
    return str(caught.value)


@pytest.mark.parametrize(
    "typed",
    [
        b"\xef\xbb\xbf" + CLEAN.encode(),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        "---\n# Ours\n\n" + CLEAN + "\n\n",
        CLEAN.replace("census", "Census").replace("score", "SCORE").replace("panel", "Panel"),
        CLEAN.replace("50 elo", "50Elo").replace("class", "Class").replace(": on", ": True"),
        CLEAN.replace("0.05", "5%").replace("0.55", "55 %"),
        CLEAN.replace("1200", "1_200"),
        CLEAN.replace("1200", "1.2k"),
        CLEAN.replace("1200", '"1,200"'),
        CLEAN.replace("bot: bots/mine", "bot: ./bots/mine/"),
        CLEAN.replace("bot: bots/mine", r"bot: bots\mine"),
    ],
)
def test_a_policy_as_people_type_it_reads_the_same(typed):
    assert load(typed) == load(CLEAN)


def test_switch_names_and_paths_keep_their_case():
    assert load(CLEAN + "Frozen: {Releases/V1: }").released == {"Releases/V1": None}
    assert load(CLEAN).opponents["panel"][1].set == {"Aggression": 3, "FAST": True}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "look_every",
            "look_evry",
            ":6: census.confirm.look_evry: unknown key 'look_evry'. Did you mean 'look_every'?",
        ),
        (
            "- no_harm",
            "- noharm",
            ":11: census.rules.noharm: unknown key 'noharm'. Did you mean 'no_harm'?",
        ),
        ("  alpha: 0.05", "  alpha: 0.05\n  alpha: 0.2", ":8: malformed YAML: found duplicate key"),
        ("  alpha: 0.05", "  alpha: 0.05\n  ALPHA: 0.2", ":8: found duplicate key 'alpha'"),
        ("  alpha", "\talpha", ":7: YAML is indented with spaces"),
        ("[class, set]}", "[class, set}", ":11: malformed YAML"),
        ("by: 50 elo", "by: 0", ":10: census.rules.no_worse: no number of games proves"),
        (", by: 50 elo", "", ":10: census.rules.no_worse: 'by' is required"),
        ("50 elo", "a lot", ":10: census.rules.no_worse.by: 'a lot' is not a value such as"),
        ("1200", "40", ":6: census.confirm: a verdict needs at least 80 twins"),
        ("1200", "10M", ":6: census.confirm.twins: Input should be less than or equal to 20000"),
        ("0.05", "5", ":7: census.alpha"),
        ("bot: bots/mine", "bot: ../theirs", ":2: bot: '../theirs' leaves the repository"),
        ("version: 1", "version: 2", ":1: version"),
        ("version: 1", "extends: standrad", ":1: extends: unknown preset 'standrad'. Did you mean"),
        ("    - no_worse", "      no_worse", ":9: census.rules: each rule is one item"),
    ],
)
def test_a_mistake_is_named_with_its_line(old, new, message):
    assert refusal(CLEAN.replace(old, new)).startswith("policy.yaml" + message)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "expected lines of the form"),
        ("bot: bot", "no `census` and no `sprt`"),
        (b"bot: caf\xe9", "not YAML text in UTF-8"),
        ("a: " + "[" * 5000, "nested over 20 levels"),
        ("a: 1\n" * 50_000, "over the limit of 128 KiB"),
        ("a: &a [*a]", "policy.yaml:1"),
        (
            "a0: &a0 [x, x]\n"
            + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(40)),
            "aliases",
        ),
        (
            "a0: &a0 {x: 1}\n"
            + "".join(f"a{i + 1}: &a{i + 1} {{<<: [*a{i}, *a{i}]}}\n" for i in range(60)),
            "policy.yaml",
        ),
        ("a: !!python/object/apply:os.getcwd []", "policy.yaml:1"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_is_no_policy_is_refused_quickly(text, message):
    assert message in refusal(text)


@given(st.data())
def test_any_damage_gives_a_policy_or_a_refusal(data):
    start = data.draw(st.integers(0, len(CLEAN)))
    junk = data.draw(st.text("abc019 \n\t:-[]{},&*!|>'\"%#?é", max_size=4))
    try:
        policy = load(CLEAN[:start] + junk + CLEAN[start + data.draw(st.integers(0, 9)) :])
    except InvalidFile as error:
        assert str(error).startswith("policy.yaml:")
    else:
        assert policy.census.rules


def test_extending_merges_mappings_replaces_lists_and_can_take_a_section_out():
    policy = load(
        "extends: Standard\ncensus: {screen: off, confirm: {twins: 960}, rules: [no_harm: score]}"
    )
    assert (policy.census.confirm.twins, policy.census.confirm.look_every) == (960, 120)
    assert (policy.census.screen, len(policy.census.rules)) == (None, 1)


@pytest.mark.parametrize("name", presets())
def test_a_policy_survives_being_stored(name):
    policy = load_policy(preset(name))
    assert policy.model_validate_json(policy.model_dump_json()) == policy


def test_quantities():
    assert [quantity(text, COUNT_UNITS, "") for text in ("95M", "95_000_000", "95 m")] == [95e6] * 3
    assert quantity("40MiB", SIZE_UNITS, "") == 40 * 2**20
    assert [duration(text) for text in ("90s", "1.5m", "2H")] == [90, 90, 7200]
    with pytest.raises(ValueError, match="such as 90s"):
        duration("30")


@pytest.mark.parametrize(
    ("typed", "off", "on"),
    [
        ("FAST", {"FAST": False}, {"FAST": True}),
        ("[A, b]", {"A": False, "b": False}, {"A": True, "b": True}),
        ("{DEPTH: 3}", {"DEPTH": False}, {"DEPTH": 3}),
        ("{Mode: {Off: 'M::Old', ON: 0.5}}", {"Mode": "M::Old"}, {"Mode": 0.5}),
    ],
)
def test_the_ways_to_register_a_switch(typed, off, on):
    claim = register(f"target: score\nswitch: {typed}")
    assert (claim.switched("off"), claim.switched("on")) == (off, on)
    assert claim.model_validate_json(claim.model_dump_json()) == claim


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("switch: FAST", "a feature names the KPI that it moves"),
        ("kind: fix\nby: 5", "describe a target"),
        ("kind: refactor\ntarget: score", "no switch and no target"),
        ("kind: refactor\nswitch: FAST", "has no switch"),
        ("target: score\nalpha: 0.4", "unknown key 'alpha'"),
    ],
)
def test_a_registration_that_contradicts_itself_or_the_policy_is_refused(text, message):
    assert message in refusal(text, register)


@given(st.text(st.characters(categories=["L", "N", "P", "S", "Zs"]), min_size=1, max_size=60))
def test_the_starting_files_keep_any_text_as_text(text):
    assert register(registration_file(["A", "B"], "score", pattern=text)).pattern == text
    assert load(policy_file("quick", "true", [text])).bot == "true"


@pytest.mark.parametrize(
    "line",
    ["by: !!int", "by: !!set a", "switch: {A: .nan}", '"\\ud800": 1', "? a: {b: c}\n: 1"],
)
def test_the_corners_of_yaml_are_refused_in_words(line):
    assert refusal(f"target: score\n{line}\n", register).startswith("change.yaml:")


@pytest.mark.parametrize("ref", ["1.10", "0123456", "1234e56"])
def test_a_ref_that_looks_like_a_number_stays_as_typed(ref):
    assert load(CLEAN.replace("v1.2", ref)).opponents["panel"][1].ref == ref


@pytest.mark.parametrize("word", ["1.10", "007", "0x1F", "1e3", "1_000", "True", "2027-01-04"])
def test_an_argument_or_a_path_in_a_list_stays_as_typed(word):
    game = f"game: {{manifest: a, build: [make], play: [run, {word}]}}"
    policy = load(f"{CLEAN}ungated: [{word}]\n{game}")
    assert policy.game.play == ("run", word)
    assert policy.ungated == (word,)


def test_a_switch_that_is_named_like_a_key_keeps_its_number():
    assert load(CLEAN.replace("Aggression", "path")).opponents["panel"][1].set["path"] == 3


@pytest.mark.filterwarnings("error")
def test_an_alias_means_the_latest_anchor_of_its_name():
    assert load(f"{CLEAN}ungated: [&it a, &it b, *it]").ungated == ("a", "b", "b")


@pytest.mark.parametrize("name", ["INF", "-INFINITY", "NAN"])
def test_a_constant_that_python_would_read_as_a_number_stays_a_name(name):
    assert parse_switch_value(name) == name


def test_a_duration_is_never_negative():
    with pytest.raises(ValueError, match="negative"):
        duration("-5m")


def test_a_gate_that_is_left_empty_is_inherited_or_refused():
    assert load("extends: standard\nunseen:\n  # maps: 20").unseen.maps == 50
    assert ":2: unseen: left empty" in refusal("extends: quick\nunseen:\n  # maps: 20")


@pytest.mark.parametrize(("extended", "gate"), [("standard", "sprt"), ("sprt", "census")])
def test_a_second_test_of_results_that_is_left_empty_is_refused(extended, gate):
    assert f":2: {gate}: left empty" in refusal(f"extends: {extended}\n{gate}:")


def test_switching_on_a_gate_never_drops_what_its_preset_requires():
    assert ":2: cpu: `on` would drop" in refusal("extends: release\ncpu: on")
    assert load("extends: quick\ncpu: on").cpu.scenarios == ()


def test_a_decimal_comma_is_not_read_as_thousands():
    assert "'0,250' is not a value" in refusal("target: units_at_50\nby: 0,250", register)
    assert register("target: units_at_50\nby: 1,250").by.size == 1250


def test_off_takes_out_only_what_a_policy_can_do_without():
    def quick(more):
        return load_policy(read_document("p.yaml", f"extends: quick\n{more}".encode()))

    assert quick("sprt: off\ncensus: {screen: off}") == quick("")
    for needed in "equivalence: off", "census: {confirm: off}":
        with pytest.raises(InvalidFile, match="expected keys such as"):
            quick(needed)
