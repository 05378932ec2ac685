"""What the benchmarks share."""

import time


def cpu_time(work, repeats=3):
    """The least CPU time of a few runs, after one that warms the caches."""
    work()
    times = []
    for _ in range(repeats):
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    return min(times)
