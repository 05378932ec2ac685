"""Let a fitted agent play afresh the sessions that recorded subjects played."""

import copy
import itertools
from dataclasses import replace
from typing import Any

import gymnasium as gym
import numpy as np
import pandas as pd

from shapegym.analysis.recovery import playing_space
from shapegym.analysis.scoring import Player, as_recorded, joined
from shapegym.core.errors import ShapegymError
from shapegym.core.maths import Array
from shapegym.core.recorded import Recorded
from shapegym.core.space import Space
from shapegym.core.streams import spawn
from shapegym.core.task import Task
from shapegym.engine.simulation import Keys

BLOCK_STRIDE = 1_000_003  # keeps the streams of a subject's blocks apart


def rows_of(recorded: Recorded, rows: Array | slice) -> Recorded:
    columns = {name: values[rows] for name, values in recorded.columns.items()}
    parts = {name: getattr(recorded, name)[rows] for name in ("subject", "first", "row")}
    return replace(recorded, columns=columns, **parts)


class Sessions:
    """Some recorded subjects, with the task as each met it in each block."""

    def __init__(self, recorded: Recorded, table: pd.DataFrame, env: gym.Env[Any, Any] | None):
        self.recorded, self.table, self.env = recorded, table, env
        self.starts = np.flatnonzero(recorded.first)
        self.ends = np.append(self.starts[1:], len(recorded))
        self.has_blocks = len(self.starts) > len(recorded.subjects)
        # Blocks that met the same schedule share a simulator.
        self.schedules: dict[Any, tuple[Task, list[int]]] = {}
        if env is None and not recorded.task.episodic:
            for index, (start, end) in enumerate(zip(self.starts, self.ends, strict=True)):
                task = recorded.task.as_played(rows_of(recorded, slice(start, end)))
                self.schedules.setdefault(_contents(task), (task, []))[1].append(index)

    def on_own_schedule(self, space: Space) -> bool:
        """Blocks are played one by one, which an agent that carries learning over cannot do."""
        carries = self.has_blocks and space.model.all_options()["carry_over"]
        return bool(self.schedules) and not carries

    def replay(
        self, space: Space, values: Array, numbers: Array, repeats: int, seed: int, small: bool
    ) -> Recorded:
        """All the subjects once for each repeat, given their `values` and places in the study."""
        units = numbers + (np.arange(repeats)[:, None] << 32)  # repeats × subjects
        play = self._by_block if self.on_own_schedule(space) else self._whole
        return play(space, values, units, seed, small)

    def _by_block(
        self, space: Space, values: Array, units: Array, seed: int, small: bool
    ) -> Recorded:
        recorded, repeats = self.recorded, len(units)
        owner, trial = recorded.subject[self.starts], recorded["trial"].astype(np.int64)
        nth = np.arange(len(owner)) - np.searchsorted(owner, owner)
        playing, by_block = self._parameters(space, values, self.starts, self.ends)
        block_of = np.cumsum(recorded.first) - 1
        columns: dict[str, Array] = {}
        player = Player(playing, small=small)
        for task, blocks in self.schedules.values():
            keys = Keys.of(seed, units[:, owner[blocks]].ravel())
            keys = Keys(*(key ^ np.tile(nth[blocks] * BLOCK_STRIDE, repeats) for key in keys))
            played, _ = player(task, np.tile(by_block[blocks], (repeats, 1)), keys)
            rows = np.concatenate([np.arange(self.starts[b], self.ends[b]) for b in blocks])
            source = np.searchsorted(blocks, block_of[rows]) * task.trials + trial[rows]
            for name, column in played.items():
                if name not in columns:
                    columns[name] = np.empty((repeats, len(recorded)))
                columns[name][:, rows] = column.reshape(repeats, -1)[:, source]
        columns["block"][:] = recorded["block"]
        # What a subject missed counts on neither side.
        for name in (*recorded.task.action_columns(), "reward", *recorded.task.columns()):
            if name in recorded:
                columns[name][:, np.isnan(recorded[name])] = np.nan
        n_subjects = len(recorded.subjects)
        return Recorded(
            recorded.task,
            {name: column.ravel() for name, column in columns.items()},
            range(repeats * n_subjects),
            (np.arange(repeats)[:, None] * n_subjects + recorded.subject).ravel(),
            np.tile(recorded.first, repeats),
            np.tile(recorded.row, repeats),
        )

    def _whole(self, space: Space, values: Array, units: Array, seed: int, small: bool) -> Recorded:
        """Sessions as long as the subjects', on the task's own schedules."""
        recorded = self.recorded
        bounds = np.searchsorted(recorded.subject, np.arange(len(recorded.subjects) + 1))
        playing, values = self._parameters(space, values, bounds[:-1], bounds[1:])
        player, sessions = Player(playing, self.env, small), []
        for subject, rows in enumerate(itertools.starmap(slice, itertools.pairwise(bounds))):
            task, episodes = copy.copy(recorded.task), None
            if self.env is None:
                task.trials = min(task.trials, int(recorded["trial"][rows].max()) + 1)
                task.blocks = min(task.blocks, int(recorded.first[rows].sum()))
            elif task.episodic:
                ended = recorded["terminated"][rows] + recorded["truncated"][rows] > 0
                episodes = 1 + int(ended[:-1].sum())
            repeated = np.tile(values[subject], (len(units), 1))
            sessions.append(player(task, repeated, Keys.of(seed, units[:, subject]), episodes))
        lengths = np.concatenate([length for _, length in sessions])
        played = as_recorded(recorded.task, joined([columns for columns, _ in sessions]), lengths)
        subject, repeat = np.divmod(played.subject, len(units))
        played.subject = repeat * len(sessions) + subject
        return rows_of(played, np.argsort(played.subject, kind="stable"))

    def surplus(self, seed: int) -> Array:
        """What each recorded choice was paid, less what the task pays for it when it is repeated.

        Unless this averages 0, the task is not set up as the subjects met it.
        """
        actions = np.stack([self.recorded[n] for n in self.recorded.task.action_columns()], axis=1)
        surplus = []
        for played, blocks in self.schedules.values():
            task = copy.deepcopy(played)
            for start, end in zip(self.starts[blocks], self.ends[blocks], strict=True):
                task._seed(int(spawn(seed, "repeat", self.recorded.row[start : start + 1])[0]))
                task._begin()
                skipped = int(self.recorded["trial"][start])
                paid = []
                made = np.nan_to_num(actions[start:end]).astype(int).ravel().tolist()
                for action in [0] * skipped * task.decisions + made:
                    paid.append(task.step(action))
                    task._move_on()
                by_trial = np.array(paid[task.decisions - 1 :: task.decisions][skipped:])
                answered = ~np.isnan(actions[start:end]).any(axis=1)
                surplus.append((self.recorded["reward"][start:end] - by_trial)[answered])
        joint = np.concatenate(surplus or [np.empty(0)])
        return joint[~np.isnan(joint)]

    def _parameters(
        self, space: Space, values: Array, starts: Array, ends: Array
    ) -> tuple[Space, Array]:
        """The model as it is simulated, and its values in each stretch of rows.

        A parameter that is split by a column which holds one level throughout each stretch takes
        that level's value. Any other split is left to the task, which must know the column.
        """
        model, recorded = space.model, self.recorded
        steady = {}
        for column, levels in space.levels.values.items():
            codes = pd.Index(levels).get_indexer(self.table[column].iloc[recorded.row])
            codes = np.where((codes < 0) | (recorded.row < 0), np.nan, codes)
            low, high = np.fmin.reduceat(codes, starts), np.fmax.reduceat(codes, starts)
            if not (low < high).any():
                steady[column] = [levels[int(code)] for code in np.nan_to_num(low)]
        by = {name: column for name, column in model.by.items() if column not in steady}
        try:
            unsplit = replace(model, by=by, fixed={}, bounds={}, priors={})
            playing = playing_space(unsplit, recorded.task)
        except ShapegymError as error:
            raise ShapegymError(f"{model.label} cannot be simulated afresh. {error}") from None
        own = values[recorded.subject[starts]]
        chosen = np.zeros((len(starts), len(playing.names)))
        for at, name in enumerate(playing.names):
            column = model.by.get(name) or model.by.get(name.rstrip("0123456789"))
            if column in steady:
                which = [space.names.index(f"{name}_{level}") for level in steady[column]]
                chosen[:, at] = own[np.arange(len(starts)), which]
            elif name in space.names:
                chosen[:, at] = own[:, space.names.index(name)]
        return playing, np.nan_to_num(chosen)  # empty at the levels that a subject never met


def _contents(task: Task) -> tuple[Any, ...]:
    """The numbers and arrays on which a task plays."""
    return tuple(
        (name, np.asarray(value).tobytes())
        for name, value in vars(task).items()
        if isinstance(value, np.ndarray | np.generic | int | float | str)
    )
