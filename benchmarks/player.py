"""Twins of 128 dragons and 500 rounds, in Chromium without a GPU: python -m benchmarks.player"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.workloads import parade
from tests.repositories import BOT_TOML, POLICY, Gatekeeper, Repo
from tests.web.site.browser import chromium, viewing

FIRST_FRAME_MS = 1000
FRAME_MS = 1000 / 30

BOT = """\
#include <stdio.h>
#include <unistd.h>

int main(void)
{
    static char input[1 << 16];
    for (int turn = 0; read(0, input, sizeof input) > 0; turn++) {
        printf("LOG turn %d, heading east\\nMOVE E\\n", turn);
        printf("SONAR N %d\\nENDTURN\\n", turn == PARTING);
        fflush(stdout);
    }
}
"""
AT_THE_FIRST_FRAME = """new Promise((done) => (function look() {
  const drawn = document.querySelectorAll("[data-shape=headA][d]");
  requestAnimationFrame(drawn.length === 2 ? () => done(performance.now()) : look);
})())"""
STEPPING = """async () => {
  const times = [];
  for (let round = 0; round <= 500; round++) {
    const key = round ? "ArrowRight" : "Home";
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
    times.push(await new Promise(requestAnimationFrame));
  }
  return times.slice(1).map((time, last) => time - times[last]);
}"""


def swarm_map():
    """With beds, on which the dragons grow to about 15 tiles."""
    cells = [(x, y) for y in range(64) for x in range(8, 64, 8)]
    beds = [f"TILE_COUNT {len(cells)}", *(f"TILE {x} {y} 50 200" for x, y in cells)]
    return parade(64).text.replace("TILE_COUNT 0", "\n".join(beds))


def processor_ms():
    """Of the server and the browser, which are this process's descendants."""
    return 1000 * sum(sum(it.cpu_times()[:2]) for it in psutil.Process().children(recursive=True))


def main(scratch):
    def bot(parting):
        return {"bot/bot.toml": BOT_TOML, "bot/main.c": BOT.replace("PARTING", str(parting))}

    policy = POLICY.replace("opponents:\n  panel: [sparring]\n", "")
    files = {"maps/swarm.map": swarm_map(), ".gatekeeper/policy.yaml": policy}
    gatekeeper, repo = Gatekeeper(scratch / "home"), Repo(scratch / "repo", files | bot(-1))
    repo.write(bot(250) | {".gatekeeper/changes/tidy.yaml": "kind: refactor\n"})
    assert gatekeeper.run(repo.path, "check", "--jobs", 1).returncode == 1
    scene = gatekeeper.json(repo.path, "show", "1/1", "--round", 499)
    tiles = sum(len(dragon["body"]) for dragon in scene["dragons"])
    print(f"{len(scene['dragons'])} dragons on {tiles:,} tiles in round 499")

    with chromium() as browser, viewing(gatekeeper, repo.path, "1/1", "--no-browser") as address:
        page = browser.new_page(viewport={"width": 1280, "height": 900})
        # The browser goes on starting for a while, which is no part of a page's cost.
        time.sleep(5)
        before = processor_ms()
        page.goto(address, wait_until="commit")
        first, spent = page.evaluate(AT_THE_FIRST_FRAME), processor_ms() - before
        frames = page.evaluate(STEPPING)
    usual, slow = statistics.median(frames), statistics.quantiles(frames, n=20)[-1]
    print(f"The first frame, from a server that has just started: {first:.0f} ms")
    print(f"Processor time until then, of the server and the browser: {spent:.0f} ms")
    print(f"A round: {usual:.1f} ms, and {slow:.1f} ms at the 95th percentile")
    return first <= FIRST_FRAME_MS and usual <= FRAME_MS


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(not main(Path(folder)))
