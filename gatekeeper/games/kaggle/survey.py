"""Prints what `gatekeeper init` needs to know about one Kaggle environment, as JSON.

It runs in the user's Python, which has kaggle-environments and may not have Gatekeeper.
"""

import json
import sys
from contextlib import redirect_stdout

EPISODE = "the episode goes here"


def survey(name: str) -> dict[str, object]:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"{sys.executable} is too old. The python3 on your PATH must be 3.11 or later.")
    try:
        import kaggle_environments as kaggle
    except ImportError as error:
        sys.exit(
            f"{sys.executable} cannot import kaggle_environments: {error}. Install it with "
            "`pip install kaggle-environments`, or activate the environment that has it."
        )
    try:
        environment = kaggle.make(name)
    except kaggle.errors.InvalidArgument:
        sys.exit(
            f"kaggle-environments {kaggle.__version__} could not load '{name}'. "
            f"It has {', '.join(sorted(kaggle.environments))}."
        )
    page = environment.render(
        mode="html", environment=EPISODE, logs=[], playing=True, controls=True
    )
    return {
        "name": name,
        "version": kaggle.__version__,
        "player_counts": environment.specification.agents,
        "agents": list(environment.agents),
        "viewer": page.replace(json.dumps(EPISODE), "JSON.parse(window.replay)"),
    }


if __name__ == "__main__":
    # The package prints a line for each environment whose libraries are missing.
    with redirect_stdout(sys.stderr):
        found = survey(sys.argv[1])
    print(json.dumps(found))
