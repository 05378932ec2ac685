"""How a pair of options is drawn."""

from shapegym.core.scene import Tile

COLOURS = ("blue", "orange", "green", "purple", "sky", "red", "yellow", "black")


def pair_of_options(pair: int) -> list[Tile]:
    """Pair 0 reads A0 A1, pair 1 reads B0 B1, and each has a colour of its own."""
    letter, colour = chr(ord("A") + pair % 26), COLOURS[pair % len(COLOURS)]
    return [Tile(f"{letter}0", colour, "circle"), Tile(f"{letter}1", colour, "square")]


def after_choice(chosen: int, paid: float) -> str:
    """The end of a caption."""
    return f", after {paid:g} from option {chosen}" if chosen >= 0 else ""
