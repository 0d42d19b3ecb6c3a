"""What a child process needs in order to run the same Python as ours."""

import os
import sys


def this_python() -> dict[str, str]:
    """The environment variables with which a child process finds the packages that we use.

    A child has a home of its own, so it would miss those installed for the user. The first entry of
    the path is left out where it may be the current folder, which could be a bot's.
    """
    folders = map(os.path.abspath, sys.path[not sys.flags.safe_path :])
    libraries = {name: os.environ[name] for name in os.environ.keys() & {"LD_LIBRARY_PATH"}}
    return {"PYTHONPATH": os.pathsep.join(folders), **libraries}
