"""How a fit's time and memory grow with the subjects, and what a second core gives.

    python tests/benchmarks/scale.py [growth] [cores] [limits]

`growth` is in CPU time. `cores` is in wall time, so run it on a quiet machine. Each size has a
process of its own, as the peak of memory can only rise.
"""

import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import shapegym as sg

TASK, AGENT = "ReversalBandit", "ql2"
SIZES = (10_000, 100_000)


def peak_megabytes():
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def simulate_and_fit(subjects):
    sg.fit(sg.run(TASK, AGENT, subjects=50, seed=1), TASK, AGENT, workers=1)
    idle = peak_megabytes()
    trials = sg.run(TASK, AGENT, subjects=subjects, seed=0, workers=1)
    began = time.process_time()
    sg.fit(trials, TASK, AGENT, workers=1)
    seconds = time.process_time() - began
    return seconds, trials.memory_usage().sum() / 1e6, idle, peak_megabytes()


def growth():
    found = []
    for subjects in SIZES:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            seconds, table, idle, peak = pool.submit(simulate_and_fit, subjects).result()
        found.append((seconds, peak - idle))
        print(
            f"{subjects:,} subjects × 280 trials: {seconds:.1f} s. The table has {table:.0f} MB; "
            f"the process peaks at {peak:.0f} MB ({idle:.0f} before), {peak / table:.2f} times that"
        )
    times, memory = (large / small for small, large in zip(*found, strict=True))
    print(f"Ten times the subjects: {times:.1f} times the time, {memory:.1f} times the memory")


def cores():
    trials = sg.run(TASK, AGENT, subjects=SIZES[0], seed=0)
    times = {1: [], 2: []}
    for _ in range(4):
        for workers, own in times.items():
            began = time.perf_counter()
            sg.fit(trials, TASK, AGENT, workers=workers)
            own.append(time.perf_counter() - began)
    one, two = map(min, times.values())
    print(f"One core: {one:.2f} s. Two: {two:.2f} s, {one / two:.2f} times as fast")


def limits():
    sg.run(TASK, AGENT)
    began = time.process_time()
    try:
        sg.run(TASK, AGENT, subjects=100_000_000)
    except sg.ShapegymError as error:
        print(f"Refused in {time.process_time() - began:.3f} s: {error}")


if __name__ == "__main__":
    for name in sys.argv[1:] or ("growth", "cores", "limits"):
        {"growth": growth, "cores": cores, "limits": limits}[name]()
