import pytest

from gatekeeper.gates.registration import Registration
from gatekeeper.policy.differences import differences
from gatekeeper.policy.loading import preset, presets
from gatekeeper.reading.document import InvalidFile, read_document
from tests.hosts import read_terms
from tests.repositories import POLICY, small_map


@pytest.fixture
def pin(repo, tmp_path):
    def terms(policy):
        document = read_document("p.yaml", policy.encode()) if isinstance(policy, str) else policy
        return read_terms(tmp_path / "home", document, repo.path)

    return terms


@pytest.mark.parametrize("name", presets())
def test_every_preset_works_with_nothing_configured(pin, name):
    assert len(pin(preset(name)).maps) >= 10


def test_maps_are_bundled_files_or_generated_and_each_counts_once(pin, repo):
    repo.write({"copy/ten.map": "\ufeff" + small_map(10).replace("\n", "\r\n")})
    maps = "[ARENA, maps/*.map, copy/ten.map, arena.map, {generate: 2, family: tiny, seed: 5}]"
    terms = pin(POLICY.replace("[maps/*.map]", maps))
    assert [pinned.name for pinned in terms.maps] == ["arena", "ten", "twelve", "tiny-5", "tiny-6"]


def test_a_pattern_takes_maps_from_subfolders_only_with_two_stars(pin, repo):
    repo.write({"maps/held-out/secret.map": small_map(11)})
    terms = pin(POLICY + "unseen: {held_out: maps/held-out/*.map}")
    assert [pinned.name for pinned in terms.maps] == ["ten", "twelve"]
    assert [pinned.name for pinned in terms.held_out] == ["secret"]
    assert len(pin(POLICY.replace("*.map", "**.map")).maps) == 3


def test_a_policy_can_define_its_own_classes(pin):
    terms = pin(POLICY + "classes: {Snug: {tiles: {max: 100}}}")
    assert [pinned.map_class for pinned in terms.maps] == ["snug", "other"]


def test_the_digest_follows_the_contents_of_maps_and_opponents(pin, repo):
    digests = [pin(POLICY).digest, pin("# A comment\n" + POLICY).digest]
    for files in {"maps/ten.map": small_map(11)}, {"sparring/params.h": "#define CAUTION 1"}:
        repo.write(files)
        digests.append(pin(POLICY).digest)
    assert digests[0] == digests[1]
    assert len(set(digests)) == 3


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[sparring]", "[sparing]", ":5: opponents.panel: there is no bot.toml in"),
        ("[sparring]", "[{path: sparring, set: {CAUTON: 1}}]", "CAUTION"),
        (
            "bot: bot",
            "bot: bto",
            ":2: bot: unknown bot 'bto'. Did you mean 'bot'?",
        ),
        ("version: 1", "other_bots: [secnod]", ":1: other_bots: unknown bot 'secnod'"),
        ("version: 1", "ungated: [old]", ":1: ungated: unknown bot 'old'"),
        ("version: 1", "frozen: {v1: }", ":1: frozen.v1: unknown bot 'v1'"),
        ("version: 1", "modules: [HUNGY]", ":1: modules: The switch HUNGY is not defined"),
        ("version: 1", "cpu: {fallback: {switch: BRUN, marker: x}}", "cpu.fallback.switch: The sw"),
        ("panel:", "mirror:", ":5: opponents.mirror: this set is always the baseline"),
        ("maps/*.map", "arnea", ":3: maps: unknown map 'arnea'. Did you mean 'arena'?"),
        ("maps/*.map", "mapz/*.map", ":3: maps: no file matches"),
        ("maps/*.map", "bot/*.h", ":3: maps: "),
        (
            "{twins: 80}",
            "{twins: 80, against: [panle]}",
            ":8: census.confirm.against: unknown opponent set",
        ),
        ("metric: score", "metric: scor", ":11: census.rules.no_worse.metric: "),
        ("metric: score", "metric: pearls_by_100", "'100 Elo' is for score"),
        ("100 elo", "100", ":11: census.rules.no_worse.by: score is from 0 to 1, so '100' is too"),
        ("100 elo", "50%", "score is from 0 to 1, so '50%' is too large"),
        (
            "[sparring]",
            str([{"path": "sparring", "set": {"CAUTION": n}} for n in range(40)]),
            ":8: census.confirm: sparring,CAUTION=39 would never be played",
        ),
        ("metric: score", "metric: score, classes: very_large", "unknown class 'very_large'"),
        (
            "metric: score",
            "metric: score, maps: ten, against: panel",
            "can never pass: it covers 10",
        ),
        ("version: 1", "classes: {mid: {tiles: {min: 400, max: 100}}}", "`min` is over `max`"),
        ("improves: target", "improves: elimination_round", "missing in some games"),
        (
            "version: 1",
            "classes: {big: {tlies: {min: 1}}}",
            ":1: classes.big.tlies: unknown feature",
        ),
    ],
)
def test_what_names_nothing_or_can_never_pass_is_refused(pin, old, new, message):
    with pytest.raises(InvalidFile) as caught:
        pin(POLICY.replace(old, new))
    assert message in str(caught.value)


