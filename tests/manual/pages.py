"""The manual's pages, and the order in which a reader follows its worked examples."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
STORY = ("getting-started", "daily-loop", "releasing", "pull-requests")
"""Each of these goes on in the repository that the one before it has left."""


def leading_to(name: str) -> list[Path]:
    """A page, after those that a reader must follow first."""
    names = STORY[: STORY.index(name) + 1] if name in STORY else [name]
    return [ROOT / "docs" / f"{it}.md" for it in names]
