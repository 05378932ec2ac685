"""Many copies of a task as one Gymnasium vector environment, stepped in one compiled loop."""

import copy
from collections.abc import Sequence
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from shapegym.core.arguments import whole_number
from shapegym.core.errors import ShapegymError, unknown
from shapegym.core.maths import Array
from shapegym.core.task import Task
from shapegym.engine.instance import build_task, bytes_in, generate
from shapegym.engine.kernel import Kernel, Many
from shapegym.envs.render import MODES, checked_mode, render
from shapegym.envs.single import ResetNeeded, checked_seed, has_mask, restart, task_from

MAX_ENVS = 1_000_000
MAX_BYTES = 4_000_000_000  # in the arrays of all copies
FEW = 16  # so few copies are stepped as Python, which spares the wait for numba

# What is done to a copy. An order that is not one of these is an action.
LEAVE, RESTART, SEED = -1, -2, -3


class Results(NamedTuple):
    observations: Array
    rewards: Array
    terminated: Array
    truncated: Array
    action_mask: Array


def advance(tasks: Any, orders: Array, seeds: Array, out: Results, columns: Any) -> None:
    """Carry out one order on each copy of the task."""
    for at in range(len(orders)):
        task, order = tasks[at], int(orders[at])
        if order >= 0:
            out.rewards[at] = task.step(order)
            task._report(columns, at)
            task._move_on()
            out.terminated[at], out.truncated[at] = task.terminated, task.truncated
        elif order != LEAVE:
            if order == SEED:
                task._seed(seeds[at])
                task.over = True
            restart(task)
        out.observations[at] = task.observe()
        for action in range(out.action_mask.shape[1]):
            out.action_mask[at, action] = task.available() >> action & 1


