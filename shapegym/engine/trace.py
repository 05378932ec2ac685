"""Follow an agent through recorded trials, noting what it thought at each."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from shapegym.core.agent import Latent, Table
from shapegym.core.maths import Array
from shapegym.core.parameters import declared
from shapegym.core.space import Space
from shapegym.core.streams import spawn
from shapegym.data.steps import Steps
from shapegym.engine.instance import build_agent, generate, size_of
from shapegym.engine.kernel import Kernel, Many
from shapegym.engine.trial import (
    NO_ACTION,
    NO_STEP,
    arrive,
    begin_block,
    conclude,
    follow_up,
    situation_of,
    step_at,
    to_weights,
    waits,
    weigh,
)

# The tables that can be read at the current state, and the index that reads one.
READABLE = {("states", "actions"): "state, {}", ("actions",): "{}", ("states",): "state"}


def follow(
    agents: Any,
    steps: Array,
    bounds: Array,
    keys: Array,
    values: Array,
    chances: Array,
    before: Array,
    after: Array,
) -> None:
    agent, blank = agents[0], agents[1]
    for subject in range(len(keys)):
        first, previous = bounds[subject], NO_STEP
        for index in range(first, bounds[subject + 1]):
            step = step_at(steps, index)
            situation = situation_of(step)
            if steps[index]["first"]:
                key = keys[subject] + steps[index]["block"]
                begin_block(agent, blank, values[subject], step.level, index == first, key)
            if step.action != NO_ACTION:
                arrive(agent, situation)
                preferences = weigh(agent, situation)
                total = to_weights(preferences)
                for action in range(agent.n_actions):
                    chances[index, action] = preferences[action] / total
                agent._note_tables(before, index, step.state)
                follow_up(agent, previous, situation, step.action)
                if waits(agent, previous):
                    agent._note_latents(after, index - 1)
            conclude(agent, step)
            if step.teaches and not waits(agent, step):
                agent._note_latents(after, index)
            previous = step


def add_note_takers(agent: Any, space: Space) -> tuple[list[str], list[str]]:
    """Give an agent `_note_tables` and `_note_latents`, and return the columns that they fill."""
    tables, latents = {}, {}
    for name, table in declared(space.model.agent, Table).items():
        index = READABLE.get(table.shape)
        if index == "state":
            tables[name] = f"{name}[state]"
        elif index:
            tables |= {f"{name}_{a}": f"{name}[{index.format(a)}]" for a in range(agent.n_actions)}
    for name, latent in declared(space.model.agent, Latent).items():
        if latent.size is None:
            latents[name] = name
        else:
            latents |= {f"{name}_{i}": f"{name}[{i}]" for i in range(size_of(agent, latent.size))}

    def lines(columns: dict[str, str]) -> list[str]:
        return [f"out[row, {at}] = self.{value}" for at, value in enumerate(columns.values())]

    type(agent)._note_tables = generate("out, row, state", lines(tables))
    type(agent)._note_latents = generate("out, row", lines(latents))
    return list(tables), list(latents)


def trace(space: Space, steps: Steps, values: Array, seed: int) -> dict[str, Array]:
    """Columns with a value for each trial of `steps.recorded`, given subjects × parameters."""
    agent = build_agent(space, steps.task)
    tables, latents = add_note_takers(agent, space)
    chances, before, after = (
        np.full((len(steps.rows), width), np.nan)
        for width in (agent.n_actions, len(tables), len(latents))
    )
    Kernel(follow, Many(agent, 2))(
        steps.rows,
        steps.bounds,
        spawn(seed, "agent", steps.numbers),
        space.by_level(values),
        chances,
        before,
        after,
    )
    return name_columns(
        steps,
        chances,
        dict(zip(tables, before.T, strict=True)),
        dict(zip(latents, after.T, strict=True)),
    )


def name_columns(
    steps: Steps, chances: Array, before: Mapping[str, Array], after: Mapping[str, Array]
) -> dict[str, Array]:
    """From a value for each step to one for each trial."""
    at_choice = {
        "p_choice": chances[np.arange(len(chances)), steps.rows["action"]],
        **{f"p_{action}": column for action, column in enumerate(chances.T)},
        **before,
    }
    decisions = steps.task.decisions
    columns = {
        name if decisions == 1 else f"{name}_d{decision}": column[decision::decisions]
        for decision in range(decisions)
        for name, column in at_choice.items()
    }
    return columns | {name: column[decisions - 1 :: decisions] for name, column in after.items()}
