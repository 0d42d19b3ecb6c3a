"""What the page of a default branch's progress shows."""

from collections.abc import Sequence
from typing import Self

from gatekeeper.games.kpis import SCORE
from gatekeeper.releases.release import Release
from gatekeeper.report.html.geometry import Axis, Chart, Line
from gatekeeper.studies.progress import Assessment, Height, Point, heights
from gatekeeper.values import Value

LATEST = 100
TICKS = 6


class Merge(Value):
    commit: str
    title: str
    pull: int | None
    address: str
    """The address of its pull request on GitHub, or else of its commit."""
    builds: bool
    elo: Height | None
    kpis: dict[str, Height]
    """The Elo and the KPIs are against the first version that was seen."""


class Progress(Value):
    merges: tuple[Merge, ...]
    """The merges, the oldest first."""
    assessment: Assessment | None
    assessed: str | None
    """The commit of the assessment, which is the latest one."""

    @classmethod
    def of(cls, points: Sequence[Point], releases: Sequence[Release]) -> Self:
        pulls = {release.commit: release.pull for release in releases}
        rows = (row for it in points if it.standing for row in it.standing.kpis)
        names = dict.fromkeys(row.label for row in rows if row.label != SCORE)
        elos, kpis = heights(points), {name: heights(points, name) for name in names}

        def merge(point: Point) -> Merge:
            pull, number = pulls.get(point.commit), point.number
            return Merge(
                commit=point.commit,
                title=point.title,
                pull=pull,
                address=point.home + (f"/pull/{pull}" if pull else f"/commit/{point.commit}"),
                builds=point.builds,
                elo=elos.get(number),
                kpis={name: found[number] for name, found in kpis.items() if number in found},
            )

        last = next((it for it in points[::-1] if it.assessment), None)
        return cls(
            merges=tuple(map(merge, points[-LATEST:])),
            assessment=last.assessment if last else None,
            assessed=last.commit if last else None,
        )

    @property
    def charts(self) -> list[Chart]:
        """A chart of strength, and then one for each KPI that has moved."""
        moved = dict.fromkeys(n for it in self.merges for n, at in it.kpis.items() if at.value)
        return [
            self._chart("Strength", "Elo", [it.elo for it in self.merges]),
            *(self._chart(name, "", [it.kpis.get(name) for it in self.merges]) for name in moved),
        ]

    def _chart(self, title: str, unit: str, found: Sequence[Height | None]) -> Chart:
        known = [(float(x), it) for x, it in enumerate(found) if it]
        points = [(x, it.value) for x, it in known]
        band = [(x, it.value + it.above) for x, it in known]
        band += [(x, it.value - it.below) for x, it in known[::-1]]
        links = {x: (it.address, it.title) for x, it in enumerate(self.merges)}
        ticks = [(x, str(x)) for x in range(0, len(found), len(found) // TICKS + 1)]
        line = Line("", "candidate", points, points, links)
        return Chart(title, "version", unit, [line], band, Axis(ticks, 0, max(1, len(found) - 1)))
