"""play.py A B MAP SEED RESULT REPLAY: one headless battle."""

import json
import re
import subprocess
import sys
import zipfile
from pathlib import Path

ROUNDS = 3
HOME = Path("robocode").absolute()
JAVA = [
    "java",
    "-Xmx512M",
    # A battle ends before the optimising compiler would pay for itself.
    "-XX:TieredStopAtLevel=1",
    "-XX:+UseSerialGC",
    "--add-opens=java.base/sun.net.www.protocol.jar=ALL-UNNAMED",
    "-Djava.awt.headless=true",
    f"-DWORKINGDIRECTORY={HOME}",
    "-cp",
    "/usr/share/java/robocode.jar",
]
# Robocode skips a turn that takes longer than this many nanoseconds. With its own measure of the
# machine, which also takes seconds, the same seed would play out differently under load.
SETTINGS = "robocode.cpu.constant=500000000\nrobocode.version.lastrun=1.9.3.9\n"
ROBOT = re.compile(r'<robot id="(\d)".*? energy="(\S+)" x="(\S+)" y="(\S+)".*')
TURN = re.compile(r'<turn round="(\d+)" turn="(\d+)"')
FAULTS = {
    "crash": re.compile(r'[\w.]+(Exception|Error)\b[^&"]*'),
    "timeout": re.compile(r'SYSTEM: [^&"]*(skipped turn|not performed any actions)[^&"]*'),
}


def enter(side: str, artifact: Path) -> str:
    """With the side as its version, a robot can meet another build of itself."""
    name = (artifact / "robot.txt").read_text()
    with zipfile.ZipFile(HOME / "robots" / f"{side}.jar", "w") as jar:
        for path in sorted(artifact.rglob("*.class")):
            jar.write(path, path.relative_to(artifact))
        properties = f"robot.classname={name}\nrobot.version={side}\nrobocode.version=1.9.3.9\n"
        jar.writestr(name.replace(".", "/") + ".properties", properties)
    return f"{name} {side}"


def fight(a: Path, b: Path, field: Path, seed: str) -> None:
    for folder in "robots", "config":
        (HOME / folder).mkdir(parents=True)
    (HOME / "config/robocode.properties").write_text(SETTINGS)
    (HOME / "this.battle").write_text(
        f"{field.read_text()}\nrobocode.battle.numRounds={ROUNDS}\n"
        f"robocode.battle.selectedRobots={enter('A', a)},{enter('B', b)}\n"
    )
    files = {"-battle": "this.battle", "-results": "results.txt", "-recordXML": "record.xml"}
    options = [word for flag, name in files.items() for word in (flag, HOME / name)]
    main = [f"-DRANDOMSEED={seed}", "robocode.Robocode", "-nodisplay", "-nosound"]
    subprocess.run([*JAVA, *main, *options], check=True)


def scores() -> dict[str, object]:
    points, won, kpis = {}, {}, {}
    for line in (HOME / "results.txt").read_text().splitlines()[2:]:
        name, total, _, _, bullets, _, _, _, firsts, *_ = line.split("\t")
        side = name[-1]
        points[side], won[side] = int(total.split()[0]), int(firsts)
        kpis[side] = {"bullet_damage": int(bullets)}
    winner = None if points["A"] == points["B"] else max(points, key=points.get)
    return {"winner": winner, "points": points, "rounds_won": won, "kpis": kpis}


def narrate(replay: Path) -> list[dict[str, object]]:
    """Write each robot's energy and place at each turn, and return the faults."""
    faults, lines, round_, turn = {}, [], 0, 0
    for line in (HOME / "record.xml").read_text().splitlines():
        if found := TURN.search(line):
            round_, turn = int(found[1]) + 1, found[2]
        elif found := ROBOT.search(line):
            side = "AB"[int(found[1])]
            energy, x, y = map(float, found.groups()[1:])
            lines.append(f"round {round_}, turn {turn}: {side} has {energy:g} at {x:g}, {y:g}\n")
            for kind, pattern in FAULTS.items():
                if said := pattern.search(line.partition(' out="')[2]):
                    fault = {"side": side, "kind": kind, "round": round_, "detail": said[0]}
                    faults.setdefault((side, kind), fault)
    replay.write_text("".join(lines))
    return list(faults.values())


if __name__ == "__main__":
    a, b, field, seed, result, replay = sys.argv[1:]
    fight(Path(a), Path(b), Path(field), seed)
    faults = narrate(Path(replay))
    Path(result).write_text(json.dumps({**scores(), "rounds": ROUNDS, "faults": faults}))
