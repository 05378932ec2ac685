"""What a person sees of a task in the browser."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

Trials = Sequence[Mapping[str, Any]]


class Picture(NamedTuple):
    """An image, as SVG markup or the `Path` of a file. With no image, the label is shown."""

    label: str  # what a screen reader says
    image: str | Path | None = None


class Display(NamedTuple):
    """What `Task.display` returns. It only describes; the task's own `step` does the playing."""

    instructions: str
    prompt: str  # stands over the buttons
    buttons: Sequence[Picture]  # one for each action, in fixed places

    stimuli: Sequence[Picture] = ()
    """One for each value of `observe()`, which is all that the page learns of a trial."""

    feedback: Callable[[Trials], str | Picture | None] | None = None
    """What to show after a trial, given the rows of the trial table so far."""

    delay: float = 0.0  # seconds from the stimulus to the buttons
    question: str = "How did you decide what to choose?"  # asked at the end


def drawing(elements: str) -> str:
    """SVG elements as an image, on a canvas of 100 × 100."""
    return f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 100 100">{elements}</svg>'
