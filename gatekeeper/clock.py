"""The time for timers, which no setting of the machine's clock can move."""

import time

# This clock only runs forwards, and on Linux it goes on while a laptop sleeps.
_STEADY = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)
_AT_ZERO = time.time() - time.clock_gettime(_STEADY)


def now() -> float:
    """Seconds since the epoch, counted on from the clock's setting when this process began.

    Another process may have begun with a wrong clock, so a stored time may lie in the future.
    """
    return _AT_ZERO + time.clock_gettime(_STEADY)
