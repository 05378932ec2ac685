"""The folder that a long command fills."""

import contextlib
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def results_folder(out: Path, names: list[str], report: bool, overwrite: bool) -> Iterator[Path]:
    """See that the fits and the named files can be written, and give a folder for work so far."""
    from shapegym.data.stored import claim_stored
    from shapegym.data.writing import claim
    from shapegym.inference.resuming.checkpoint import discard

    claim_stored(out / "fits.csv", "fits", overwrite)
    claim([out / name for name in [*names, "report.html"]], overwrite)
    yield out / "unfinished"
    discard(out / "unfinished")
    if overwrite and not report:  # an earlier one would pass for the report of these fits
        (out / "report.html").unlink(missing_ok=True)
    group = ["fits.group.csv"] if (out / "fits.group.csv").exists() else []
    names = ["fits.csv", *group, *names, *["report.html"] * report]
    print(f"\nWrote {', '.join(str(out / name) for name in names)}.")
