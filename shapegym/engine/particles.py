"""The likelihood of an agent that makes a hidden choice, by a particle filter.

A particle is the agent after one history of hidden choices. On each trial every particle has a
child for each option, weighted by P(option) × P(action | option), and the children are thinned
without duplicates (Fearnhead and Clifford 2003). The estimate of the likelihood is unbiased, and
it is exact for as long as there is room for every history.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from shapegym.core.agent import Step
from shapegym.core.arguments import whole_number
from shapegym.core.errors import ShapegymError
from shapegym.core.maths import Array, best, compiled_as
from shapegym.core.space import Space
from shapegym.core.streams import new_stream, spawn
from shapegym.data.steps import Steps
from shapegym.engine.instance import build_agent, bytes_in
from shapegym.engine.kernel import Kernel, Many
from shapegym.engine.likelihood import Likelihood
from shapegym.engine.softmax import exp_of_negative
from shapegym.engine.trial import (
    NO_ACTION,
    NO_STEP,
    arrive,
    begin_block,
    conclude,
    follow_up,
    overwrite,
    situation_of,
    step_at,
    trusted,
    weigh,
    weigh_hidden,
)

PARTICLES = 256
MAX_PARTICLES = 1_000_000
MAX_BYTES = 1_000_000_000  # of all of one filter's particles
IMPOSSIBLE = 1e-290  # a choice less probable than this is past what `exp_of_negative` resolves

vectorised = compiled_as(boundscheck=False, fastmath={"reassoc", "contract", "nsz"})


class Swarm(NamedTuple):
    """A filter's numbers. With n particles alive, child `option × n + particle` is that pair's."""

    weights: Array  # of the particles; they sum to 1, in expectation
    children: Array  # their weights
    hidden: Array  # for each child, its option's preference less the greatest
    leads: Array  # actions × children: each action's preference less the greatest
    totals: Array  # room to work in
    survivors: Array

    @classmethod
    def of(cls, agent: Any, particles: int) -> "Swarm":
        particles = whole_number("particles", particles, most=MAX_PARTICLES)
        if 2 * particles * bytes_in(agent) > MAX_BYTES:
            raise ShapegymError(
                f"{particles:,} particles of {type(agent).__name__} would take over "
                f"{MAX_BYTES:,} bytes. Ask for fewer with `particles=`."
            )
        width = particles * agent.n_hidden
        children, hidden, totals = np.zeros((3, width))
        leads = np.zeros((agent.n_actions, width))
        return cls(np.zeros(particles), children, hidden, leads, totals, np.zeros(width, np.int64))


@trusted
def restart(
    agents: Any,
    swarm: Swarm,
    live: int,
    alive: int,
    values: Array,
    step: Step,
    first: bool,
    key: int,
) -> int:
    """Begin a block, and return how many are alive: one, where all histories are forgotten."""
    blank = agents[len(agents) - 1]
    if first or not blank.carry_over:
        swarm.weights[0] = 1.0 if first else total_of(swarm.weights, alive)
        alive = 1
    for particle in range(alive):
        begin_block(agents[live + particle], blank, values, step.level, first, key)
    return alive


@trusted
def expand(agents: Any, swarm: Swarm, live: int, alive: int, step: Step) -> float:
    """Weigh the children of `agents[live : live + alive]`, and return P(action | the past)."""
    situation, options = situation_of(step), agents[0].n_hidden
    hidden, leads = swarm.hidden, swarm.leads
    for particle in range(alive):
        agent = agents[live + particle]
        arrive(agent, situation)
        preferences = weigh_hidden(agent, situation)
        top = best(preferences)
        for option in range(options):
            hidden[np.uint64(option * alive + particle)] = preferences[option] - top
        for option in range(options):
            agent.hidden = option
            preferences = weigh(agent, situation)
            top = best(preferences)
            for action in range(agent.n_actions):
                leads[action, np.uint64(option * alive + particle)] = preferences[action] - top
    _weigh_options(swarm, alive, options)
    return _weigh_action(swarm, alive * options, agents[0].n_actions, step.action)


@vectorised
def _weigh_options(swarm: Swarm, alive: int, options: int) -> None:
    """Make `hidden` each child's weight before the action is seen."""
    hidden, totals, weights = swarm.hidden, swarm.totals, swarm.weights
    for child in range(alive * options):
        hidden[child] = exp_of_negative(hidden[child])
    for particle in range(alive):
        total = 0.0
        for option in range(options):
            total += hidden[np.uint64(option * alive + particle)]
        totals[particle] = weights[particle] / total
    for option in range(options):
        for particle in range(alive):
            hidden[np.uint64(option * alive + particle)] *= totals[particle]


@vectorised
def _weigh_action(swarm: Swarm, count: int, n_actions: int, taken: int) -> float:
    """Make `leads / totals` each child's probabilities of the actions, and weigh the one taken."""
    children, hidden, leads, totals = swarm.children, swarm.hidden, swarm.leads, swarm.totals
    for action in range(n_actions):
        for child in range(count):
            leads[action, child] = odds = exp_of_negative(leads[action, child])
            totals[child] = totals[child] + odds if action else odds
    total = 0.0
    for child in range(count):
        children[child] = hidden[child] * leads[np.uint64(taken), child] / totals[child]
        total += children[child]
    return total


