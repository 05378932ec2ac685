"""The likelihood of recorded choices, at many parameter values at once."""

from typing import Any

import numpy as np

from shapegym.core.agent import Situation
from shapegym.core.errors import notify
from shapegym.core.maths import Array
from shapegym.core.space import Space
from shapegym.core.streams import spawn
from shapegym.data.steps import Steps
from shapegym.engine.instance import build_agent, bytes_in
from shapegym.engine.kernel import Kernel, Many
from shapegym.engine.softmax import log_probability, workspace
from shapegym.engine.trial import (
    NO_ACTION,
    NO_STEP,
    arrive,
    begin_block,
    conclude,
    follow_up,
    meet_miss,
    preference,
    situation_of,
    step_at,
    trusted,
    weigh,
)

# Each update waits for the one before, so the CPU is given several parameter values to work on.
LANES = 16
LANE_BYTES = 16_384  # past this, several agents no longer fit in the CPU's nearest cache
UNTHINKABLE = 1e300  # stands in for ∞, of which a difference would be NaN
MUCH_UNDEFINED = 0.1  # a share of NaN that is more than the odd 0 / 0 in a corner


def score_choices(
    agents: Any,
    steps: Array,
    bounds: Array,
    keys: Array,
    subjects: Array,
    values: Array,
    leads: Array,
    out: Array,
) -> None:
    """For each i, the log-likelihood of subject `subjects[i]` at `values[i]`."""
    blank = agents[len(agents) - 1]
    rivals = blank.n_actions - 1
    done = 0
    while done < len(subjects):
        subject, lanes = subjects[done], 1
        while lanes < min(len(agents) - 1, len(out) - done) and subjects[done + lanes] == subject:
            lanes += 1
        first, end = bounds[subject], bounds[subject + 1]
        previous, count = NO_STEP, 0
        for index in range(first, end):
            step = step_at(steps, index)
            situation = situation_of(step)
            if steps[index]["first"]:
                key = keys[subject] + steps[index]["block"]
                for lane in range(lanes):
                    lane_values = values[done + lane]
                    begin_block(agents[lane], blank, lane_values, step.level, index == first, key)
            if step.action == NO_ACTION:
                for lane in range(lanes):
                    meet_miss(agents[lane], step)
            else:
                for lane in range(lanes):
                    agent = agents[lane]
                    arrive(agent, situation)
                    note_leads(agent, situation, step.action, leads, lane, np.uint64(count))
                    follow_up(agent, previous, situation, step.action)
                    conclude(agent, step)
                count += 1
            previous = step
            if count == leads.shape[2] or index == end - 1:
                for lane in range(lanes):
                    out[done + lane] += log_probability(leads[lane], rivals, count)
                count = 0
        done += lanes


@trusted
def note_leads(
    agent: Any, situation: Situation, action: int, leads: Array, lane: int, choice: np.uint64
) -> None:
    """Note by how much each other action is preferred to the one taken."""
    rivals = agent.n_actions - 1
    if rivals == 1 and not agent._greedy:  # quicker, since nothing else is stored
        first, second = preference(agent, situation, 0), preference(agent, situation, 1)
        leads[lane, 0, choice] = (second - first) * (1 - 2 * action)
        return
    preferences = weigh(agent, situation)
    taken = preferences[np.uint64(action)]
    if rivals > 1 and taken < -UNTHINKABLE:  # so that it can tie with another
        taken = -UNTHINKABLE
    for rival in range(rivals):
        leads[lane, rival, choice] = preferences[np.uint64(rival + (rival >= action))] - taken


class Likelihood:
    """One model's likelihood for some subjects' steps. Each thread makes its own."""

    _told = False

    def __init__(self, space: Space, steps: Steps, seed: int = 0) -> None:
        self.space, self.steps = space, steps
        self.agent = build_agent(space, steps.task)
        self.keys = spawn(seed, "agent", steps.numbers)
        lanes = max(1, min(LANES, LANE_BYTES // bytes_in(self.agent)))
        self.kernel = Kernel(score_choices, Many(self.agent, lanes + 1))
        self._leads = np.stack([workspace(self.agent.n_actions)] * lanes)

    def __call__(self, subjects: Array, points: Array) -> Array:
        """The log-likelihood of subject `subjects[i]` at each of `points[i, ...]`."""
        return self.at_values(subjects, self.space.natural(points))

    def at_values(self, subjects: Array, values: Array) -> Array:
        """The same, given the value of every parameter in `space.names`."""
        shape = values.shape[:-1]
        out = np.zeros(shape).ravel()
        if len(out):
            owners = np.repeat(np.asarray(subjects, np.int64), len(out) // len(subjects))
            self._score(owners, self.space.by_level(values.reshape(len(out), -1)), out)
        undefined = np.isnan(out)
        if np.count_nonzero(undefined) > MUCH_UNDEFINED * len(out) and not self._told:
            self._told = True
            notify(
                f"{self.space.model.label}'s `prefer` gives NaN or infinity at some values of its "
                "parameters, and so these count as impossible. `latents` shows from which trial."
            )
        out[undefined | (out < -UNTHINKABLE / 2)] = -np.inf
        return out.reshape(shape)

    def _score(self, subjects: Array, values: Array, out: Array) -> None:
        steps = self.steps
        self.kernel(steps.rows, steps.bounds, self.keys, subjects, values, self._leads, out)
