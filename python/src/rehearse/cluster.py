"""Jobs and nodes as a scheduler sees them. Times are in seconds, and memory is in bytes."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

Message = dict[str, Any]

# Amounts are multiples of a ten-thousandth, and are divided as whole numbers of those.
_PARTS = 10_000


@dataclass(slots=True)
class NodeType:
    """A kind of node, and what each has."""

    name: str
    gpu: float
    cpu: float
    memory: float
    named: dict[str, float]
    gpu_model: str
    labels: dict[str, str]

    @classmethod
    def read(cls, m: Message) -> NodeType:
        named, labels = m.get("named", {}), m.get("labels", {})
        return cls(m["name"], m["gpu"], m["cpu"], m["memory"], named, m.get("gpu_model", ""), labels)


@dataclass(slots=True)
class Bundles:
    """`count` equal sets of resources, none of which can span nodes. Less than one GPU is a share of one."""

    count: int
    gpu: float
    cpu: float
    memory: float
    named: dict[str, float]
    types: list[int] | None
    """The node types that it may use, or None for all."""

    @classmethod
    def read(cls, m: Message) -> Bundles:
        return cls(m["count"], m["gpu"], m["cpu"], m["memory"], m.get("named", {}), m.get("types"))


@dataclass(slots=True)
class Node:
    """What is free on a node."""

    number: int
    type: int
    """Its position in `Scheduler.types`."""
    open: bool
    gpu: float
    cpu: float
    memory: float
    named: dict[str, float]
    shares: list[float]
    """What is free of each GPU that is partly taken. `gpu` includes those."""

    @classmethod
    def read(cls, m: Message) -> Node:
        named, shares = m.get("named", {}), m.get("shares", [])
        return cls(m["node"], m["type"], m["open"], m["gpu"], m["cpu"], m["memory"], named, shares)

    def room_for(self, bundles: Bundles) -> int:
        """Return how many of some bundles the node could take now, at most their count."""
        if not self.open or bundles.types is not None and self.type not in bundles.types:
            return 0
        pairs = [(self.cpu, bundles.cpu), (self.memory, bundles.memory)]
        pairs += [(self.named.get(name, 0), amount) for name, amount in bundles.named.items()]
        counts = [_times(free, each) for free, each in pairs if each > 0]
        whole = round(self.gpu - sum(self.shares))
        if bundles.gpu >= 1:
            counts.append(_times(whole, bundles.gpu))
        elif bundles.gpu > 0:
            counts.append(whole * _times(1, bundles.gpu) + sum(_times(free, bundles.gpu) for free in self.shares))
        return min([bundles.count, *counts])


def _times(free: float, each: float) -> int:
    return round(free * _PARTS) // round(each * _PARTS)


@dataclass(slots=True, eq=False)
class Job:
    """A job that waits or runs. `time_limit` and `deadline` are None if it has none."""

    number: int
    id: str
    queue: str
    user: str
    account: str
    priority: int
    pool: int
    """Numbers the queues that have nodes of their own. All others are pool 0."""
    submit: float
    time_limit: float | None
    deadline: float | None
    remaining: float | None
    """Its true run time when it last began to wait, for a scheduler that sets `knows_run_times`."""
    bundles: list[Bundles]
    strategy: str
    exclusive: bool
    nodes: list[int] = field(default_factory=list)
    """While it runs, the node of each bundle."""
    since: float = 0
    """When it last began to wait, started, moved or ended, which may be before the turn that says so."""

    @classmethod
    def read(cls, m: Message) -> Job:
        owner = m.get("queue", ""), m.get("user", ""), m.get("account", ""), m.get("priority", 0)
        times = m["submit"], m.get("time_limit"), m.get("deadline"), m.get("remaining")
        bundles = [Bundles.read(b) for b in m["bundles"]]
        return cls(m["job"], m["id"], *owner, m["pool"], *times, bundles, m.get("strategy", ""), "exclusive" in m)

    @property
    def gpu(self) -> float:
        """The GPUs of all its bundles together."""
        return sum(b.count * b.gpu for b in self.bundles)
