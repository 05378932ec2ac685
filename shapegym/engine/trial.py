"""An agent's part in one trial. Simulation, likelihood and latents all go through these steps:

begin_block → arrive → weigh → (the choice) → follow_up → (the outcome) → conclude
"""

import copy
import math
from typing import Any

import numpy as np

from shapegym.core.agent import Situation, Step
from shapegym.core.errors import ShapegymError
from shapegym.core.maths import Array, best, compiled_as

NO_ACTION = -1
TIE = 1e-12  # preferences this close, in proportion, differ only by rounding
NO_STEP = Step(0, 0, -1, 0, 0, NO_ACTION, 0.0, (0.0, 0.0), 0, NO_ACTION, True, False, False)

wide: Any = np.int64
trusted = compiled_as(boundscheck=False)


def _overwrite_compiled(agent: Any, source: Any) -> None:
    to, of = agent._slots, source._slots
    for slot in range(len(to)):
        to[slot] = of[slot]


@compiled_as(_overwrite_compiled, boundscheck=False)
def overwrite(agent: Any, source: Any) -> None:
    """Make one agent a copy of another."""
    agent.__dict__ = copy.deepcopy(vars(source))


@trusted
def begin_block(agent: Any, blank: Any, values: Array, level: int, first: bool, key: int) -> None:
    """`values` is levels × parameters. `key` seeds the agent's own random numbers."""
    if first or not agent.carry_over:
        overwrite(agent, blank)
        for row in range(agent._values.shape[0]):
            for slot in range(agent._values.shape[1]):
                agent._values[row, slot] = values[row, slot]
        agent._seed(key)
        agent._use(level)
        agent._fill()
        agent.start()
    use_level(agent, level)
    agent.start_block()


def use_level(agent: Any, level: int) -> None:
    if agent._split and level != agent._level:
        agent._use(level)


def arrive(agent: Any, situation: Situation) -> None:
    use_level(agent, situation.level)
    agent.prepare(situation)


def preference(agent: Any, situation: Situation, action: int) -> float:
    if agent._masked and not situation.available >> action & 1:
        return -math.inf
    return float(agent.prefer(situation.state, action))  # it must return one number


@trusted
def weigh(agent: Any, situation: Situation) -> Array:
    """The actions' log-probabilities, up to a constant."""
    preferences = agent._preferences
    for action in range(agent.n_actions):
        preferences[action] = preference(agent, situation, action)
    if agent._greedy:
        make_greedy(preferences, agent.epsilon)
    return preferences


@trusted
def weigh_hidden(agent: Any, situation: Situation) -> Array:
    """The same for the options of the agent's hidden choice."""
    preferences = agent._hidden_preferences
    for option in range(agent.n_hidden):
        preferences[option] = agent.prefer_hidden(situation.state, option)
    if agent._greedy:
        make_greedy(preferences, agent.epsilon)
    return preferences


@trusted
def make_greedy(preferences: Array, epsilon: float) -> None:
    """ε-greedy choice: all available actions share ε, and the best ones share the rest."""
    top = best(preferences)
    threshold = top - TIE * abs(top)
    available = ties = 0
    for preference in preferences:
        available += preference > -math.inf
        ties += preference >= threshold
    explore = epsilon / available
    log_explore = math.log(explore) if explore > 0 else -math.inf
    log_exploit = math.log(explore + (1 - epsilon) / ties)
    for action in range(len(preferences)):
        if preferences[action] > -math.inf:
            preferences[action] = log_exploit if preferences[action] >= threshold else log_explore


@trusted
def to_weights(preferences: Array) -> float:
    """Turn preferences into probabilities times a constant, in place, and return the constant."""
    top, total = best(preferences), 0.0
    for action in range(len(preferences)):
        preferences[action] = math.exp(preferences[action] - top)
        total += preferences[action]
    return total


@trusted
def draw(preferences: Array, uniform: float) -> int:
    """A softmax choice. It spoils `preferences`."""
    total = to_weights(preferences)
    if not total >= 1:
        raise ShapegymError("The agent's `prefer` gave NaN or infinity, so it cannot choose.")
    threshold, reached, choice = uniform * total, 0.0, 0
    for action in range(len(preferences) - 1):
        reached += preferences[action]
        choice += int(reached <= threshold)
    return choice


def choose(agent: Any, situation: Situation, stream: Any) -> int:
    arrive(agent, situation)
    if agent.n_hidden:
        agent.hidden = draw(weigh_hidden(agent, situation), stream.random())
    return draw(weigh(agent, situation), stream.random())


def waits(agent: Any, step: Step) -> bool:
    """Whether learning from a step must wait for the next choice."""
    return agent.on_policy and step.teaches and not (step.terminal or step.truncated)


def follow_up(agent: Any, previous: Step, situation: Situation, action: int) -> None:
    """Learn from the step that was waiting for this choice. A miss drops it."""
    if waits(agent, previous) and action != NO_ACTION:
        use_level(agent, previous.level)
        agent.learn(with_next_action(previous, action))
        use_level(agent, situation.level)


def conclude(agent: Any, step: Step) -> None:
    if step.action == NO_ACTION:
        meet_miss(agent, step)
    elif step.teaches and not waits(agent, step):
        if agent.on_policy and not step.terminal:
            step = with_next_action(step, favourite(agent, step.next_state))
        agent.learn(step)


def meet_miss(agent: Any, step: Step) -> None:
    if step.state >= 0:
        agent.miss(step.state)


def favourite(agent: Any, state: int) -> int:
    """Stands in for the choice that an episode cut short never came to."""
    choice = 0
    for action in range(1, agent.n_actions):
        if agent.prefer(state, action) > agent.prefer(state, choice):
            choice = action
    return choice


def with_next_action(step: Step, next_action: int) -> Step:
    return Step(
        step.state, step.stimulus, step.available, step.decision, step.level,
        step.action, step.reward, step.outcomes, step.next_state, next_action,
        step.terminal, step.truncated, step.teaches,
    )  # fmt: skip


def situation_of(step: Step) -> Situation:
    return Situation(step.state, step.stimulus, step.available, step.decision, step.level)


@trusted
def step_at(steps: Array, index: int) -> Step:
    """One row of an array of recorded steps."""
    row = steps[index]
    return Step(
        wide(row["state"]),
        wide(row["stimulus"]),
        row["available"],
        wide(row["decision"]),
        wide(row["level"]),
        wide(row["action"]),
        row["reward"],
        (row["outcome_0"], row["outcome_1"]),
        wide(row["next_state"]),
        NO_ACTION,
        row["terminal"],
        row["truncated"],
        row["teaches"],
    )
