"""Reading a team's KPIs from their files, and whose definition judges a change."""

import inspect

import pytest

from gatekeeper import kpi as public
from gatekeeper.change import kpis
from gatekeeper.change.tree import Disk
from gatekeeper.errors import BadInput
from gatekeeper.store.blobs import Blobs
from tests.hosts import HOSTS, pin, workspace_at
from tests.repositories import GAIN, POLICY

FILE, CLAIM = ".gatekeeper/kpis/ours.py", ".gatekeeper/changes/hungry.yaml"
MEALS = '''\
from gatekeeper.kpi import kpi

LAST = 100


def early(meals):
    return [meal for meal in meals if meal.round < LAST]


@kpi(better="higher", unit="pearls")
def meals(game, team):
    """Pearls eaten early.

    More words."""
    return len(early(game.meals.where(team=team)))
'''
ANOTHER = '\nOTHER = 2\n\n@kpi(better="lower")\ndef another(game, team):\n    return OTHER\n'


@pytest.fixture
def read(game, tmp_path):
    def read(contents):
        (tmp_path / FILE).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / FILE).write_bytes(
            contents if isinstance(contents, bytes) else contents.encode()
        )
        return kpis.read_kpis(Disk(tmp_path), game, Blobs(tmp_path / "blobs"))

    return read


def test_a_declaration_is_read_and_nothing_is_run(read, tmp_path):
    [it] = read(f"open({str(tmp_path / 'ran')!r}, 'w')\n{MEALS}")
    assert (it.name, it.line, it.kpi.better, it.kpi.unit) == ("meals", 12, "higher", "pearls")
    assert (it.kpi.description, (tmp_path / "ran").exists()) == ("Pearls eaten early", False)


def test_the_decorator_and_its_reader_agree():
    signature = inspect.signature(public.kpi).parameters.values()
    defaults = {it.name: it.default for it in signature} | {"better": None}
    assert defaults == dict(kpis._Arguments(better=None))


@pytest.mark.parametrize(
    ("edited", "same"),
    [
        (f"# A comment\n\n{MEALS}", True),
        (b"\xef\xbb\xbf" + MEALS.replace("\n", "\r\n").encode(), True),
        (MEALS.replace("import kpi", "import Game, kpi") + ANOTHER, True),
        (MEALS.replace("100", "99"), False),
        (MEALS.replace("< LAST", "<= LAST"), False),
        (MEALS.replace("higher", "lower"), False),
        (MEALS + "LAST += 1\n", False),
        (MEALS + "def len(it):\n    return 0\n", False),
        (MEALS + "def later(it=2):\n    return max(it, 3)\n", True),
        (MEALS + "_ = globals().update(LAST=5)\n", False),
        (MEALS + "_ = (LAST := 5)\n", False),
        (MEALS + "def later(it=globals().update(LAST=5)): ...\n", False),
        (MEALS + "@early\ndef later(): ...\n", False),
        (MEALS + "class Later:\n    global LAST\n    LAST = 5\n", False),
    ],
)
def test_its_meaning_is_the_code_that_it_rests_on(read, edited, same):
    assert (read(MEALS)[0].kpi.key == read(edited)[0].kpi.key) == same


