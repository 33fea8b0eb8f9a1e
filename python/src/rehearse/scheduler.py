"""The base class of a scheduler, which speaks the protocol of `--policy-command`."""

from __future__ import annotations

import json
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout

from .cluster import Job, Message, Node, NodeType

VERSION = 1


class Scheduler:
    """Keeps the state of the cluster. Override `schedule`, and call `start` and the like from it.

    Decisions are carried out when `schedule` returns, so the state shows them at the next turn. That comes at
    once if they changed anything and a job still waits, so it is enough to decide one thing at a time.
    """

    knows_run_times = False
    """Set it to be given `Job.remaining`. Results then say that the scheduler knew it."""

    def __init__(self) -> None:
        self.now = 0.0
        self.seed = 0
        self.types: list[NodeType] = []
        self.nodes: dict[int, Node] = {}
        self.waiting: dict[int, Job] = {}
        """By number, in the order in which they began to wait."""
        self.running: dict[int, Job] = {}
        self.blocked: Sequence[int] = ()
        """The pools that a start with `blocks` has held up at this instant."""
        self._reply: Message = {}

    def schedule(self) -> None:
        """Decide what to do now."""
        raise NotImplementedError

    def on_waiting(self, job: Job) -> None:
        """Learn that a job has arrived, or was stopped and waits again."""

    def on_ended(self, job: Job) -> None:
        """Learn that a job ran to its end at `job.since`. The ends after the last turn are never told."""

    def start(self, job: Job, nodes: Sequence[int] | None = None, *, blocks: bool = False) -> None:
        """Start a job with each bundle on a node, or else where the run's placement finds room.

        If that finds none, the job goes on waiting. With `blocks` it then holds up the later starts of its pool.
        """
        decision = self._decide("start", job)
        if nodes is not None:
            decision["nodes"] = list(nodes)
        if blocks:
            decision["blocks"] = True

    def preempt(self, job: Job) -> None:
        """Stop a running job, which keeps its progress and waits again."""
        self._decide("preempt", job)

    def move(self, job: Job, nodes: Sequence[int]) -> None:
        """Give each bundle of a running job a node."""
        self._decide("move", job)["nodes"] = list(nodes)

    def reject(self, job: Job, reason: str = "") -> None:
        """Drop a job for good."""
        self._decide("reject", job)["reason"] = reason

    def wake(self, at: float) -> None:
        """Ask for a turn at a later time. Of several calls in one turn, the earliest time counts."""
        self._reply["wake"] = min(at, self._reply.get("wake", at))

    def has_room(self, job: Job) -> bool:
        """Tell whether there is room for each kind of bundle on its own. Rules between pods may forbid a start."""
        nodes = list(self.nodes.values())
        if job.exclusive:
            busy = {number for other in self.running.values() for number in other.nodes}
            nodes = [node for node in nodes if node.number not in busy]
        if job.strategy == "STRICT_PACK":
            return any(all(node.room_for(b) == b.count for b in job.bundles) for node in nodes)
        if job.strategy == "STRICT_SPREAD":
            return all(sum(node.room_for(b) > 0 for node in nodes) >= b.count for b in job.bundles)
        return all(sum(node.room_for(b) for node in nodes) >= b.count for b in job.bundles)

    def serve(self) -> None:
        """Take turns on standard input until it ends. What `schedule` prints goes to standard error."""
        replies = sys.stdout
        with redirect_stdout(sys.stderr):
            for line in sys.stdin:
                replies.write(json.dumps(self.take_turn(json.loads(line))) + "\n")
                replies.flush()

    def take_turn(self, turn: Message) -> Message:
        """Return the reply to one turn."""
        self.learn(turn)
        if "version" not in turn:
            self.schedule()
        return self.pop_reply()

    def learn(self, turn: Message) -> None:
        """Bring the state up to date."""
        self.now = turn["now"]
        self.blocked = turn.get("blocked", ())
        if "version" in turn:
            self._greet(turn)
        for node in turn.get("nodes", ()):
            self.nodes[node["node"]] = Node.read(node)
        for event in turn.get("events", ()):
            self._follow(event)

    def pop_reply(self) -> Message:
        """Return what has been decided, and forget it."""
        reply, self._reply = self._reply, {}
        return reply

    def _decide(self, action: str, job: Job) -> Message:
        decision = {"do": action, "job": job.number}
        self._reply.setdefault("decisions", []).append(decision)
        return decision

    def _greet(self, turn: Message) -> None:
        if turn["version"] != VERSION:
            raise ValueError(f"rehearse speaks version {turn['version']} of the protocol; upgrade this package")
        if self.types:
            raise ValueError("this scheduler has the state of an earlier run; make a new one for each")
        self.seed = turn["seed"]
        self.types = [NodeType.read(t) for t in turn["types"]]
        self._reply["run_times"] = self.knows_run_times

    def _follow(self, event: Message) -> None:
        kind, number = event["event"], event["job"]
        if kind not in ("waiting", "started", "ended", "withdrawn"):
            return  # a later Rehearse may tell more
        job = self.waiting.pop(number, None) or self.running.pop(number, None)
        if job is None or "id" in event:
            job = Job.read(event)
        job.since = event["at"]
        if kind == "waiting":
            self.waiting[number] = job
            self.on_waiting(job)
        elif kind == "started":
            job.nodes = event["nodes"]
            self.running[number] = job
        elif kind == "ended":
            self.on_ended(job)
