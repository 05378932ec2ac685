"""Play an agent through `reset` and `step`, in Python: any environment, wrapped or not."""

import copy
from typing import Any, cast

import gymnasium as gym

from shapegym.core.agent import Situation, Step
from shapegym.core.errors import ShapegymError
from shapegym.core.maths import Array
from shapegym.core.space import Space
from shapegym.core.streams import new_stream
from shapegym.core.task import ALL_ACTIONS, Task
from shapegym.engine.instance import build_agent
from shapegym.engine.simulation import Keys, table_columns
from shapegym.engine.trial import NO_ACTION, NO_STEP, begin_block, choose, conclude, follow_up
from shapegym.tasks.foreign import ForeignTask


class GymLoop:
    """One model in one environment. On our tasks it gives the compiled simulator's very trials."""

    def __init__(self, space: Space, task: Task, env: gym.Env[Any, Any], episodes: int | None):
        self.space, self.task, self.env, self.episodes = space, task, env, episodes
        self.foreign = task if isinstance(task, ForeignTask) else None
        self.inner = cast(Any, env.unwrapped)
        self.live: Any = task if self.foreign else self.inner.task
        self.view = space.model.view_in(task).index
        self.blank = build_agent(space, task)
        self.agent = copy.deepcopy(self.blank)
        self.columns = table_columns(task, self.blank)

    def play(self, values: Array, keys: Keys, subject: int) -> list[dict[str, Any]]:
        """One subject's trials, given its parameters."""
        task, agent, stream = self.task, self.agent, new_stream(keys.choice[subject])
        now = self._situation(self.env.reset(seed=int(keys.task[subject]))[0])
        rows: list[dict[str, Any]] = []
        row: dict[str, Any] = {}
        block, episode, began, previous = -1, 0, 0, NO_STEP
        actions = task.action_columns()
        while True:
            if self.live.block != block:
                block = self.live.block
                key = int(keys.agent[subject]) + block
                begin_block(agent, self.blank, values[self.space.slots], now.level, block == 0, key)
            action = choose(agent, now, stream)
            follow_up(agent, previous, now, action)
            sent = action + (self.foreign.first_action if self.foreign else 0)
            observation, reward, terminated, truncated, _ = self.env.step(sent)
            if self.foreign:
                self.foreign.check_length(len(rows) + 1 - began)
            following = self._situation(observation)
            ended = terminated or truncated
            last = not task.episodic and (ended or self.live.block != block)
            truncated = task.episodic and (truncated or len(rows) + 1 == task.trials)
            truncated = bool(truncated and not terminated)
            row |= {"block": 0, "trial": len(rows)} if self.foreign else self.inner.latest
            row |= {
                "stimulus": now.stimulus,
                actions[now.decision]: action,
                "reward": float(reward),
                "episode": episode,
                "next_stimulus": following.stimulus,
                "terminated": bool(terminated),
                "truncated": truncated,
                "true_hidden": agent.hidden,
            }
            previous = Step(
                *now,
                action,
                row["reward"],
                self._outcomes(row, now.decision),
                now.state if last else following.state,
                NO_ACTION,
                bool(last or terminated),
                truncated,
                task.last_trial_teaches or not last,
            )
            conclude(agent, previous)
            if now.decision == task.decisions - 1:
                rows.append(row)
                row = {}
            now = following
            if ended or truncated:
                episode, began = episode + 1, len(rows)
                spent = len(rows) >= task.trials or self.live.over
                if spent or episode == self.episodes or not task.episodic:
                    return rows
                now = self._situation(self.env.reset()[0])

    def _situation(self, observation: Any) -> Situation:
        live = self.live
        if self.foreign:
            live.stimulus = self.foreign.number(observation)
            available = ALL_ACTIONS
        elif observation == live.observe():
            available = live.available()
        else:
            raise ShapegymError(
                f"A wrapper changes {self.task.name}'s observations without saying so. "
                "Derive it from gymnasium.ObservationWrapper."
            )
        levels = self.space.levels
        level = levels.number({name: getattr(live, name) for name in levels.values})
        return Situation(self.view(live), live.observe(), available, live.decision, level)

    def _outcomes(self, row: dict[str, Any], decision: int) -> tuple[float, float]:
        """The task has moved on, so they are read from its row."""
        if type(self.task).outcomes is Task.outcomes:
            return 0.0, 0.0
        then = copy.copy(self.live)
        vars(then).update({name: row[name] for name in self.task.columns()}, decision=decision)
        first, second = then.outcomes()
        return float(first), float(second)
