"""A Gymnasium environment in which the agent chooses the next job to start."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import islice
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from .cluster import Job, Message
from .program import FilePath, Program, Settings, flags_of
from .scheduler import Scheduler

Observation = NDArray[np.float32]
Info = dict[str, Any]

FEATURES = ("present", "has_room", "gpus", "bundles", "waited", "time_limit")
"""The columns of a job's row in an observation."""

_HOUR = 3600


def _seconds_waited(state: Scheduler, turn: Message) -> float:
    """Return the job-seconds waited between the last turn that a scheduler has learnt and the next."""
    since = dict.fromkeys(state.waiting, state.now)
    waited: float = 0
    for event in turn.get("events", ()):
        waited += event["at"] - since.pop(event["job"], event["at"])
        if event["event"] == "waiting":
            since[event["job"]] = event["at"]
    return waited + sum(float(turn["now"]) - began for began in since.values())


class SchedulingEnv(gymnasium.Env[Observation, int]):
    """One episode is one run. The run's placement chooses the nodes.

    An observation has a row of FEATURES for each of the `window` jobs that have waited longest, and a last row
    for the cluster: 1, the share of GPUs that are free, the free GPUs, and the numbers of waiting jobs, running
    jobs and open nodes. Counts and hours are given as log(1 + x).

    Action i starts job i. The action `window`, or a job with no room, lets time pass, except that the oldest job
    with room starts if nothing runs. The agent is asked only when some job in its window has room.
    `info["action_mask"]` marks the actions that make sense.

    The reward is minus the job-hours waited since the last step, by jobs that have been admitted. The last step's
    `info["summary"]` is the result. Passing while only endless jobs run may leave the rest unschedulable, unpunished.
    """

    def __init__(self, scenario: FilePath | None = None, settings: Settings | None = None, window: int = 8) -> None:
        self.window = window
        self.action_space = gymnasium.spaces.Discrete(window + 1)
        self.observation_space = gymnasium.spaces.Box(0, 100, (window + 1, len(FEATURES)), np.float32)
        self._files = [] if scenario is None else [scenario]
        self._flags = flags_of(settings or {})
        self._program: Program | None = None
        self._turns: Iterator[Message] = iter(())
        self._state = Scheduler()
        self._jobs: list[Job] = []
        self._has_room: list[bool] = []

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Observation, Info]:
        """Begin a run. Its own seed is drawn from the environment's, and `options` are more settings."""
        super().reset(seed=seed)
        self.close()
        flags = [*self._flags, *flags_of({"seed": self.np_random.integers(2**31), **(options or {})})]
        self._program = Program(["run", *flags], self._files, asks_us=True)
        self._turns, self._state = self._program.turns(), Scheduler()
        self._await_choice(self._program)
        if not any(self._has_room):
            self._program.result()
            raise ValueError("no job of this scenario ever has room, so there is nothing to decide")
        return self._observation(), self._info()

    def step(self, action: int) -> tuple[Observation, float, bool, bool, Info]:
        if self._program is None or not any(self._has_room):
            raise gymnasium.error.ResetNeeded("call reset before step")
        if 0 <= action < len(self._jobs) and self._has_room[action]:
            self._state.start(self._jobs[action])
        elif not self._state.running:  # else the run would give the jobs up, and end the penalty
            self._state.start(self._jobs[self._has_room.index(True)])
        self._program.answer(self._state.pop_reply())
        waited = self._await_choice(self._program)
        info, over = self._info(), not any(self._has_room)
        if over:
            info["summary"] = self._program.result()
        return self._observation(), -waited, over, False, info

    def close(self) -> None:
        if self._program is not None:
            self._program.close()
            self._program = None

    def _await_choice(self, program: Program) -> float:
        """Play until a job in the window has room or the run is over. Return the job-hours waited meanwhile."""
        state = self._state
        waited: float = 0
        for turn in self._turns:
            waited += _seconds_waited(state, turn) / _HOUR
            state.learn(turn)
            self._jobs = list(islice(state.waiting.values(), self.window))
            self._has_room = [state.has_room(job) for job in self._jobs]
            if any(self._has_room):
                return waited
            program.answer(state.pop_reply())
        self._jobs, self._has_room = [], []
        return waited

    def _observation(self) -> Observation:
        state = self._state
        rows = np.zeros((self.window + 1, len(FEATURES)), np.float32)
        for i, job in enumerate(self._jobs):
            bundles = sum(b.count for b in job.bundles)
            sizes = job.gpu, bundles, (state.now - job.submit) / _HOUR, (job.time_limit or 0) / _HOUR
            rows[i] = [1, self._has_room[i], *map(math.log1p, sizes)]
        nodes = [node for node in state.nodes.values() if node.open]
        free, gpus = sum(node.gpu for node in nodes), sum(state.types[node.type].gpu for node in nodes)
        counts = free, len(state.waiting), len(state.running), len(nodes)
        rows[-1] = [1, free / gpus if gpus else 0, *map(math.log1p, counts)]
        return rows

    def _info(self) -> Info:
        mask = np.zeros(self.window + 1, np.int8)
        mask[: len(self._has_room)] = self._has_room
        mask[-1] = 1
        return {"action_mask": mask}
