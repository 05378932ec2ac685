"""What all figures share: colours, plain text, and a layout that needs no trial drawing."""

import io
from collections.abc import Iterable, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's colours, which stay apart under every common kind of colour blindness.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#7A7A7A", "#F0E442")
MARKERS = "os^Dv<>PXh*"
INK, FAINT, SIZE = "#222222", "#E3E3E3", 9
LONGEST = 36  # characters of a label
TOP, BOTTOM, GAP = 0.35, 0.5, 0.2  # inches


class Picture(Figure):
    """A figure that a notebook shows although pyplot knows nothing of it."""

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png")
        return buffer.getvalue()


def canvas(width: float, height: float, figure: Figure | None = None) -> Figure:
    """A new figure, or the user's own at this size."""
    figure = Picture() if figure is None else figure
    figure.set_size_inches(width, height)
    return figure


def text(label: Any) -> str:
    """A user's words, so that Matplotlib draws them as they are and never as mathematics."""
    plain = "".join(letter if letter.isprintable() else " " for letter in str(label))
    return (plain if len(plain) <= LONGEST else plain[: LONGEST - 1] + "…").replace("$", r"\$")


def room(labels: Iterable[Any]) -> float:
    """The inches that a column of labels needs."""
    return 0.25 + 0.075 * max((len(text(label)) for label in labels), default=0)


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def marker(index: int) -> str:
    return MARKERS[index % len(MARKERS)]


def panels(
    widths: Sequence[float],
    height: float,
    *,
    lefts: Sequence[float] | float = 0.65,
    rows: int = 1,
    right: float = GAP,
    bottom: float = BOTTOM,
    figure: Figure | None = None,
) -> tuple[Figure, list[Axes]]:
    """Axes of the given sizes in inches, row by row, each with room on its left.

    Matplotlib's own layouts draw a figure twice, which doubles the time that a report takes.
    """
    lefts = [lefts] * len(widths) if isinstance(lefts, int | float) else lefts
    wide, tall = sum(widths) + sum(lefts) + right, rows * (TOP + height + bottom)
    figure, made = canvas(wide, tall, figure), []
    for row in reversed(range(rows)):
        x, y = 0.0, row * tall / rows + bottom
        for left, width in zip(lefts, widths, strict=True):
            axes = figure.add_axes(((x + left) / wide, y / tall, width / wide, height / tall))
            axes.spines[["top", "right"]].set_visible(False)
            axes.tick_params(labelsize=SIZE, length=3)
            axes.locator_params(nbins=5)
            made.append(axes)
            x += left + width
    return figure, made


def name(axes: Axes, title: str = "", x: str = "", y: str = "") -> None:
    # Given `y`, Matplotlib does not measure the axes to place the title.
    axes.set_title(title, loc="left", y=1.0, fontsize=SIZE + 1, fontweight="bold")
    axes.set_xlabel(x, fontsize=SIZE)
    axes.set_ylabel(y, fontsize=SIZE)


def name_rows(axes: Axes, labels: Sequence[Any]) -> None:
    """Name the rows 0, 1, …, from the top down. Plain text is far quicker to draw than ticks."""
    axes.set(ylim=(len(labels) - 0.5, -0.5), yticks=[])
    for row, label in enumerate(labels):
        beside(axes, row, text(label), -5)


def beside(
    axes: Axes, row: float, words: str, points: float, size: int = SIZE, color: str = INK
) -> None:
    """Words so many points to the right of the axes, or to their left if negative."""
    axes.annotate(
        words,
        (float(points > 0), row),
        (points, 0),
        xycoords=axes.get_yaxis_transform(),
        textcoords="offset points",
        ha="left" if points > 0 else "right",
        va="center",
        annotation_clip=False,
        fontsize=size,
        color=color,
    )


def legend(axes: Axes, handles: Sequence[Any], labels: Sequence[Any]) -> None:
    """To the right of the axes, in the `legend_room` that the caller left."""
    shown = axes.legend(
        handles,
        ["label"] * len(handles),  # a label that begins with an underscore would be dropped
        loc="upper left",
        bbox_to_anchor=(1.01, 1),
        borderaxespad=0,
        frameon=False,
        fontsize=SIZE,
        handlelength=1.5,
    )
    for entry, label in zip(shown.get_texts(), labels, strict=True):
        entry.set_text(text(label))


def legend_room(labels: Iterable[Any]) -> float:
    return room(labels) + 0.35
