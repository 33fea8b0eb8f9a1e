"""Run Rehearse's simulations from Python, and write schedulers for them.

It drives the `rehearse` program, which it finds in the variable REHEARSE or on PATH.
The Gymnasium environment is in `rehearse.gym`, which needs the extra of that name.
"""

from .cluster import Bundles, Job, Node, NodeType
from .program import RehearseError
from .runs import Result, Table, compare, run
from .scheduler import Scheduler

__all__ = ["Bundles", "Job", "Node", "NodeType", "RehearseError", "Result", "Scheduler", "Table", "compare", "run"]
