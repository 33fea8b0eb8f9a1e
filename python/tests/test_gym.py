import runpy
from contextlib import closing
from pathlib import Path

import pytest

pytest.importorskip("gymnasium")

from gymnasium.utils.env_checker import check_env

from rehearse.gym import SchedulingEnv


@pytest.mark.filterwarnings("error")
def test_gymnasiums_checker_passes(examples: Path) -> None:
    with closing(SchedulingEnv(examples / "cluster/scheduler.yaml", {"workload.rows": "0:50"})) as env:
        check_env(env, skip_render_check=True)


@pytest.mark.parametrize(("second", "waited"), [(0, 90 + 580), (1, 80 + 140), (8, 90 + 580)])
def test_the_rewards_add_up_to_the_waiting(scenario: Path, second: int, waited: int) -> None:
    with closing(SchedulingEnv(scenario)) as env:
        env.reset(seed=1)
        steps = [env.step(action) for action in (0, second, 0)]
    assert [step[2] for step in steps] == [False, False, True]
    assert sum(step[1] for step in steps) == pytest.approx(-waited / 3600)
    assert steps[-1][4]["summary"]["wait_s"]["mean"] == pytest.approx(waited / 3)


def test_the_training_example_runs(scenario: Path, examples: Path, capsys: pytest.CaptureFixture[str]) -> None:
    runpy.run_path(str(examples / "python/train.py"))["main"](str(scenario), 1)
    assert "round 1: 0." in capsys.readouterr().out


def test_the_reschedulers_moves_leave_the_rewards_right(examples: Path) -> None:
    settings = {"workload.rows": "0:300", "workload.load": 3, "rescheduler": True}
    with closing(SchedulingEnv(examples / "cluster/scheduler.yaml", settings)) as env:
        _, info = env.reset(seed=1)
        total, over = 0.0, False
        while not over:
            _, reward, over, _, info = env.step(int(info["action_mask"].argmax()))
            total += reward
    assert -total * 3600 == pytest.approx(300 * info["summary"]["wait_s"]["mean"], rel=1e-4)