class TaskVectorEnv(gym.vector.VectorEnv[Array, Array, Array]):
    """`num_envs` copies of a task, each of which behaves just as a `TaskEnv` does.

    `autoreset_mode` is "NextStep", "SameStep" or "Disabled", as in Gymnasium. Under "NextStep",
    the step after an ending only resets: it is no trial, and `info["_trial"]` is False there.
    """

    metadata: dict[str, Any] = {  # noqa: RUF012
        "render_modes": list(MODES),
        "render_fps": 4,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }

    def __init__(
        self,
        num_envs: int,
        task: str | type[Task] | Task,
        render_mode: str | None = None,
        autoreset_mode: str | AutoresetMode = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        **arguments: Any,
    ) -> None:
        self.num_envs = whole_number("num_envs", num_envs, most=MAX_ENVS)
        self.task, self.render_mode = task_from(task, arguments), checked_mode(render_mode)
        try:
            self.autoreset_mode = AutoresetMode(autoreset_mode)
        except ValueError:
            modes = [mode.value for mode in AutoresetMode]
            raise unknown("autoreset_mode", autoreset_mode, modes) from None
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        size = num_envs * bytes_in(self.task)
        if size > MAX_BYTES:
            raise ShapegymError(
                f"{num_envs:,} copies of {self.task.name} would take {size:,} bytes, past the "
                f"limit of {MAX_BYTES:,}. Ask for fewer `num_envs` or `trials`."
            )
        self.single_action_space = gym.spaces.Discrete(self.task.n_actions)
        self.single_observation_space = gym.spaces.Discrete(self.task.n_stimuli)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        own = {name: column.dtype for name, column in self.task.columns().items()}
        self._columns: dict[str, type] = {"block": int, "trial": int} | own
        self._mask_size = self.task.n_actions if has_mask(self.task) else 0
        self._seeds = np.zeros(num_envs, np.uint64)
        self._seeded, self._ended = np.zeros(num_envs, bool), np.zeros(num_envs, bool)
        self._ready = False
        self._steps = np.zeros(num_envs, np.int64)  # in each episode, where they are limited
        self._limit = max_episode_steps
        if max_episode_steps is not None:
            whole_number("max_episode_steps", max_episode_steps)
        self._kernel = self._make_kernel()

    def _make_kernel(self) -> Kernel:
        lines = [f"columns[{i}][at] = self.{name}" for i, name in enumerate(self._columns)]
        player = build_task(self.task, {"_report": generate("columns, at", lines)})
        compiled = self.num_envs > FEW and self.render_mode is None
        return Kernel(advance, Many(player, self.num_envs), compile=compiled)

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Array, dict[str, Any]]:
        """Reset all copies, or those of `options["reset_mask"]`. Copy i gets `seed + i`."""
        chosen = np.asarray((options or {}).get("reset_mask", np.ones(self.num_envs, bool)))
        if chosen.shape != (self.num_envs,) or chosen.dtype != bool:
            raise ShapegymError(f"`reset_mask` must be an array of {self.num_envs} booleans.")
        seeds = self._each_seed(seed)
        given = np.array([each is not None for each in seeds])
        self._seeds = self.np_random.integers(2**63, size=self.num_envs, dtype=np.uint64)
        self._seeds[given] = [each % 2**64 for each in seeds if each is not None]
        orders = np.select([~chosen, given | ~self._seeded], [LEAVE, SEED], RESTART)
        out, _ = self._advance(orders)
        self._seeded, self._ended = self._seeded | chosen, self._ended & ~chosen
        self._ready = bool(self._seeded.all())
        return out.observations, self._mask_info(out, chosen)

    def _each_seed(self, seed: Any) -> list[int | None]:
        if isinstance(seed, Sequence | np.ndarray):
            if len(seed) != self.num_envs:
                raise ShapegymError(f"There are {len(seed)} seeds for {self.num_envs} `num_envs`.")
            return [checked_seed(each) for each in seed]
        first = checked_seed(seed)
        super().reset(seed=first)
        return [None if first is None else first + at for at in range(self.num_envs)]

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        actions, last = np.asarray(actions), self.task.n_actions - 1
        whole = actions.shape == (self.num_envs,) and actions.dtype.kind in "iu"
        # NumPy finds the place of an extreme several times as fast as its value.
        if not (whole and actions[actions.argmin()] >= 0 and actions[actions.argmax()] <= last):
            raise ShapegymError(
                f"The actions must be {self.num_envs} whole numbers from 0 to {last}, "
                f"not {actions!r}."
            )
        endings = np.count_nonzero(self._ended)
        if not self._ready or (endings and self.autoreset_mode is AutoresetMode.DISABLED):
            raise ResetNeeded("Some copy has no episode under way. Call reset() for it first.")
        orders = actions.astype(np.int64)
        if endings:
            orders[self._ended] = RESTART
        out, columns = self._advance(orders)
        stepped, self._ended = ~self._ended, out.terminated | out.truncated
        if self.autoreset_mode is AutoresetMode.SAME_STEP and self._ended.any():
            return self._restart_at_once(out, columns)
        info = _masked(columns, stepped) | self._mask_info(out, self._seeded)
        return out.observations, out.rewards, out.terminated, out.truncated, info

    def _restart_at_once(self, out: Results, columns: dict[str, Array]) -> Any:
        """The endings' observations and columns go to `final_obs` and `final_info`."""
        ended, self._ended = self._ended, np.zeros(self.num_envs, bool)
        fresh, _ = self._advance(np.where(ended, RESTART, LEAVE))
        final = _masked(copy.deepcopy(columns), ended) | self._mask_info(out, ended)
        observations = out.observations.astype(object)
        observations[~ended] = None
        info = _masked(columns, ~ended) | self._mask_info(fresh, self._seeded)
        info |= _masked({"final_obs": observations, "final_info": final}, ended)
        return fresh.observations, out.rewards, out.terminated, out.truncated, info

    def _advance(self, orders: Array) -> tuple[Results, dict[str, Array]]:
        n = self.num_envs
        mask = np.zeros((n, self._mask_size), np.int8)
        out = Results(
            np.empty(n, np.int64), np.zeros(n), np.zeros(n, bool), np.zeros(n, bool), mask
        )
        columns: dict[str, Array] = {k: np.zeros(n, dtype) for k, dtype in self._columns.items()}
        self._kernel(orders, self._seeds, out, tuple(columns.values()))
        if self._limit is not None:
            self._steps = np.where(orders < LEAVE, 0, self._steps + (orders >= 0))
            out.truncated[(orders >= 0) & (self._steps >= self._limit)] = True
        return out, columns

    def _mask_info(self, out: Results, among: Array) -> dict[str, Any]:
        return _masked({"action_mask": out.action_mask}, among) if self._mask_size else {}

    def render(self) -> tuple[Any, ...] | None:
        if self.render_mode is None:
            gym.logger.warn('To render, make the environment with render_mode="ansi", say.')
            return None
        if not self._ready:
            raise ResetNeeded("There is nothing to render yet. Call reset() first.")
        return tuple(render(task.scene(), self.render_mode) for task in self._copies())

    def _copies(self) -> Any:
        """The copies of the task: a list of them or, once compiled, their memory."""
        self._advance(np.full(self.num_envs, LEAVE))  # a kernel makes them at its first call
        return self._kernel.copies[0]

    # A kernel points into its own memory, so a copy of the environment needs a new one.

    def __getstate__(self) -> dict[str, Any]:
        copies = self._copies()
        contents = copies.memory if self._kernel.compiled else [vars(task) for task in copies]
        return vars(self) | {"_kernel": contents}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        contents, self._kernel = state["_kernel"], self._make_kernel()
        copies = self._copies()
        if self._kernel.compiled:
            copies.memory[:] = contents
        else:
            for task, attributes in zip(copies, contents, strict=True):
                vars(task).update(attributes)


def _masked(values: dict[str, Any], among: Array) -> dict[str, Any]:
    """Gymnasium's vector `info`, in which `_name` says which copies have a `name`."""
    return values | {f"_{name}": among.copy() for name in values}
