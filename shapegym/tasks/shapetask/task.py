"""Shapetask's dynamics."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from shapegym.core.errors import ShapegymError, unknown
from shapegym.core.maths import Array
from shapegym.core.recorded import Recorded
from shapegym.core.task import Column, Task, View
from shapegym.tasks.arguments import index_list, session_length
from shapegym.tasks.shapetask.bags import BAG, complete_from_bags
from shapegym.tasks.shapetask.scores import shapetask_scores
from shapegym.tasks.shapetask.summaries import shapetask_summaries

VARIANTS = ("random", "bob", "bob-nr")
SHAPES = ("circle", "triangle", "square")


class Shapetask(Task):
    """Predict the next shape, where shapes come in unmarked bags of three alike.

    ## Action space
    `Discrete(3)`: the prediction. 0 is a circle, 1 a triangle and 2 a square.

    ## Observation space
    `Discrete(3)`: the shape on show. Its position in the bag is not shown; the views
    `position`, `last-in-bag` and `stimulus-position` give it to an agent.

    ## Rewards
    1 for a right prediction, otherwise 0. The last trial has no next shape, and pays 0.

    ## Episode end
    Terminates after the last trial of the last block.

    ## Arguments
    - `variant`: the order of the bags. "random" draws each alone. "bob" (bag of bags) deals the
      three shapes in a fresh order every nine trials. "bob-nr" also never repeats a bag's shape.
    - `sequence`: the shape of every trial, in place of a variant.
    - `trials`: in each block; 99, or the length of `sequence`.
    - `blocks`: how many times the task is played.
    """

    n_actions = n_stimuli = len(SHAPES)
    action_labels = stimulus_labels = SHAPES
    aliases = {"shape": "stimulus", "prediction": "action"}  # noqa: RUF012
    neutral = 1 / len(SHAPES)
    last_trial_teaches = False
    position = Column(size=BAG)

    def __init__(
        self,
        variant: str = "bob",
        trials: int | None = None,
        sequence: Sequence[int] | None = None,
        blocks: int = 1,
    ) -> None:
        if variant not in VARIANTS:
            raise unknown("variant", variant, VARIANTS)
        self.given = sequence is not None
        self.dealt, self.may_repeat = variant != "random", variant != "bob-nr"
        self.order = np.arange(self.n_stimuli)
        if sequence is None:
            self.trials, self.blocks = session_length(99 if trials is None else trials, blocks)
            # A session that ends within a round of bags is the start of a longer one.
            self.sequence = np.zeros(self.trials + BAG * self.n_stimuli, np.int64)
            return
        self.sequence = index_list("sequence", sequence, self.n_stimuli)
        length = len(self.sequence)
        self.trials, self.blocks = session_length(length if trials is None else trials, blocks)
        if self.trials > length:
            raise ShapegymError(f"`sequence` has {length} shapes, too few for {trials} trials.")
        strays = self.sequence != self.sequence[np.arange(length) // BAG * BAG]
        if strays.any():
            raise ShapegymError(
                f"`sequence` must come in bags of {BAG} alike, but the shape changes within a bag "
                f"at trial {strays.argmax()} (counting from 0)."
            )

    def reset(self) -> None:
        filled = self.trials if self.given else 0
        while filled < self.trials:
            self.deal(self.sequence[filled - 1] if filled else -1)
            for shape in self.order:
                for _ in range(BAG):
                    self.sequence[filled] = shape
                    filled += 1

    def deal(self, last_shape: int) -> None:
        """Draw the shapes of the next round of bags."""
        for bag in range(self.n_stimuli):
            self.order[bag] = bag if self.dealt else self.random_index(self.n_stimuli)
        while self.dealt:
            self.shuffle(self.order)
            if self.may_repeat or self.order[0] != last_shape:
                break

    def show(self) -> None:
        self.stimulus = int(self.sequence[self.trial])
        self.position = self.trial % BAG

    def step(self, action: int) -> float:
        right = self.trial + 1 < self.trials and action == self.sequence[self.trial + 1]
        return 1.0 if right else 0.0

    def place_in_bag(self) -> int:
        return self.position

    def last_in_bag(self) -> int:
        return (self.position == BAG - 1) * 1

    def cell(self) -> int:
        return self.position * self.n_stimuli + self.stimulus

    def views(self) -> dict[str, View]:
        return super().views() | {
            "position": View(BAG, Shapetask.place_in_bag),
            "last-in-bag": View(2, Shapetask.last_in_bag),
            "stimulus-position": View(BAG * self.n_stimuli, Shapetask.cell),
        }

    def complete(self, recorded: Recorded) -> None:
        complete_from_bags(recorded)

    def scores(self, recorded: Recorded) -> dict[str, Array]:
        return shapetask_scores(recorded)

    def summaries(self, recorded: Recorded) -> Array:
        return shapetask_summaries(recorded)

    def as_played(self, recorded: Recorded) -> Self:
        task = super().as_played(recorded)
        # A bag that was never recorded gets any shape: nobody answered there.
        bags = np.zeros(task.trials // BAG + 1, np.int64)
        bags[recorded["trial"].astype(np.int64) // BAG] = np.nan_to_num(recorded["stimulus"])
        task.sequence, task.given = np.repeat(bags, BAG), True
        return task
