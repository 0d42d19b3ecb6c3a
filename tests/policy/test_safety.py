import pytest

from gatekeeper.change.tree import Disk
from gatekeeper.policy.differences import differences
from gatekeeper.policy.explanation import sentences
from gatekeeper.reading.document import InvalidFile, read_document
from tests.hosts import with_safety, workspace_at
from tests.repositories import walker

HASH = "a" * 64


@pytest.fixture
def pin(game, repo, tmp_path):
    repo.write(walker("v1", BURN=0))

    def terms(more="", preset="release", game=game):
        document = read_document("p.yaml", f"extends: {preset}\nmaps: arena\n{more}".encode())
        workspace = workspace_at(tmp_path / "home")
        workspace.games.installed = game
        return workspace.reader(None).pin(document, "", Disk(repo.path))

    return terms


@pytest.mark.parametrize(
    ("preset", "gates", "scenarios"),
    [
        ("quick", ["cpu"], ["worst64"]),
        ("standard", ["cpu", "unseen"], ["worst64", "newborn", "large"]),
        ("release", ["frozen", "generality", "cpu", "unseen"], ["worst64", "newborn", "large"]),
    ],
)
def test_the_presets_turn_their_gates_on(pin, preset, gates, scenarios):
    terms = pin(preset=preset)
    every = ["frozen", "generality", "cpu", "unseen"]
    assert [gate for gate in every if getattr(terms.policy, gate) is not None] == gates
    assert [pinned.scenario.name for pinned in terms.cpu.scenarios] == scenarios
    assert terms.policy.cpu.require_fallback == (preset == "release")


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("cpu: {scenarios: [worst46]}", "unknown scenario 'worst46'. Did you mean 'worst64'"),
        ("cpu: {max_points: lots}", "'lots' is not a value such as"),
        ("cpu: {fallback: {switch: BURN}}", "'marker' is required"),
        ("unseen: {families: mazes}", "unknown family 'mazes'"),
        ("unseen: {held_out: held/*.map}", "no file matches"),
        ("unseen: {silent_deaths: sometimes}", "not a number a game, `allowed` or"),
        ("generality: {allow: colloseum}", "Did you mean 'colosseum'"),
        ("frozen: {v1: abc}", "64 hexadecimal digits"),
        ("frozen: {../v1: }", "leaves the repository"),
    ],
)
def test_a_mistake_is_refused_on_its_line(pin, more, message):
    with pytest.raises(InvalidFile) as refusal:
        pin(more)
    [diagnostic] = refusal.value.diagnostics
    assert diagnostic.line == 3
    assert message in diagnostic.message


def test_a_game_without_safety_scenarios_refuses_their_gates(pin, game):
    plain = with_safety(game, None)
    with pytest.raises(InvalidFile) as refusal:
        pin(game=plain)
    assert len(refusal.value.diagnostics) == 3
    assert "write `cpu: off`" in str(refusal.value)
    assert pin("cpu: off\nunseen: off\ngenerality: off", game=plain).cpu is None


@pytest.mark.parametrize(
    ("strict", "loose"),
    [
        ("", "cpu: off"),
        ("", "unseen: off"),
        ("", "generality: off"),
        ("", "cpu: {max_points: 99M}"),
        ("", "cpu: {max_memory: 47MiB}"),
        ("", "cpu: {rounds: 5}"),
        ("", "cpu: {scenarios: [large]}"),
        ("", "cpu: {never_splits: true}"),
        ("", "cpu: {require_fallback: false}"),
        ("cpu: {fallback: {switch: BURN, marker: fb}}", ""),
        ("", "unseen: {maps: 5}"),
        ("unseen: {held_out: devil}", ""),
        ("", "unseen: {silent_deaths: 3}"),
        ("unseen: {silent_deaths: 3}", "unseen: {silent_deaths: Allowed}"),
        ("", "unseen: {silent_deaths: {marker: feed}}"),
        ("", "generality: {allow: arena}"),
        (f"frozen: {{v1: {HASH}}}", ""),
        (f"frozen: {{v1: {HASH}}}", "frozen: off"),
    ],
)
def test_an_edit_is_called_looser_one_way_and_tighter_the_other(pin, strict, loose):
    strict, loose = pin(strict), pin(loose)
    for before, after, effect in (strict, loose, "Loosened"), (loose, strict, "Tightened"):
        [difference] = differences(before, after)
        assert difference.effect == effect
    assert [*sentences(strict)] != [*sentences(loose)]
