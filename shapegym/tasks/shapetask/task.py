"""Shapetask's dynamics."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from shapegym.core.arguments import index_list, whole_number
from shapegym.core.display import Display
from shapegym.core.errors import ShapegymError, unknown
from shapegym.core.maths import Array
from shapegym.core.recorded import Recorded
from shapegym.core.scene import SHAPES, Scene
from shapegym.core.task import Column, Task, View, session_length
from shapegym.tasks.shapetask.bags import (
    NOT_TOLD,
    RIGHT,
    WRONG,
    complete_from_bags,
    complete_rewards,
)
from shapegym.tasks.shapetask.display import shapetask_display
from shapegym.tasks.shapetask.scene import shapetask_scene
from shapegym.tasks.shapetask.scores import shapetask_scores
from shapegym.tasks.shapetask.summaries import shapetask_summaries

VARIANTS = ("random", "bob", "bob-nr")
MAX_SHAPES = MAX_BAG = 100


class Shapetask(Task):
    """Predict the next shape, where shapes come in unmarked bags of three alike.

    ## Action space
    `Discrete(shapes)`: the prediction. 0 is a circle, 1 a triangle and 2 a square.

    ## Observation space
    `Discrete(shapes)`: the shape on show. Its position in the bag is not shown; the views
    `position`, `last-in-bag` and `stimulus-position` give it to an agent.

    ## Rewards
    1 for a right prediction, otherwise 0. Without `feedback` the last trial has no next shape,
    and pays 0.

    ## Episode end
    Terminates after the last trial of the last block.

    ## Arguments
    - `variant`: the order of the bags. "random" draws each alone. "bob" (bag of bags) deals one
      bag of each shape in a fresh order, again and again. "bob-nr" also never repeats a shape.
    - `trials`: in each block; 99, or as many as `sequence` allows.
    - `sequence`: the shape of every trial, in place of a variant. With `feedback`, one more.
    - `blocks`: how many times the task is played.
    - `shapes`: how many there are; 3, or as many as `bag_size` lists.
    - `bag_size`: how often a bag shows its shape, or a list with a size for each shape.
    - `feedback`: tell the participant whether each prediction was right, the last included.
      The column `told` and the view `stimulus-told` hold the verdict on the trial before.
    """

    aliases = {"shape": "stimulus", "prediction": "action"}  # noqa: RUF012
    position = Column(size="longest_bag")
    told = Column(labels=("nothing", "wrong", "right"))
    feedback = False

    def __init__(
        self,
        variant: str = "bob",
        trials: int | None = None,
        sequence: Sequence[int] | None = None,
        blocks: int = 1,
        shapes: int | None = None,
        bag_size: int | Sequence[int] = 3,
        feedback: bool = False,
    ) -> None:
        if variant not in VARIANTS:
            raise unknown("variant", variant, VARIANTS)
        if feedback not in (False, True):
            raise unknown("value of `feedback`", feedback, (False, True))
        self.dealt, self.may_repeat = variant != "random", variant != "bob-nr"
        self.feedback = self.last_trial_teaches = bool(feedback)
        self.told = self.verdict = NOT_TOLD
        self.prediction = -1
        self._set_shapes(shapes, bag_size)
        self.given = sequence is not None
        if sequence is None:
            self.trials, self.blocks = session_length(99 if trials is None else trials, blocks)
            # A session that ends within a round of bags is the start of a longer one.
            room = self.trials + self.longest_bag * self.n_shapes
            self.sequence, self.positions = np.zeros(room, np.int64), np.zeros(room, np.int64)
            return
        self.sequence = index_list("sequence", sequence, self.n_shapes)
        self.positions = _positions_in(self.sequence.tolist(), self.bag_sizes.tolist())
        most = len(self.sequence) - self.feedback
        self.trials, self.blocks = session_length(
            max(most, 1) if trials is None else trials, blocks
        )
        if self.trials > most:
            raise ShapegymError(
                f"`sequence` has {len(self.sequence)} shapes, too few for {self.trials} trials"
                f"{' and the feedback on the last' * self.feedback}."
            )

    def _set_shapes(self, shapes: int | None, bag_size: int | Sequence[int]) -> None:
        listed = isinstance(bag_size, Sequence | np.ndarray)
        sizes = [
            whole_number("bag_size", size, most=MAX_BAG)
            for size in (bag_size if listed else [bag_size])  # type: ignore[union-attr]
        ]
        if max(sizes, default=0) < 2:
            raise ShapegymError("`bag_size` must be at least 2 for some shape.")
        default = len(sizes) if listed else 3
        count = whole_number("shapes", default if shapes is None else shapes, 2, MAX_SHAPES)
        if listed and len(sizes) != count:
            raise ShapegymError(f"`bag_size` lists {len(sizes)} sizes for {count} `shapes`.")
        self.n_shapes = self.n_actions = self.n_stimuli = count
        self.bag_sizes, self.longest_bag = np.resize(sizes, count), max(sizes)
        self.order, self.neutral = np.arange(count), 1 / count
        numbered = (f"shape-{number}" for number in range(len(SHAPES), count))
        self.action_labels = self.stimulus_labels = (*SHAPES[:count], *numbered)

    def reset(self) -> None:
        self.verdict, self.prediction = NOT_TOLD, -1
        filled = 0
        while not self.given and filled < self.trials + self.feedback:
            self.deal(self.sequence[filled - 1] if filled else -1)
            for shape in self.order:
                for position in range(self.bag_sizes[shape]):
                    self.sequence[filled], self.positions[filled] = shape, position
                    filled += 1

    def deal(self, last_shape: int) -> None:
        """Draw the shapes of the next round of bags."""
        for bag in range(self.n_shapes):
            self.order[bag] = bag if self.dealt else self.random_index(self.n_shapes)
        while self.dealt:
            self.shuffle(self.order)
            if self.may_repeat or self.order[0] != last_shape:
                break

    def show(self) -> None:
        self.stimulus = int(self.sequence[self.trial])
        self.position = int(self.positions[self.trial])
        self.told = self.verdict

    def step(self, action: int) -> float:
        self.prediction = action
        judged = self.feedback or self.trial + 1 < self.trials
        right = judged and action == self.sequence[self.trial + 1]
        if self.feedback:
            self.verdict = RIGHT if right else WRONG
        return 1.0 if right else 0.0

    def place_in_bag(self) -> int:
        return self.position

    def last_in_bag(self) -> int:
        return (self.position == self.bag_sizes[self.stimulus] - 1) * 1

    def cell(self) -> int:
        return self.position * self.n_shapes + self.stimulus

    def shape_and_verdict(self) -> int:
        return self.told * self.n_shapes + self.stimulus

    def views(self) -> dict[str, View]:
        views = super().views() | {
            "position": View(self.longest_bag, Shapetask.place_in_bag),
            "last-in-bag": View(2, Shapetask.last_in_bag),
            "stimulus-position": View(self.longest_bag * self.n_shapes, Shapetask.cell),
        }
        if self.feedback:
            views["stimulus-told"] = View(3 * self.n_shapes, Shapetask.shape_and_verdict)
        return views

    def columns(self) -> dict[str, Column]:
        return {
            n: column for n, column in super().columns().items() if n != "told" or self.feedback
        }

    def complete(self, recorded: Recorded) -> None:
        complete_from_bags(recorded, self.bag_sizes)
        complete_rewards(recorded, self.feedback)

    def scores(self, recorded: Recorded) -> dict[str, Array]:
        return shapetask_scores(recorded, self.bag_sizes)

    def summaries(self, recorded: Recorded) -> Array:
        return shapetask_summaries(recorded)

    def as_played(self, recorded: Recorded) -> Self:
        task = super().as_played(recorded)
        task.given = True
        # A bag that was never recorded gets any shape: nobody answered there.
        task.sequence = np.zeros(task.trials + self.longest_bag, np.int64)
        task.positions = np.arange(len(task.sequence)) % self.longest_bag
        known = ~np.isnan(recorded["stimulus"])
        trial, shape, position = (
            recorded[name][known].astype(np.int64) for name in ("trial", "stimulus", "position")
        )
        for place in range(self.longest_bag):
            fits = place < self.bag_sizes[shape]
            trials = (trial - position + place)[fits]
            task.sequence[trials], task.positions[trials] = shape[fits], place
        action, reward = recorded["action"][-1], recorded["reward"][-1]
        bag_goes_on = known[-1] and position[-1] + 1 < self.bag_sizes[shape[-1]]
        if self.feedback and action >= 0 and reward in (0, 1) and not bag_goes_on:
            # Only the last verdict says anything of the shape that follows the session.
            task.sequence[task.trials] = action if reward else (action + 1) % self.n_shapes
        return task

    def display(self) -> Display:
        return shapetask_display(self, feedback=self.feedback)

    def scene(self) -> Scene:
        return shapetask_scene(self.sequence, self.trial, self.prediction, self.verdict)


def _positions_in(sequence: list[int], sizes: list[int]) -> Array:
    positions: list[int] = []
    for trial, shape in enumerate(sequence):
        within = trial > 0 and positions[-1] + 1 < sizes[sequence[trial - 1]]
        if within and shape != sequence[trial - 1]:
            raise ShapegymError(
                f"`sequence` must come in whole bags, but the shape changes within a bag of "
                f"{sizes[sequence[trial - 1]]} at trial {trial} (counting from 0)."
            )
        positions.append(positions[-1] + 1 if within else 0)
    return np.array(positions, np.int64)
