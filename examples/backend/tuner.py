"""A tuner's loop against `rehearse backend`: keep four slots busy, and retry what fails."""

import json
import random
import subprocess

backend = subprocess.Popen(["rehearse", "backend"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def call(op, **arguments):
    print(json.dumps({"op": op, **arguments}), file=backend.stdin, flush=True)
    reply = json.loads(backend.stdout.readline())
    if "error" in reply:
        raise RuntimeError(reply["error"])
    return reply["result"]


random.seed(1)
call("new", options={"max_concurrency": 4, "internal_clock": 0, "crash_rate": 0.2, "seed": 1})
submitted = 0
while (counts := call("counts"))["completed"] < 20:
    if counts["running"] < 4 and counts["running"] + counts["completed"] < 20:
        call("run_trial", index=submitted, runtime=random.uniform(600, 1800))
        submitted += 1
    else:
        call("advance")

print(f"20 results took {submitted} trials and {call('time') / 3600:.1f} hours")
backend.communicate()  # it ends when its input does
