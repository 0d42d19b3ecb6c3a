"""Maps: bundled, read from files and generated, with their features and classes."""

from gatekeeper.games.unswbc.maps.files import bundled, read
from gatekeeper.games.unswbc.maps.generator import families, generate
from gatekeeper.games.unswbc.maps.measuring import classes, features

__all__ = ["bundled", "classes", "families", "features", "generate", "read"]
