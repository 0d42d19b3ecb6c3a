"""The game's KPIs, each declared once beside the way it is read from a replay."""

from gatekeeper.games.unswbc.kpis.catalogue import declarations, measure, version

__all__ = ["declarations", "measure", "version"]
