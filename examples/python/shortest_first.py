"""A scheduler on the package's base class. It starts the job with the shortest time limit, on the fullest nodes.

python examples/python/shortest_first.py examples/cluster/scheduler.yaml
rehearse run examples/cluster/scheduler.yaml --policy-command 'python examples/python/shortest_first.py'
"""

import math
import sys

import rehearse


class ShortestFirst(rehearse.Scheduler):
    def schedule(self) -> None:
        for job in sorted(self.waiting.values(), key=lambda job: job.time_limit or math.inf):
            if self.has_room(job):
                self.start(job, self.fullest_nodes(job))
                return

    def fullest_nodes(self, job: rehearse.Job) -> list[int] | None:
        """Return None, which leaves the choice to the run's placement, for a job that has rules of layout."""
        if len(job.bundles) > 1 or job.strategy or job.exclusive:
            return None
        bundles = job.bundles[0]
        nodes = sorted(self.nodes.values(), key=lambda node: node.gpu)
        return [node.number for node in nodes for _ in range(node.room_for(bundles))][: bundles.count]


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print("mean wait:", rehearse.run(sys.argv[1], scheduler=ShortestFirst()).summary["wait_s"]["mean"], "s")
    else:
        ShortestFirst().serve()
