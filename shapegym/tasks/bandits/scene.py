"""The picture that bandit tasks share."""

from collections.abc import Iterable

from shapegym.core.scene import Scene, Tile

BAR = 10  # tiles
NOTHING = Tile(" ", "white")


def bandit_scene(shares: Iterable[float], trial: int, chosen: int, paid: float, won: bool) -> Scene:
    """A bar for each arm, filled to its share, and a mark at the last choice, if there was one."""
    rows = []
    for arm, share in enumerate(shares):
        full = round(BAR * share)
        mark = Tile("+", "green", "circle") if won else Tile("-", "red", "cross")
        bar = [Tile("#", "blue")] * full + [Tile(".")] * (BAR - full)
        rows.append([Tile(str(arm), "sky", "circle"), *bar, mark if arm == chosen else NOTHING])
    outcome = f", after {paid:.3g} from arm {chosen}" if chosen >= 0 else ""
    return Scene(rows, f"trial {trial}{outcome}")
