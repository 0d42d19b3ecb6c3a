"""The programs that turn WebAssembly into native code, fetched from conda-forge into the cache."""

import asyncio
import platform
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from gatekeeper.errors import MachineFault
from gatekeeper.values import digest

PACKAGES = "wabt==1.0.40", "simde==0.8.2", "clang=23.1"
"""`glue.c` is written for this wasm2c. The differential tests must pass on any other."""
SUPPORTED = (sys.platform, platform.machine()) == ("linux", "x86_64")
_COMPLETE = "complete"


def folder(cache: Path) -> Path:
    return cache / "tools" / digest(PACKAGES)[:12]


def present(cache: Path) -> bool:
    return (folder(cache) / _COMPLETE).exists()


def fetch(cache: Path) -> None:
    """Downloads the tools, unless they are there or this machine cannot use them."""
    if not SUPPORTED:
        return
    tools = folder(cache)
    with FileLock(tools.with_suffix(".lock")):
        if present(cache):
            return
        shutil.rmtree(tools, ignore_errors=True)
        try:
            with TemporaryDirectory(dir=tools.parent) as downloads:
                asyncio.run(_install(tools, Path(downloads)))
        except Exception as error:  # The library's errors have no common base.
            raise MachineFault(f"Could not fetch wasm2c and clang: {error}") from error
        (tools / _COMPLETE).touch()


async def _install(tools: Path, downloads: Path) -> None:
    import rattler

    machine, index = rattler.VirtualPackage.detect(), rattler.Gateway(downloads / "index")
    packages = await rattler.solve(["conda-forge"], PACKAGES, index, virtual_packages=machine)
    await rattler.install(packages, tools, cache_dir=downloads, show_progress=False)
