import os
import shlex
import sys
from contextlib import closing
from pathlib import Path

import pytest

import rehearse
from rehearse.program import Program


def test_a_run_gives_its_summary_and_jobs(scenario: Path) -> None:
    result = rehearse.run(scenario, {"policy": "sjf", "rescheduler": False})
    assert result.summary["makespan_s"] == 650
    assert [(job["id"], job["wait_s"], job["deadline_s"]) for job in result.jobs] == [
        ("007", 0, None),
        ("long", 140, None),
        ("short", 80, None),
    ]


def test_a_comparison_has_a_row_for_each_run(scenario: Path) -> None:
    rows = rehearse.compare(scenario, vary={"nodes.n.count": [1, 3]}, seeds=[1, 2])
    assert [(row["nodes.n.count"], row["seed"], row["wait_s.max"]) for row in rows] == [
        ("1", 1, 580),
        ("1", 2, 580),
        ("3", 1, 0),
        ("3", 2, 0),
    ]


def test_bad_input_raises_the_programs_message(scenario: Path) -> None:
    with pytest.raises(rehearse.RehearseError, match="did you mean"):
        rehearse.run(scenario, {"polcy": "fifo"}, scheduler=rehearse.Scheduler())


def test_a_missing_program_is_named(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("REHEARSE", "no-such-program")
    with pytest.raises(rehearse.RehearseError, match="not found"):
        rehearse.run()


class LeastLeftFirst(rehearse.Scheduler):
    knows_run_times = True

    def schedule(self) -> None:
        if not self.waiting:
            return
        job = min(self.waiting.values(), key=lambda job: job.remaining or 0)
        if self.has_room(job):
            self.start(job, [0])
        elif job.id == "short":
            self.preempt(next(iter(self.running.values())))


def test_a_scheduler_runs_in_this_process(scenario: Path) -> None:
    result = rehearse.run(scenario, {"preemption.cost": 0}, scheduler=LeastLeftFirst())
    assert {job["id"]: job["end_s"] for job in result.jobs} == {"007": 150, "short": 70, "long": 650}
    assert result.summary["knows_run_times"]


def test_a_schedulers_own_exception_reaches_the_caller(scenario: Path) -> None:
    with pytest.raises(NotImplementedError):
        rehearse.run(scenario, scheduler=rehearse.Scheduler())


def test_the_example_places_shares_and_gangs_itself(examples: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("PYTHONPATH", os.path.dirname(rehearse.__path__[0]))
    command = shlex.join([sys.executable, str(examples / "python/shortest_first.py")])
    settings = {"policy": "fifo", "workload.rows": "0:300", "workload.load": 3}
    fifo, ours = rehearse.compare(examples / "cluster/scheduler.yaml", settings, commands=[command])
    assert ours["jobs.completed"] == 300
    assert ours["wait_s.mean"] < fifo["wait_s.mean"]


class Eager(rehearse.Scheduler):
    def schedule(self) -> None:
        for job in self.waiting.values():
            self.start(job)


def test_a_scheduler_serves_one_timing_of_one_run(examples: Path) -> None:
    scenario, scheduler = examples / "karpenter/scenario.yaml", Eager()
    summary = rehearse.run(scenario, scheduler=scheduler).summary
    assert summary["jobs"]["completed"] == 80
    assert "Only one timing" in " ".join(summary["notes"])
    with pytest.raises(ValueError, match="earlier run"):
        rehearse.run(scenario, scheduler=scheduler)


class FirstWithRoom(rehearse.Scheduler):
    def schedule(self) -> None:
        for job in filter(self.has_room, self.waiting.values()):
            self.start(job)
            return


@pytest.mark.parametrize(
    ("first", "stuck"),
    [
        ("strategy: SPREAD, bundles: [{GPU: 3, count: 2}]", "gpus: 1, exclusive: true"),
        ("strategy: SPREAD, bundles: [{GPU: 3, count: 2}]", "strategy: STRICT_PACK, bundles: [{GPU: 1, count: 2}]"),
        ("gpus: 4", "strategy: STRICT_SPREAD, bundles: [{GPU: 1, count: 2}]"),
        ("bundles: [{memory: 1000000000001, count: 2}]", "bundles: [{memory: 1000000000000}]"),
    ],
)
def test_has_room_agrees_with_the_placement(tmp_path: Path, first: str, stuck: str) -> None:
    jobs = tmp_path / "jobs.yaml"
    jobs.write_text("jobs:\n" + "".join(f"- {{duration: 100, {job}}}\n" for job in (first, stuck, "gpus: 1")))
    settings = {"nodes.n.count": 2, "nodes.n.gpu": 4, "nodes.n.memory": 2 * 10**12, "workload": jobs}
    assert [job["wait_s"] for job in rehearse.run(None, settings, scheduler=FirstWithRoom()).jobs] == [0, 100, 0]


def test_closing_the_program_stops_its_commands(scenario: Path, tmp_path: Path) -> None:
    pipe = tmp_path / "pid"
    os.mkfifo(pipe)
    command = f"echo $$ > {shlex.quote(str(pipe))}; exec sleep 60"
    with closing(Program(["compare", "--policy=fifo", f"--policy-command={command}"], [scenario])):
        pid = int(pipe.read_text())
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)
