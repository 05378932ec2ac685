"""Follow an agent that makes a hidden choice, noting what its particles thought on average."""

from typing import Any

import numpy as np

from shapegym.core.maths import Array
from shapegym.core.space import Space
from shapegym.core.streams import spawn
from shapegym.data.steps import Steps
from shapegym.engine.instance import build_agent
from shapegym.engine.particles import (
    IMPOSSIBLE,
    Swarm,
    descend,
    expand,
    restart,
    swarm_kernel,
    thin,
)
from shapegym.engine.trace import add_note_takers, name_columns
from shapegym.engine.trial import (
    NO_ACTION,
    NO_STEP,
    conclude,
    follow_up,
    situation_of,
    step_at,
    waits,
    weigh,
)


def follow_particles(
    agents: Any,
    streams: Any,
    swarm: Swarm,
    steps: Array,
    bounds: Array,
    keys: Array,
    draws: Array,
    values: Array,
    out: tuple[Array, Array, Array, Array],
    notes: Array,
) -> None:
    """`notes` is room for a row from each child. After an impossible choice nothing is noted."""
    (chances, hidden, before, after), stream, blank = out, streams[0], agents[len(agents) - 1]
    for subject in range(len(keys)):
        stream._seed(draws[subject])
        first, previous, live, alive = bounds[subject], NO_STEP, 0, 0
        for index in range(first, bounds[subject + 1]):
            step = step_at(steps, index)
            situation = situation_of(step)
            if steps[index]["first"]:
                key, own = keys[subject] + steps[index]["block"], values[subject]
                alive = restart(agents, swarm, live, alive, own, step, index == first, key)
            if step.action != NO_ACTION:
                total = expand(agents, swarm, live, alive, step)
                count, parents = alive * blank.n_hidden, alive
                for particle in range(alive):
                    agents[live + particle]._note_tables(notes, particle, step.state)
                _average(notes, swarm.weights, alive, before[index])
                for child in range(count):
                    for action in range(blank.n_actions):
                        notes[child, action] = swarm.leads[action, child] / swarm.totals[child]
                _average(notes, swarm.hidden, count, chances[index])
                if not total > IMPOSSIBLE:
                    break
                alive = thin(swarm, count, total, stream.random())
                live = descend(agents, swarm, live, parents, alive)
                for particle in range(alive):
                    agent = agents[live + particle]
                    for option in range(blank.n_hidden):
                        notes[particle, option] = option == _number(agent)
                    weigh(agent, situation)  # so that what `prefer` notes is of this option
                    follow_up(agent, previous, situation, step.action)
                _average(notes, swarm.weights, alive, hidden[index])
                if waits(blank, previous):
                    _note_latents(agents, swarm, live, alive, notes, after[index - 1])
            for particle in range(alive):
                conclude(agents[live + particle], step)
            if step.teaches and not waits(blank, step):
                _note_latents(agents, swarm, live, alive, notes, after[index])
            previous = step


def _number(agent: Any) -> int:
    """The number by which the option that a particle has chosen is reported."""
    if not agent.hidden_alike:
        return agent.hidden
    if agent._numbers[agent.hidden] < 0:
        agent._numbers[agent.hidden] = agent._numbered
        agent._numbered += 1
    return agent._numbers[agent.hidden]


def _note_latents(
    agents: Any, swarm: Swarm, live: int, alive: int, notes: Array, out: Array
) -> None:
    for particle in range(alive):
        agents[live + particle]._note_latents(notes, particle)
    _average(notes, swarm.weights, alive, out)


def _average(notes: Array, weights: Array, count: int, out: Array) -> None:
    for column in range(len(out)):
        total = weight = 0.0
        for row in range(count):
            total += weights[row] * notes[row, column]
            weight += weights[row]
        out[column] = total / weight


def trace_particles(
    space: Space, steps: Steps, values: Array, seed: int, particles: int
) -> dict[str, Array]:
    """Columns with a value for each trial of `steps.recorded`, given subjects × parameters."""
    agent = build_agent(space, steps.task)
    agent._numbers, agent._numbered = np.full(agent.n_hidden, -1), 0
    tables, latents = add_note_takers(agent, space)
    widths = agent.n_actions, agent.n_hidden, len(tables), len(latents)
    chances, hidden, before, after = out = tuple(
        np.full((len(steps.rows), width), np.nan) for width in widths
    )
    swarm = Swarm.of(agent, particles)
    swarm_kernel(follow_particles, agent, particles)(
        swarm,
        steps.rows,
        steps.bounds,
        spawn(seed, "agent", steps.numbers),
        spawn(seed, "particles", steps.numbers),
        space.by_level(values),
        out,
        np.zeros((len(swarm.children), max(widths))),
    )
    at_choice = {f"p_hidden_{option}": column for option, column in enumerate(hidden.T)}
    at_choice |= dict(zip(tables, before.T, strict=True))
    return name_columns(steps, chances, at_choice, dict(zip(latents, after.T, strict=True)))
