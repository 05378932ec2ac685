"""How every replication reports: rows of one table, and figures."""

import csv
from pathlib import Path
from typing import Any, NamedTuple

RESULTS = Path(__file__).with_name("results")


class Row(NamedTuple):
    id: str
    claim: str
    published: str
    ours: str
    tolerance: str
    verdict: str


class Claims:
    """One script's results. As a context manager, it saves them if the script gets to its end."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.rows: list[Row] = []

    def __enter__(self) -> "Claims":
        RESULTS.mkdir(exist_ok=True)
        return self

    def __exit__(self, error: type | None, *_: object) -> None:
        if error is None:
            with (RESULTS / f"{self.name}.csv").open("w", newline="", encoding="utf-8") as file:
                csv.writer(file, lineterminator="\n").writerows([Row._fields, *self.rows])

    def add(
        self, id: str, claim: str, published: str, ours: str, tolerance: str, holds: bool | None
    ) -> None:
        """Any claim. `holds` is None where no verdict can be given."""
        verdict = "none" if holds is None else "holds" if holds else "fails"
        self.rows.append(Row(id, claim, published, ours, tolerance, verdict))
        print(*self.rows[-1], sep=" | ", flush=True)

    def near(
        self, id: str, claim: str, published: str, ours: float, target: float, by: float, form: str
    ) -> None:
        """A number that should lie within `by` of `target`. `form` is a format, such as ".1%"."""
        tolerance = f"{target:{form}} ± {by:{form}}"
        self.add(id, claim, published, f"{ours:{form}}", tolerance, abs(ours - target) <= by)

    def between(
        self, id: str, claim: str, published: str, ours: float, low: float, high: float, form: str
    ) -> None:
        """A number that should lie from `low` to `high`."""
        tolerance = f"{low:{form}} to {high:{form}}"
        self.add(id, claim, published, f"{ours:{form}}", tolerance, low <= ours <= high)

    def figure(self, name: str, figure: Any) -> None:
        figure.savefig(RESULTS / f"{self.name}-{name}.png", dpi=90)
