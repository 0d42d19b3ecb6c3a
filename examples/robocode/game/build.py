"""build.py SOURCE SWITCHES ARTIFACT: compile a robot, or take one of Robocode's samples."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

ROBOCODE = Path("/usr/share/java/robocode.jar")
BUNDLED = Path("/usr/share/games/robocode/robots")
JAVA_TYPES = {bool: "boolean", int: "int", float: "double", str: "String"}
CANNOT_RUN = 127


def build(source: Path, switches: Path, artifact: Path) -> int:
    if not (ROBOCODE.exists() and shutil.which("javac")):
        print("Install Robocode first: apt-get install robocode default-jdk-headless")
        return CANNOT_RUN
    name = (source / "robot.txt").read_text(encoding="utf-8-sig").strip()
    (artifact / "robot.txt").write_text(name)
    package, _, robot = name.rpartition(".")
    if package == "sample":
        (artifact / package).mkdir()
        shutil.copy(BUNDLED / package / f"{robot}.class", artifact / package)
        return 0

    constants = "".join(
        f"static final {JAVA_TYPES[type(value)]} {switch} = {json.dumps(value)};"
        for switch, value in json.loads(switches.read_text()).items()
    )
    (source / "Switches.java").write_text(f"package {package}; class Switches {{{constants}}}")
    # Without line numbers, a change to comments builds the same bytes.
    options = ["-g:none", "--release", "11", "-cp", ROBOCODE, "-d", artifact]
    return subprocess.run(["javac", *options, *sorted(source.rglob("*.java"))]).returncode


if __name__ == "__main__":
    sys.exit(build(*map(Path, sys.argv[1:])))
