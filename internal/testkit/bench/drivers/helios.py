"""Replays JOBS on VCS under the Helios simulator's own FIFO and placement classes."""
import logging
import os
import sys

import pandas

checkout, vcs, jobs, out = sys.argv[1:]
sys.path.insert(0, os.path.join(checkout, "framework", "QSSF Service"))
from cluster import VC
from job import Job, Trace
from policies.fifo import FirstInFirstOut

table = pandas.read_csv(jobs).assign(
    user="", jobname="", cpu_num=0, state="COMPLETED", start_time=sys.maxsize,
    end_time=sys.maxsize, ckpt_times=0, queue=0, jct=0, status=None)
table["remain"] = table["duration"]
trace = Trace()
for _, row in table.iterrows():
    trace.append_job(Job(row))
for name, nodes in pandas.read_csv(vcs).values:
    FirstInFirstOut(trace, VC(name, nodes, 8, 96), "consolidate", out, logging.getLogger(), 0).simulate()
