"""Shapetask in the browser."""

import math

from shapegym.core.display import Display, Picture, Trials, drawing
from shapegym.core.task import Task

INSTRUCTIONS = "Shapes will appear one at a time. Look for a pattern, and predict the next shape."
QUESTION = "Did you find a pattern that helped you predict the shapes? If so, please describe it."


def _polygon(corners: int, colour: str, dent: float = 1.0) -> str:
    """A regular polygon with a corner at the top. With `dent`, every other corner is drawn in."""
    points = []
    for corner in range(corners):
        angle, radius = 2 * math.pi * corner / corners, 48 * (dent if corner % 2 else 1)
        points.append(f"{50 + radius * math.sin(angle):.1f},{50 - radius * math.cos(angle):.1f}")
    return f'<polygon points="{" ".join(points)}" fill="{colour}"/>'


SHAPES = {
    "circle": '<circle cx="50" cy="50" r="45" fill="#0072b2"/>',
    "triangle": '<polygon points="50,8 97,92 3,92" fill="#e69f00"/>',
    "square": '<rect x="8" y="8" width="84" height="84" fill="#8e44ad"/>',
    "diamond": _polygon(4, "#009e73"),
    "star": _polygon(10, "#d55e00", dent=0.45),
    "hexagon": _polygon(6, "#56b4e9"),
    "cross": '<path d="M35 5h30v30h30v30H65v30H35V65H5V35h30z" fill="#282828"/>',
    "pentagon": _polygon(5, "#cc79a7"),
    "ring": '<circle cx="50" cy="50" r="36" fill="none" stroke="#8c6d31" stroke-width="18"/>',
}


def _verdict(trials: Trials) -> str:
    return "Right" if trials[-1]["reward"] else "Wrong"


def shapetask_display(task: Task, feedback: bool = False) -> Display:
    """As in Siljebråt (2022), where only the next shape tells whether a prediction was right."""
    shapes = [
        Picture(name, drawing(SHAPES[name]) if name in SHAPES else None)
        for name in task.stimulus_labels
    ]
    return Display(
        instructions=INSTRUCTIONS,
        prompt="Which shape comes next?",
        buttons=shapes,
        stimuli=shapes,
        feedback=_verdict if feedback else None,
        delay=1.0,
        question=QUESTION,
    )
