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
        by = comparing.get("groups")
        _add_group_column(fits, by)
        sg.save(fits, out / "fits.csv", overwrite=overwrite)
        comparison = sg.compare(fits, **comparing)
        _show(fits, comparison, by)
        write_comparison(comparison, out / "comparison.csv", overwrite)
        if served:
            export(sessions.participants(served), out / "participants.csv", overwrite)
        if report:
            sg.write_report(
                fits, out / "report.html", comparison=comparison, groups=by, overwrite=overwrite
            )


def _add_group_column(fits: "sg.Fits", name: str | None) -> None:
    """So that the table can be taken to a spreadsheet as it is."""
    from shapegym.inference.covariates import column_by_subject

    if name is not None and name not in fits.table:
        fits.table.insert(1, name, fits.table["subject"].map(column_by_subject(fits.trials, name)))


def _show(fits: "sg.Fits", comparison: "sg.Comparison", by: str | None) -> None:
    from shapegym.report.parameters import groups_of, parameter_tables

    shown = [str(comparison)] if len(comparison.models) > 1 else []
    for caption, table in parameter_tables(fits, groups_of(fits, by)).items():
        text = table.to_string(index=False, float_format="{:.3f}".format, na_rep="")
        shown.append(f"{caption}\n{text}")
    print("\n\n".join(shown))


def _rehearse(trials: "pd.DataFrame", labels: list[str], comparing: dict[str, Any]) -> None:
    """Compare blank fits, so that a mistake in the comparison's settings costs no work."""
    import pandas as pd

    if comparing:
        rows = pd.MultiIndex.from_product(
            [trials["subject"].unique(), labels], names=["subject", "agent"]
        )
        blank = rows.to_frame(index=False).assign(log_evidence=0.0)
        sg.compare(sg.Fits(blank, trials=trials), **comparing)
