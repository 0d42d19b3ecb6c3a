"""Whether a cost grew clearly faster than its job."""

FACTOR = 10
LEEWAY = 2
"""For sorting, the processor's caches and a busy machine."""
NOISE_SECONDS, NOISE_MEBIBYTES = 0.03, 12


def complaints(case, small, large):
    most = LEEWAY * FACTOR**case.power
    if large.seconds > most * small.seconds + NOISE_SECONDS:
        yield "its time grows faster than its job"
    if large.mebibytes > most * max(small.mebibytes, 1) + NOISE_MEBIBYTES:
        yield "its memory grows faster than its job"
    if case.most_seconds and large.seconds > case.most_seconds:
        yield f"it takes over {1000 * case.most_seconds:,.0f} ms"
