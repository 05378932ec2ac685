"""The figure of a single-trial regression on brain signals."""

import numpy as np
from matplotlib.figure import Figure

from shapegym.analysis.signals.epochs import EpochRegression
from shapegym.report.style import SIZE, name, panels, room, text

NAMED_CHANNELS = 16


def plot_maps(
    result: EpochRegression, *, level: float = 0.05, figure: Figure | None = None
) -> Figure:
    """Each term's t by channel and time, faded outside the clusters with p below `level`.

    Of several frequencies, each point shows the one with the largest t.
    """
    channels, times = result.layout.channels, result.layout.times
    figure, grid = panels(
        [5.5], 2.4, lefts=room(channels) + 0.3, rows=len(result.t), right=0.5, figure=figure
    )
    reach = max(np.abs(each[np.isfinite(each)]).max(initial=1) for each in result.t.values())
    rows = range(0, len(channels), -(-len(channels) // NAMED_CHANNELS))
    for axes, term in zip(grid, result.t, strict=True):
        t, p = (maps[term].reshape(len(channels), -1, len(times)) for maps in (result.t, result.p))
        peak = np.nan_to_num(np.abs(t)).argmax(axis=1, keepdims=True)
        t, p = (np.take_along_axis(each, peak, 1)[:, 0] for each in (t, p))
        look = {"cmap": "RdBu_r", "vmin": -reach, "vmax": reach, "shading": "nearest"}
        axes.pcolormesh(times, range(len(channels)), t, alpha=0.3, **look)
        clear = axes.pcolormesh(times, range(len(channels)), np.where(p < level, t, np.nan), **look)
        axes.set_yticks(rows, [text(channels[row]) for row in rows])
        axes.invert_yaxis()
        figure.colorbar(clear, ax=axes).set_label("t", fontsize=SIZE)
        name(axes, text(term), "time", "channel")
    return figure
