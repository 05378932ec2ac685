"""Latency of `shapegym serve` with 200 scripted participants on loopback, killed once midway.

Latency is wall time, from sending a response to having read the reply, so run this on a quiet
machine. Each participant answers about once a second, which is twice as fast as Shapetask lets a
person. Requests that met the dead server are counted apart. It takes about a minute.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

import shapegym as sg

sys.path.insert(0, str(Path(__file__).parents[1] / "experiment"))
from crowd import Crowd, Server

PEOPLE, TRIALS, THINK = 200, 45, 1.0

# Not the system's temporary folder, which may be in memory: waiting for the disk is part of it.
with tempfile.TemporaryDirectory(dir=".", prefix=".benchmark-") as folder:
    with Server(folder, "Shapetask", "-o", f"trials={TRIALS}") as server:
        crowd = Crowd(server, PEOPLE, THINK).play(kill_after=[PEOPLE * TRIALS // 2])
    intact = crowd.matches(sg.read(folder, "Shapetask"))

median, p99, most = 1000 * np.percentile(crowd.latencies, [50, 99, 100])
print(f"{PEOPLE} participants, {len(crowd.acknowledged):,} trials, each stored once: {intact}")
print(f"{crowd.repeats} requests met the dead server and were sent again")
print(f"latency: median {median:.1f} ms, 99th percentile {p99:.1f} ms, longest {most:.1f} ms")
sys.exit(not intact)