@vectorised
def total_of(weights: Array, count: int) -> float:
    total = 0.0
    for index in range(count):
        total += weights[index]
    return total


@vectorised
def _threshold(children: Array, count: int, room: int, total: float) -> float:
    """The weight c for which keeping each child with probability weight / c fills the room.

    Each pass comes nearer from above, so stopping early leaves some room empty, and no bias.
    """
    threshold = total / room
    for _ in range(3):
        heavy, rest = 0.0, 0.0
        for child in range(count):
            is_heavy = children[child] > threshold
            heavy += 1.0 if is_heavy else 0.0
            rest += 0.0 if is_heavy else children[child]
        threshold = max(rest / max(room - heavy, 1.0), 1e-12 * total)
    return threshold


@trusted
def thin(swarm: Swarm, count: int, total: float, uniform: float) -> int:
    """Keep the heavy children as they are and a systematic sample of the light; say how many."""
    children, survivors, weights = swarm.children, swarm.survivors, swarm.weights
    room, threshold = len(weights), 0.0
    if count <= room:
        for child in range(count):
            survivors[child] = child
        kept = count
    else:
        threshold = _threshold(children, count, room, total)
        reached, scale, kept = uniform, 1 / threshold, 0
        for child in range(count):
            survivors[np.uint64(kept)] = child
            reached += min(children[child] * scale, 1.0)
            kept = int(reached)
        kept = min(kept, room)
    scale = 1 / total
    for particle in range(kept):
        weights[particle] = max(children[np.uint64(survivors[particle])], threshold) * scale
    return kept


@trusted
def descend(agents: Any, swarm: Swarm, live: int, parents: int, alive: int) -> int:
    """Copy the survivors into the other half of `agents`, and return where that begins."""
    target, option, start = len(swarm.weights) - live, 0, 0
    for particle in range(alive):
        child = swarm.survivors[particle]
        while child >= start + parents:
            option, start = option + 1, start + parents
        agent = agents[target + particle]
        overwrite(agent, agents[live + child - start])
        agent.hidden = option
    return target


def filter_choices(
    agents: Any,
    streams: Any,
    swarm: Swarm,
    steps: Array,
    bounds: Array,
    keys: Array,
    draws: Array,
    stride: int,
    subjects: Array,
    values: Array,
    out: Array,
) -> None:
    """For each i, estimate the log-likelihood of subject `subjects[i]` at `values[i]`."""
    stream = streams[0]
    for at in range(len(subjects)):
        subject = subjects[at]
        stream._seed(draws[subject])
        draws[subject] += stride
        first, previous, live, alive = bounds[subject], NO_STEP, 0, 0
        for index in range(first, bounds[subject + 1]):
            step = step_at(steps, index)
            if steps[index]["first"]:
                key = keys[subject] + steps[index]["block"]
                alive = restart(agents, swarm, live, alive, values[at], step, index == first, key)
            if step.action != NO_ACTION:
                total = expand(agents, swarm, live, alive, step)
                if not total > IMPOSSIBLE:
                    out[at] = math.nan if math.isnan(total) else -math.inf
                    break
                out[at] += math.log(total)
                parents = alive
                alive = thin(swarm, parents * agents[0].n_hidden, total, stream.random())
                live = descend(agents, swarm, live, parents, alive)
            for particle in range(alive):
                follow_up(agents[live + particle], previous, situation_of(step), step.action)
                conclude(agents[live + particle], step)
            previous = step


class ParticleLikelihood(Likelihood):
    """An unbiased estimate of the likelihood, whose logarithm is a little too low on average.

    A subject's estimates all use the same random numbers, so that one point has one value,
    unless they are `fresh`: then each uses new ones.
    """

    def __init__(
        self, space: Space, steps: Steps, seed: int, particles: int, fresh: bool = False
    ) -> None:
        self.space, self.steps, self.seed = space, steps, seed
        self.particles, self.fresh = particles, fresh
        self.agent = build_agent(space, steps.task)
        self.keys = spawn(seed, "agent", steps.numbers)
        self._draws = spawn(seed, f"{particles} particles, fresh: {fresh}", steps.numbers) >> 1
        self._swarm = Swarm.of(self.agent, particles)
        self.kernel = swarm_kernel(filter_choices, self.agent, particles)

    def with_particles(self, share: float) -> "ParticleLikelihood":
        """A quicker, rougher estimate, from a share of the particles."""
        particles = max(2, round(self.particles * share))
        return ParticleLikelihood(self.space, self.steps, self.seed, particles, fresh=True)

    def _score(self, subjects: Array, values: Array, out: Array) -> None:
        recorded = self.steps.rows, self.steps.bounds, self.keys
        self.kernel(self._swarm, *recorded, self._draws, int(self.fresh), subjects, values, out)


def swarm_kernel(function: Any, agent: Any, particles: int) -> Kernel:
    """Its agents are the particles, as many again for their children, and a blank."""
    return Kernel(function, Many(agent, 2 * particles + 1), Many(new_stream()))
