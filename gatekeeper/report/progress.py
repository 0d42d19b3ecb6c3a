"""The default branch's progress in words, for its page and for GitHub."""

from collections.abc import Iterator

from gatekeeper.change.git import SHORT
from gatekeeper.report import markdown
from gatekeeper.report.markdown import CheckOutput
from gatekeeper.studies.progress import Assessment, Duel


def headline(assessment: Assessment) -> str:
    if fall := assessment.fall:
        return f"The bot has fallen below {_duel(fall)}"
    if not assessment.duels:
        return "No earlier version is left to compare with, so progress counts from this bot"
    return f"No clear fall against {_duel(assessment.duels[0])}"


def findings(assessment: Assessment) -> Iterator[str]:
    if step := assessment.step:
        place = f"{step.commit[:SHORT]} ({step.title}), where score {step}"
        if assessment.proven:
            yield f"The step is at {place}."
        else:
            yield f"No one change explains it, so losses may add up. The likeliest is {place}."
    yield from (f"Against {_duel(duel)}." for duel in assessment.duels)


def render_markdown(assessment: Assessment) -> CheckOutput:
    points = "\n".join(f"- {markdown.escape(it)}" for it in findings(assessment))
    title = headline(assessment)
    return CheckOutput(markdown.plain_title(title), f"**{markdown.escape(title)}**\n\n{points}", "")


def _duel(duel: Duel) -> str:
    return f"{duel.reference.name}: {duel.elo or 'too few games differ to give an Elo'}"