def test_a_guard_that_covers_no_block_is_refused(pin):
    unplayed = "80, against: mirror}\n  rules:\n    - no_harm: {metric: score, against: panel}"
    with pytest.raises(InvalidFile, match="it covers 0 blocks"):
        pin(POLICY.replace("80}\n  rules:", unplayed))


@pytest.mark.parametrize("name", presets())
def test_every_preset_plays_every_class_of_map(pin, game, name):
    assert {pinned.map_class for pinned in pin(preset(name)).maps} == {*game.map_classes()}


def test_a_margin_that_means_nothing_for_the_registered_target_is_refused(pin, game):
    terms = pin(POLICY + "    - no_worse: {metric: target, by: 5}")
    claim = read_document("c.yaml", b"target: score")
    claim.refuse(terms.claim_problems(Registration(target="pearls_by_100"), game))
    with pytest.raises(InvalidFile, match="score is from 0 to 1"):
        claim.refuse(terms.claim_problems(Registration(target="score"), game))


def test_a_bots_own_log_lines_cannot_be_its_target(pin, game):
    terms, claim = (
        pin(POLICY + "markers: {fired: dodge}"),
        read_document("c.yaml", b"target: fired"),
    )
    with pytest.raises(InvalidFile, match="own log lines"):
        claim.refuse(terms.claim_problems(Registration(target="fired"), game))


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("100 elo", "150 elo", "Loosened: Its score must be shown to be less than 150 Elo"),
        ("100 elo", "50 elo", "Tightened: Its score"),
        ("    - improves: target\n", "", "Loosened: this rule is removed. The registered KPI"),
        ("  rules:\n", "  rules:\n    - no_harm: score\n", "Tightened: this rule is new."),
        ("  rules:", "  alpha: 10%\n  rules:", "Loosened: census.alpha goes from 0.05 to 0.1."),
        ("version: 1", "tolerate: crash", "Loosened: tolerated faults gain crash."),
        ("version: 1", "registration: optional", "Loosened: registration goes from required"),
        ("version: 1", "attempts: 2", "Tightened: attempts goes from 3 to 2."),
        ("version: 1", "sprt: {}", "Tightened: sprt is added."),
        ("version: 1", "ungated: sparring", "Loosened: ungated bots gain sparring."),
        ("version: 1", "other_bots: sparring", "Tightened: gated bots gain sparring."),
        ("80}", "80, against: mirror}", "Loosened: the confirmation's opponents lose sparring."),
        ("*.map", "ten.map", "Loosened: maps lose twelve."),
        ("twins: 80", "twins: 120", "Tightened: census.confirm.twins goes from 80 to 120."),
    ],
)
def test_an_edit_is_told_as_looser_or_tighter(pin, old, new, said):
    [difference] = differences(pin(POLICY), pin(POLICY.replace(old, new)))
    assert str(difference).startswith(said)


def test_another_map_under_the_same_name_is_a_difference(pin, repo):
    repo.write({"easier/ten.map": small_map(11)})
    edited = pin(POLICY.replace("maps/*.map", "easier/ten.map, maps/twelve.map"))
    assert differences(pin(POLICY), edited) == [("Changed", "other maps take the names ten.")]


@pytest.mark.parametrize("edited", [POLICY, POLICY.replace("bot: bot", "bot: sparring")])
def test_a_bot_that_is_gated_no_more_is_a_loosening(pin, edited):
    first, *_ = differences(pin(POLICY + "other_bots: sparring"), pin(edited))
    assert str(first).startswith("Loosened: gated bots lose")
