"""First come, first served, with nothing but the standard library. It gives exactly what policy `fifo` does.

rehearse run examples/cluster/scheduler.yaml --policy-command 'python3 examples/python/fifo.py'
"""

import json
import sys
from bisect import insort
from collections import defaultdict
from typing import Any

# Trying a few jobs in one reply saves turns.
BATCH = 4
START = b'{"do":"start","job":%d,"blocks":true}'

Place = tuple[float, int, int]  # when the job was submitted, its rank in joining the queue, and its number


class Fifo:
    def __init__(self) -> None:
        self.queues: dict[int, list[Place]] = defaultdict(list)  # by pool
        self.places: dict[int, tuple[list[Place], Place]] = {}  # by job
        self.joined = 0

    def follow(self, event: dict[str, Any]) -> None:
        job = event["job"]
        if job in self.places:
            queue, place = self.places.pop(job)
            queue.remove(place)
        if event["event"] == "waiting":
            self.joined += 1
            queue, place = self.queues[event["pool"]], (event["submit"], self.joined, job)
            insort(queue, place)
            self.places[job] = queue, place

    def next_jobs(self, blocked: list[int]) -> list[Place]:
        queues = [queue for pool, queue in self.queues.items() if queue and pool not in blocked]
        if len(queues) > 1:  # pools may share nodes, so the oldest of all goes first
            return [min(queue[0] for queue in queues)]
        return queues[0][:BATCH] if queues else []


def main() -> None:
    fifo = Fifo()
    for line in sys.stdin:
        turn = json.loads(line)
        for event in turn.get("events", ()):
            fifo.follow(event)
        starts = [START % job for _, _, job in fifo.next_jobs(turn.get("blocked", []))]
        sys.stdout.buffer.write(b'{"in_order":true,"decisions":[%s]}\n' % b",".join(starts))
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
