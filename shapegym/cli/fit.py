"""`shapegym fit`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import shapegym as sg
from shapegym.cli import options
from shapegym.cli.compare import write_comparison
from shapegym.cli.results import results_folder
from shapegym.cli.settings import Settings, cluster

if TYPE_CHECKING:
    import pandas as pd


def fit(
    inputs: options.Inputs = None,
    task: options.Task = None,
    task_option: options.TaskOption = None,
    agents: options.Agents = None,
    column: options.Column = None,
    missed: options.Missed = None,
    where: options.Where = None,
    code: options.Code = None,
    participants: options.Participants = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    min_rt: options.MinRt = None,
    max_away: options.MaxAway = None,
    unfinished: options.Unfinished = False,
    method: options.Method = None,
    method_option: options.MethodOption = None,
    groups: options.Groups = None,
    family: options.Family = None,
    prior_count: options.PriorCount = None,
    seed: options.Seed = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    out: Annotated[Path, Option(help="The folder for the results.")] = Path("results"),
    report: Annotated[bool, Option(help="Whether to write report.html.")] = True,
    overwrite: options.Overwrite = False,
) -> None:
    """Fit agents to people's choices, compare them, and write a report.

    If it is stopped, the same command carries on from where it was.
    """
    from shapegym.data import sessions
    from shapegym.data.stored import export

    settings = Settings.of(inputs)
    settings.override_data(column, missed, where, code, participants=participants, sheet=sheet)
    settings.override(
        "data", encoding=encoding, min_rt=min_rt, max_away=max_away, unfinished=unfinished
    )
    game, models = settings.task(task, task_option), settings.agents(agents)
    fitting = settings.method(method, method_option)
    comparing = settings.comparison(groups, family, prior_count)
    served = settings.browser_study()
    written = ["comparison.csv", *["participants.csv"] * bool(served)]
    with results_folder(out, written, report, overwrite) as checkpoint:
        trials = settings.trials(game)
        _rehearse(trials, [model.label for model in models], comparing)
        with cluster(scheduler) as executor:
            sharing = {"workers": workers, "executor": executor, "checkpoint": checkpoint}
            fits = sg.fit(trials, game, models, seed=settings.seed(seed), **sharing, **fitting)
        sg.save(fits, out / "fits.csv", overwrite=overwrite)
        print(comparison := sg.compare(fits, **comparing))
        write_comparison(comparison, out / "comparison.csv", overwrite)
        if served:
            export(sessions.participants(served), out / "participants.csv", overwrite)
        if report:
            by = comparing.get("groups")
            sg.write_report(
                fits, out / "report.html", comparison=comparison, groups=by, overwrite=overwrite
            )


def _rehearse(trials: "pd.DataFrame", labels: list[str], comparing: dict[str, Any]) -> None:
    """Compare blank fits, so that a mistake in the comparison's settings costs no work."""
    import pandas as pd

    if comparing:
        rows = pd.MultiIndex.from_product(
            [trials["subject"].unique(), labels], names=["subject", "agent"]
        )
        blank = rows.to_frame(index=False).assign(log_evidence=0.0)
        sg.compare(sg.Fits(blank, trials=trials), **comparing)
