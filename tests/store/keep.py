"""Writes a small store for later versions to open: python -m tests.store.keep

Run it once for each release that changes what is stored, and never rewrite an earlier one.
"""

import sqlite3
import tarfile
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from gatekeeper.service.landings import LANDED_CHECK
from gatekeeper.studies.progress import points_of
from tests.repositories import HARM, LEAK, POLICY, Repo, baseline_files
from tests.service.deployment import Deployment, concluded, until

KEPT = Path(__file__).with_name("kept")
BATTLES = [f"{n},r{1 + n // 6},1500,{n % 3},2" for n in range(1, 11)]
OWN_KPI = """\
from gatekeeper.kpi import kpi

@kpi(better="higher", until=100)
def meals(game, team):
    return len(game.meals.where(team=team))
"""


def fill(deployed, scratch):
    safety = "cpu: {scenarios: [worst64], rounds: 5}\n"
    files = baseline_files() | {".gatekeeper/policy.yaml": POLICY + safety}
    hosted = deployed.github.create_repository("team/bot", files)
    deployed.start_service()
    for edits in HARM, LEAK:
        concluded(hosted, deployed.github.open_pull(hosted, edits).head_sha)
    deployed.github.push(hosted, LEAK, "main")
    concluded(hosted, hosted.git("rev-parse", "main"), name=LANDED_CHECK)
    until(lambda: points_of(deployed.store, "team/bot")[-1].assessment, "the branch's progress")

    repo, gatekeeper = Repo(scratch / "repo"), deployed.command_line(deployed.settings.home, "none")
    repo.write({"b.csv": "\n".join(["battle,release,opponent_rating,wins,losses", *BATTLES])})
    repo.write({".gatekeeper/kpis/meals.py": OWN_KPI})
    for command in (
        "trial record bot",
        "trial record sparring",
        "trial import b.csv",
        "league run bot bot,CAUTION=8",
        "ablate CAUTION=8 --twins 8",
        "ablate CAUTION=8 --twins 8 --kpi meals",
        "compare bot sparring --twins 8",
        "review --play 8",
    ):
        done = gatekeeper.run(repo.path, *command.split())
        assert done.returncode in (0, 3), done.stderr


def main():
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        with Deployment(scratch, broker_url=None, progress_twins=8, idle_seconds=0.5) as deployed:
            fill(deployed, scratch)
        home = deployed.settings.home
        with closing(sqlite3.connect(home / "gatekeeper.sqlite")) as db:
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        with tarfile.open(KEPT / f"{version('gatekeeper')}.tar.xz", "x:xz") as archive:
            for name in "gatekeeper.sqlite", "blobs":
                archive.add(home / name, name)


if __name__ == "__main__":
    main()
