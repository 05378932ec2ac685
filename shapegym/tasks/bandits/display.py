"""The bandits in the browser."""

from string import ascii_uppercase

from shapegym.core.display import Display, Picture, Trials, drawing
from shapegym.core.task import Task

INSTRUCTIONS = (
    "Choose one card at a time, and see what it pays. Find out which choices pay best, and "
    "collect as many points as you can."
)


def _card(arm: int) -> Picture:
    """Cards differ only in their letter, so that no colour draws the choice."""
    name = ascii_uppercase[arm] if arm < len(ascii_uppercase) else str(arm + 1)
    face = (
        '<rect x="14" y="2" width="72" height="96" rx="8" fill="#0072b2"/>'
        '<text x="50" y="64" text-anchor="middle" font-family="sans-serif" font-size="40" '
        f'fill="white">{name}</text>'
    )
    return Picture(f"card {name}", drawing(face))


def _number(points: float) -> str:
    return f"{round(points, 2) + 0.0:.10g}"  # adding 0.0 turns −0 into 0


def bandit_display(task: Task, goal: float | None = None) -> Display:
    """Each choice shows its points, and the block's total."""
    paid = "points" if "points" in task.columns() else "reward"

    def winnings(trials: Trials) -> str:
        last = trials[-1]
        total = sum(trial[paid] for trial in trials[-last["trial"] - 1 :])
        sign = "+" if last[paid] > 0 else ""
        return f"{sign}{_number(last[paid])}\nTotal: {_number(total)}"

    aim = "" if goal is None else f" Your goal is at least {goal:g} points."
    return Display(
        instructions=INSTRUCTIONS + aim,
        prompt="Choose a card.",
        buttons=[_card(arm) for arm in range(task.n_actions)],
        feedback=winnings,
    )
