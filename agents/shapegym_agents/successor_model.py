"""SR-MB (Russek et al. 2017): successors worked out from a map."""

from typing import Any

import numpy as np

from shapegym import Rate, Situation, Step, Table, Unsuited
from shapegym_agents.successor import SuccessorTD

MAX_CELLS = 2500  # each step inverts a matrix of cells × cells
MAX_DISCOUNT = 1 - 1e-9  # undiscounted, a walk that meets no goal has endless successors
TRACE = 1e-200  # of every habit, so that the usable moves are alike where none is habitual


class SuccessorModel(SuccessorTD):
    """Works out its successor representation from a map and its own habits (SR-MB).

    It knows the grid and the goals. It learns where the walls are, and which way it tends to go.
    """

    view = "place"
    alpha_sr = None
    alpha_pi = Rate()
    habit = Table("stimuli", "actions", start=0.25)
    usable = Table("stimuli", "actions", start=1, dtype=bool)

    def setup(self, task: Any) -> None:
        if self.view != "place" or self.n_stimuli > MAX_CELLS:
            raise Unsuited(f"the view 'place' of a maze with at most {MAX_CELLS:,} cells")
        super().setup(task)
        places = task.places()
        self.neighbours, self.is_goal = places.neighbours, places.is_goal.copy()

    def start(self) -> None:
        super().start()
        self.rewarded = self.outdated = False

    def prepare(self, situation: Situation) -> None:
        # Until a reward is met every value is 0, whatever the successors are.
        if self.rewarded and self.outdated:
            self.plan(situation.state)

    def plan(self, state: int) -> None:
        """M = (I − γP)⁻¹, where P is the next step under the agent's habits."""
        first = state - self.learnt_on[state, 0]  # the state of cell 0, as the maze stands now
        system = np.eye(len(self.w))
        for cell in range(len(self.w)):
            if self.is_goal[first + cell]:
                continue
            total = 0.0
            for action in range(self.n_actions):
                total += self.tendency(cell, action)
            for action in range(self.n_actions):
                if self.usable[cell, action]:
                    chance = self.tendency(cell, action) / total
                    beyond = self.neighbours[cell, action]
                    system[cell, beyond] -= min(self.gamma, MAX_DISCOUNT) * chance
        self.m[:] = np.linalg.inv(system)
        self.outdated = False

    def tendency(self, cell: int, action: int) -> float:
        return self.habit[cell, action] + TRACE if self.usable[cell, action] else 0.0

    def expect(self, unit: int, following: int) -> None:
        """Experience changes the successors only through the map and the habits."""

    def learn(self, step: Step) -> None:
        if step.reward != 0 and not self.rewarded:
            self.rewarded = True
            self.plan(step.state)
        super().learn(step)
        if not (step.terminal or self.is_goal[step.next_state]):
            cell = self.learnt_on[step.next_state, 0]
            for action in range(self.n_actions):
                if self.worth[step.next_state, action] == cell:
                    self.usable[cell, action] = False
                taken = 1.0 if action == step.next_action else 0.0
                self.habit[cell, action] += self.alpha_pi * (taken - self.habit[cell, action])
            self.outdated = True
