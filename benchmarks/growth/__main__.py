"""Measures both sizes of each input side by side. Words choose inputs by their names."""

import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.growth import coverage, of_repositories, of_results, of_the_service
from benchmarks.growth.cases import metered
from benchmarks.growth.places import Place
from benchmarks.growth.verdicts import FACTOR, complaints

INPUTS = of_repositories.INPUTS | of_results.INPUTS | of_the_service.INPUTS
HELP_SECONDS = 0.3


def start_up():
    """Whole processes. Any command pays for its imports on top of the figures below."""

    def seconds(line):
        with metered() as cost:
            command = [sys.executable, "-m", "gatekeeper", *line.split()]
            subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        return cost.seconds

    names = [*coverage.commands()]
    groups = {name.rpartition(" ")[0] for name in names}
    slowest, name = max((seconds(f"{name} --help"), name) for name in {*names, *groups})
    print(f"The slowest --help is that of `gatekeeper {name}`: {1000 * slowest:.0f} ms")
    print(f"`gatekeeper policy schema`, whole: {1000 * seconds('policy schema'):.0f} ms")
    return [f"--help takes over {1000 * HELP_SECONDS:.0f} ms"] * (slowest > HELP_SECONDS)


def compare(grow, size, scratch, names):
    """Prints a row for each case. Yields its command or route, and what is wrong with it."""
    title = f"{size:,} and {FACTOR * size:,} {grow.__name__.replace('_', ' ')}"
    print(f"\n{title:64}    ms      ms  ratio    job     MiB     MiB")
    with (
        tempfile.TemporaryDirectory(dir=scratch) as folder,
        Place(Path(folder, "small")) as here,
        Place(Path(folder, "large")) as there,
    ):
        for case, larger in zip(grow(here, size), grow(there, FACTOR * size), strict=True):
            small, large = here.measure(case), there.measure(larger)
            name, wrong = coverage.name_of(case.line, names), [*complaints(case, small, large)]
            label = ", ".join(filter(None, [name, case.remark]))
            print(
                f"  {label:60}{1000 * small.seconds:8,.0f}{1000 * large.seconds:8,.0f}"
                f"{large.seconds / small.seconds:6.1f}x{FACTOR**case.power:6}x"
                f"{small.mebibytes:8.0f}{large.mebibytes:8.0f}{'  MISSED' * bool(wrong)}",
                flush=True,
            )
            yield name, [f"{label}, with {title}: {complaint}" for complaint in wrong]


def main(words, scratch):
    names = [*coverage.commands(), *coverage.routes(scratch / "routes")]
    measured, missed = set(), [] if words else start_up()
    for grow, size in INPUTS.items():
        if all(word in grow.__name__ for word in words):
            for name, wrong in compare(grow, size, scratch, names):
                measured.add(name)
                missed += wrong
    assert measured, f"No input's name has {' and '.join(words)}."
    if not words:
        print(
            "",
            *(f"`{name}` has no size: {why}." for name, why in coverage.NO_SIZE.items()),
            sep="\n",
        )
        covered = measured | coverage.NO_SIZE.keys()
        missed += [f"{name} is not measured" for name in names if name not in covered]
    return "\n".join(["", *missed]) or None


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(sys.argv[1:], Path(scratch)))
