"""A maze's floor plan, read from text."""

import string
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from shapegym.core.errors import ShapegymError
from shapegym.core.maths import Array

WALL, FLOOR, START = "#", ".", "S"
MOVES = {"north": (-1, 0), "south": (1, 0), "east": (0, 1), "west": (0, -1)}
MAX_CELLS = 250_000


@dataclass(frozen=True)
class Layout:
    """A character for each cell. Cells are numbered row by row, from the top left."""

    marks: str
    width: int

    @classmethod
    def read(cls, text: str | Sequence[str]) -> Self:
        """From one string with a line for each row, or from a list of rows."""
        lines = text.strip().splitlines() if isinstance(text, str) else text
        if not isinstance(lines, Sequence) or not all(isinstance(line, str) for line in lines):
            raise ShapegymError(f"`layout` must be text, or a list of rows of text, not {text!r}.")
        rows = [line.strip() for line in lines]
        marks = "".join(rows)
        if len(marks) > MAX_CELLS:
            raise ShapegymError(
                f"`layout` has {len(marks):,} cells, past the limit of {MAX_CELLS:,}."
            )
        for number, row in enumerate(rows):
            if strays := sorted(set(row) - {WALL, FLOOR, *string.ascii_uppercase}):
                raise ShapegymError(
                    f"Row {number} of `layout` (counting from 0) holds {strays[0]!r}. "
                    f"Use {WALL} for a wall, {FLOOR} for floor and capital letters for the rest."
                )
            if len(row) != len(rows[0]):
                raise ShapegymError(
                    f"Row {number} of `layout` (counting from 0) has {len(row)} cells, and the "
                    f"first has {len(rows[0])}. Fill it out with {WALL}."
                )
        if START not in marks:
            raise ShapegymError(f"`layout` has no start. Mark one with {START}.")
        return cls(marks, len(rows[0]))

    @property
    def height(self) -> int:
        return len(self.marks) // self.width

    def where(self, marks: str) -> Array:
        """Whether each cell has one of these marks."""
        return np.isin(list(self.marks), list(marks))

    def cells(self, marks: str) -> Array:
        return np.flatnonzero(self.where(marks))

    def with_walls_at(self, mark: str) -> "Layout":
        return Layout(self.marks.replace(mark, WALL), self.width)

    def neighbours(self) -> Array:
        """Cells × actions: where each move would lead if there were no walls."""
        row, column = np.divmod(np.arange(len(self.marks)), self.width)
        moved = [
            np.ravel_multi_index((row + down, column + right), (self.height, self.width), "clip")
            for down, right in MOVES.values()
        ]
        return np.stack(moved, axis=1)

    def moves(self) -> Array:
        """Cells × actions: where each move leads. One into a wall stays put."""
        neighbours = self.neighbours()
        here = np.arange(len(self.marks))[:, None]
        return np.where(self.where(WALL)[neighbours], here, neighbours)

    def require_way_to(self, goals: str) -> None:
        """Refuse a start that is walled off from all of these goals."""
        moves, reached = self.moves().tolist(), set(self.cells(goals).tolist())
        frontier = set(reached)
        while frontier:
            frontier = {beyond for cell in frontier for beyond in moves[cell]} - reached
            reached |= frontier
        for start in self.cells(START).tolist():
            if start not in reached:
                row, column = divmod(start, self.width)
                raise ShapegymError(
                    f"In `layout`, no way leads from the start in row {row}, column {column} "
                    f"(counting from 0) to {' or '.join(goals)}. Open a wall."
                )
