"""A game leaves nothing behind, and needs nothing from an earlier one."""

import gc
import threading

import psutil
import pytest

from gatekeeper.games.unswbc import host
from gatekeeper.games.unswbc.proof.probing import c_probe, lanes, probe_bot


def test_a_cold_cache_gives_the_same_game(cache, tmp_path):
    setup = c_probe("SPLITTING", cache)
    assert host.play(setup, tmp_path / "cold") == host.play(setup, cache)


@pytest.mark.parametrize("language", ["cpp", "python"])
def test_games_repeat_exactly_and_leave_nothing_open(language, cache):
    setups = [lanes(probe_bot(language, cache), width) for width in (9, 30)]
    first = [host.play(setup, cache) for setup in setups]
    process = psutil.Process()
    gc.collect()
    gc.disable()
    try:
        files, threads, size = (
            process.num_fds(),
            threading.active_count(),
            process.memory_info().vms,
        )
        for _ in range(5):
            assert [host.play(setup, cache) for setup in setups] == first
        assert process.num_fds() <= files
        assert threading.active_count() <= threads
        # Each memory reserves over 4 GiB of addresses, so a single leaked one would show.
        assert process.memory_info().vms < size + 2**30
    finally:
        gc.enable()
