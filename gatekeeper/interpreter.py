"""What a child process needs in order to run the same Python as ours."""

import os
import sys


def this_python() -> dict[str, str]:
    """A child has a home of its own, and must still find our packages, however they were installed.

    The first entry of the path is left out where it may be the current folder: a bot's, perhaps.
    """
    folders = map(os.path.abspath, sys.path[not sys.flags.safe_path :])
    libraries = {name: os.environ[name] for name in os.environ.keys() & {"LD_LIBRARY_PATH"}}
    return {"PYTHONPATH": os.pathsep.join(folders), **libraries}