def test_a_name_that_is_looked_up_by_its_text_is_part_of_the_meaning(read):
    indirect = MEALS.replace("< LAST", "< globals()['LAST']")
    assert read(indirect)[0].kpi.key != read(indirect.replace("100", "99"))[0].kpi.key


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("def meals(", "def meals((", "11: SyntaxError"),
        ("def meals", "def pearls_by_7", "11: 'pearls_by_7' is one of Gatekeeper's own"),
        ("def meals", "def target", "11: 'target' is one of"),
        ("def meals", "def Meals", "11: 'Meals' cannot name"),
        ("def meals", "async def meals", "10: a KPI is a plain function"),
        ("def early", "@kpi(better=None)\ndef meals", "12: the KPI meals is already defined"),
        ('(better="higher", unit="pearls")', "", "10: name its arguments"),
        ('better="higher", ', "", "10: say which is better"),
        ("higher", "more", "10: better: Input should be 'higher' or 'lower'"),
        ("unit=", "units=", "10: unknown argument 'units'. Did you mean 'unit'?"),
        ('unit="pearls"', "until=LAST", "10: until: write the value itself"),
        ('unit="pearls"', "until=501", "10: until: a game has at most 500"),
        ("100", "-" * 50_000 + "1", "1: the code is nested too deeply"),
        ("100", "1" + "+1" * 5_000, "1: the code is nested too deeply"),
        ("100", "1 #" + "x" * 200_000, "1: the file is over the limit"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_refused_at_its_line(read, old, new, words):
    with pytest.raises(BadInput) as refusal:
        read(MEALS.replace(old, new))
    assert str(refusal.value).startswith(f"{FILE}:{words}")


def targeting(name):
    return {**GAIN, CLAIM: f"switch: HUNGRY\ntarget: {name}\n"}


@pytest.mark.parametrize("host", HOSTS)
@pytest.mark.parametrize("has_policy", [True, False])
def test_a_change_cannot_redefine_a_kpi_and_may_add_one(tmp_path, repo, host, has_policy):
    workspace = workspace_at(tmp_path / "home", HOSTS[host])
    removed = {".gatekeeper/policy.yaml": None, "sparring/bot.toml": None}
    repo.commit({FILE: MEALS, **({} if has_policy else removed)})
    repo.branch("honest", targeting("meals"))
    honest = pin(workspace, repo)
    assert (honest.needs_approval, honest.new_kpi) == ((), None)

    for edit in MEALS.replace("higher", "lower"), None:
        repo.commit({FILE: edit})
        plan = pin(workspace, repo)
        assert plan.kpi_request.own == honest.kpi_request.own
        assert plan.needs_approval == ("It edits the KPI meals, and is judged with the base's.",)

    repo.commit({FILE: MEALS + ANOTHER, **targeting("another")})
    plan = pin(workspace, repo)
    assert (plan.needs_approval, plan.terms.kpis[0]) == ((), honest.terms.kpis[0])
    assert "OTHER = 2" in plan.new_kpi.text and "LAST" not in plan.new_kpi.text


def test_a_kpi_that_the_policy_names_cannot_be_removed(tmp_path, repo):
    repo.commit({FILE: MEALS, ".gatekeeper/policy.yaml": POLICY + "    - no_harm: meals\n"})
    repo.branch("tidy", {FILE: None})
    assert "There is no KPI 'meals'" in pin(workspace_at(tmp_path / "home"), repo).proposed.problem


@pytest.mark.parametrize(
    ("source", "target", "words"),
    [
        (MEALS, "mealz", "Did you mean 'meals'"),
        (MEALS.replace('"higher"', "None"), "meals", "no better direction"),
        (MEALS.replace('unit="pearls"', "can_be_missing=True"), "meals", "missing in some games"),
        (MEALS + "(", "meals", f"{FILE}:16: SyntaxError"),
    ],
)
def test_a_target_that_cannot_gate_is_refused(tmp_path, repo, source, target, words):
    repo.branch("claim", {FILE: source, **targeting(target)})
    with pytest.raises(BadInput, match=words):
        pin(workspace_at(tmp_path / "home"), repo)


def test_a_linked_file_is_refused_and_a_change_can_mend_it(tmp_path, repo):
    workspace = workspace_at(tmp_path / "home")
    repo.write({"elsewhere.py": MEALS, ".gatekeeper/kpis/README": ""})
    (repo.path / FILE).symlink_to("../../elsewhere.py")
    repo.commit({})
    repo.branch("claim", targeting("meals"))
    with pytest.raises(BadInput, match="is a symbolic link"):
        pin(workspace, repo)
    repo.write({FILE: None})
    repo.commit({FILE: MEALS})
    assert "judged by its own" in pin(workspace, repo).needs_approval[0]
