"""Runs the ElasticFlow artifact's simulator on the trace of its paper's Figure 8a."""
import os
import runpy
import sys
from unittest import mock

checkout, out = sys.argv[1:]
os.chdir(os.path.join(checkout, "ElasticFlow", "scheduler"))
sys.path.insert(0, ".")
# Simulation uses neither the solver nor the RPC modules, so no server starts.
for unused in ("cvxpy", "runtime", "runtime.rpc"):
    sys.modules[unused] = mock.MagicMock()
sys.argv = [
    "scheduler.py", "--cluster_spec=cluster_specs/n16g4.csv", "--scheme=elastic",
    "--trace_file=../traces_for_ElasticFlow/elasticVpollux_e.csv", "--schedule=ef-accessctrl",
    "--log_path=" + out, "--simulation=True", "--scheduling_slot=60", "--gpu_type=T4"]
runpy.run_path("scheduler.py", run_name="__main__")
