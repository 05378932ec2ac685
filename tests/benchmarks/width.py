"""Every task under `run`, and every agent under every method, at a small and a large size.

    python tests/benchmarks/width.py run|METHOD... [AGENT...] [small]

It prints CPU seconds. The first, small call includes compiling unless that is cached: point
NUMBA_CACHE_DIR at an empty folder for cold times. A large job that would take over `BUDGET`
seconds is timed on fewer subjects, and scaled up to 10,000. With `small`, a job is stopped after
`PATIENCE` seconds.
"""

import signal
import sys
import time
import warnings

import shapegym as sg

BUDGET, PATIENCE = 4.0, 8
HOMES = {
    "ReversalBandit": [
        "random-bias",
        "ql2",
        "seql2",
        "dual-alpha",
        "dual-update",
        "hmm",
        "hmm-delta",
    ],
    "Shapetask": ["ql3", "seql3", "sarsa", "actor-critic", "srtd", "hrl", "hrl-22"],
    "GridMaze": ["sr-mb", "sr-dyna"],
    "Learnability": ["counterfactual-ql"],
    "TwoStep": ["hybrid"],
    "CreditAssignment": ["surprise-minimization", "joint-action"],
}


def sized(name, trials):
    """The task with about this many trials in all, where it has a length to set."""
    blocks = sg.make_task(name).blocks
    try:
        return sg.make_task(name, trials=trials // blocks)
    except sg.ShapegymError:
        return sg.make_task(name)


def seconds(work, *arguments, **options):
    signal.alarm(PATIENCE if "small" in sys.argv else 0)
    began = time.process_time()
    try:
        work(*arguments, **options)
    finally:
        signal.alarm(0)
    return time.process_time() - began


def give_up(*_):
    raise TimeoutError(f"over {PATIENCE} s")


def measure(title, name, time_of):
    """`time_of(task, subjects)` is the time of one job."""
    small, large = sized(name, 100), sized(name, 1000)
    first = time_of(small, 20)
    warm = time_of(small, 20) if first < 2 * BUDGET else first
    line = f"{title:32} 20 × 100: first {first:6.2f}, then {warm:6.2f}"
    if "small" not in sys.argv:
        subjects = int(min(10_000, max(2, 2 * BUDGET / warm)))
        time_of(large, 2 if warm > 0.5 else 20)
        scaled = time_of(large, subjects) * 10_000 / subjects
        line += f"; 10,000 × 1000: {scaled:9.1f} (from {subjects})"
    print(line, flush=True)


def time_of_run(task, subjects):
    return seconds(sg.run, task, "ql3", subjects=subjects, workers=1)


def time_of_fit(agent, method):
    def time_of(task, subjects):
        trials = sg.run(task, agent, subjects=subjects)
        return seconds(sg.fit, trials, task, agent, method=method, workers=1)

    return time_of


if __name__ == "__main__":
    warnings.simplefilter("ignore", sg.Notice)
    signal.signal(signal.SIGALRM, give_up)
    wanted = set(sys.argv) & set(sg.list_agents())
    for method in [word for word in sys.argv[1:] if word not in ("small", *wanted)]:
        if method == "run":
            for name in sg.list_tasks():
                measure(f"run {name}", name, time_of_run)
            continue
        for name, agents in HOMES.items():
            for agent in [each for each in agents if each in wanted or not wanted]:
                try:
                    measure(f"{method} {agent}", name, time_of_fit(agent, method))
                except (sg.ShapegymError, TimeoutError) as reason:
                    print(f"{method} {agent}: {reason}", flush=True)
