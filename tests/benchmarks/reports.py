"""What a report costs, beside importing the libraries; and how it grows with the subjects."""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import cpu_time

import shapegym as sg

AGENTS = ["random-bias", "ql2", "dual-alpha", "dual-update", "hmm"]

subprocess.run([sys.executable, "-c", "import numba, pandas, matplotlib.pyplot"], check=True)
imports = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
print(f"importing numba, pandas and pyplot: {imports:.2f} s")

task = sg.make_task("ReversalBandit", trials=128)
# Fixed parameters spare the large study its fit, which is not what is timed here.
fixed = [sg.make_agent("ql2", label=f"{a}", fixed={"alpha": a, "beta": 5}) for a in (0.2, 0.6)]
with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "report.html")
    for subjects, agents in [(40, AGENTS), (10_000, fixed), (100_000, fixed)]:
        fits = sg.fit(sg.run(task, "ql2", subjects=subjects, seed=0), task, agents, workers=1)
        spent = cpu_time(lambda fits=fits: sg.write_report(fits, path, overwrite=True), 1)
        print(
            f"{subjects:,} subjects, {len(agents)} agents: {spent:.2f} s, "
            f"{spent / imports:.2f} of the imports, {path.stat().st_size / 1000:.0f} kB"
        )
