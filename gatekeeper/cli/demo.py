"""`gatekeeper demo`."""

import time

import typer

from gatekeeper.cli.output import JobsOption, say

OPENING = (
    "This starts the real service and a local stand-in for GitHub, makes a repository of the "
    "example bots, and opens three pull requests. Every game is played now, which takes a few "
    "minutes. The first build on a machine also prepares the compiler."
)


def demo(jobs: JobsOption = None) -> None:
    """Watch three pull requests get their verdicts. Needs no account."""
    from gatekeeper.cli.progress import ProgressBar
    from gatekeeper.demo.show import ACTS, stage
    from gatekeeper.report import terminal
    from gatekeeper.report.phrases import span

    print(terminal.wrapped(OPENING), flush=True)
    started, rule, endings, surprises = time.monotonic(), "━" * terminal.WIDTH, [], []
    with stage(jobs) as here:
        for number, act in enumerate(ACTS, 1):
            name = f"#{number} {act.change.title}"
            print(f"\n{rule}\n{name}\n({act.story})\n{rule}", flush=True)
            with ProgressBar() as bar:
                posted, report = here.propose(act.change, bar.show)
            life = " → ".join(dict.fromkeys(posted["statuses"]))
            print(f"\nCheck '{posted['name']}': {life}, with {posted['conclusion']}\n")
            print(terminal.render(report) if report else posted["output"]["summary"], flush=True)
            endings.append(terminal.wrapped(posted["output"]["title"], f"#{number} "))
            if not act.went_as_expected(report):
                surprises.append(name)
    print("", rule, *endings, rule, sep="\n")
    if surprises:
        say(terminal.wrapped(f"Not the expected verdict: {'; '.join(surprises)}."))
        raise typer.Exit(1)
    print(f"All three verdicts are the expected ones. It took {span(time.monotonic() - started)}.")
    print("The demo's repository and runs are gone. Next, in your own: gatekeeper init")
