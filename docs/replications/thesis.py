"""What the chapters of Siljebråt (2022) share: their priors, and one way to draw."""

from typing import Any

from matplotlib.figure import Figure
from scipy.stats import uniform

import shapegym as sg

BLUE, ORANGE, GREEN = "#0072B2", "#E69F00", "#009E73"


def as_simulated(name: str, least_beta: float = 0.0, **settings: Any) -> sg.Model:
    """An agent whose inverse temperatures are uniform up to 20. Its rates are uniform already."""
    betas = [each for each in sg.make_agent(name).parameters() if each.startswith("beta")]
    priors = dict.fromkeys(betas, uniform(least_beta, 20 - least_beta))
    return sg.make_agent(name, priors=priors, **settings)


def panels(columns: int, rows: int = 1, width: float = 3.0, **sharing: Any) -> tuple[Figure, Any]:
    figure = Figure((width * columns, 2.6 * rows), layout="constrained")
    grid = figure.subplots(rows, columns, squeeze=False, **sharing).ravel()
    for axes in grid:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, grid
