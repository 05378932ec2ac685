"""Start-up, which is most of a small study's time. Wall time, so run it on a quiet machine."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SHAPEGYM = str(Path(sys.executable).with_name("shapegym"))
AGENTS = "random-bias,ql2,dual-alpha,dual-update,hmm"


def python(code):
    return [sys.executable, "-c", code]


def wall_time(command, repeats):
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        times.append(time.perf_counter() - began)
    return min(times)


def report(title, command, base_title, base, repeats):
    ours, theirs = wall_time(command, repeats), wall_time(base, repeats)
    print(f"{title}: {ours:.2f} s, {ours / theirs:.2f} times {base_title} ({theirs:.2f} s)")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["NUMBA_CACHE_DIR"] = folder
        gymnasium = "import gymnasium", python("import gymnasium")
        make = "import gymnasium, shapegym; gymnasium.make('shapegym/Shapetask-v0')"
        report("import and gym.make", python(make), *gymnasium, 15)
        report("shapegym --help", [SHAPEGYM, "--help"], *gymnasium, 15)

        task = ["ReversalBandit", "--task-option", "trials=128"]
        subprocess.run(
            python(
                "import shapegym as sg; task = sg.make_task('ReversalBandit', trials=128); "
                "sg.run(task, 'dual-update', subjects=40).to_csv('trials.csv', index=False)"
            ),
            check=True,
        )
        fit = [SHAPEGYM, "fit", "trials.csv", "--task", *task, "--agents", AGENTS, "--overwrite"]
        print(f"The first ever fit of 40 subjects and five agents: {wall_time(fit, 1):.1f} s")
        libraries = "numba, pandas, matplotlib.pyplot"
        report("The same, warm", fit, f"importing {libraries}", python(f"import {libraries}"), 5)
