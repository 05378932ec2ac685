"""What a task looks like, described once for both text and pixels."""

from typing import NamedTuple

# Okabe and Ito's colours, which stay apart under colour blindness.
COLOURS = {
    "blue": (0, 114, 178),
    "orange": (230, 159, 0),
    "purple": (204, 121, 167),
    "green": (0, 158, 115),
    "sky": (86, 180, 233),
    "red": (213, 94, 0),
    "yellow": (240, 228, 66),
    "grey": (200, 200, 200),
    "black": (40, 40, 40),
    "white": (255, 255, 255),
}
SHAPES = ("circle", "triangle", "square", "diamond", "cross", "ring")


class Tile(NamedTuple):
    text: str  # how it reads in a terminal; letters and digits are also written on its picture
    colour: str = "grey"  # a key of COLOURS
    shape: str = "square"  # one of SHAPES


class Scene(NamedTuple):
    """Rows of tiles. For a video, keep their number the same from step to step."""

    rows: list[list[Tile]]
    caption: str = ""
