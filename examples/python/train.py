"""Learn a linear score of jobs by the cross-entropy method, in the Gymnasium environment.

python examples/python/train.py examples/cluster/scheduler.yaml [ROUNDS]
"""

import sys

import numpy as np
from numpy.typing import NDArray

from rehearse.gym import FEATURES, SchedulingEnv

TRIES, KEPT = 8, 3


def hours_waited(env: SchedulingEnv, weights: NDArray[np.float64]) -> float:
    """Play one episode, always starting the job with room that scores highest."""
    observation, info = env.reset(seed=0)
    total, over = 0.0, False
    while not over:
        scores = np.where(info["action_mask"][:-1], observation[:-1] @ weights, -np.inf)
        observation, reward, over, _, info = env.step(int(scores.argmax()))
        total -= reward
    return total


def main(scenario: str, rounds: int) -> None:
    env, random = SchedulingEnv(scenario), np.random.default_rng(0)
    mean, spread = np.zeros(len(FEATURES)), np.ones(len(FEATURES))
    print(f"oldest first: {hours_waited(env, mean):.1f} job-hours waited")
    for number in range(1, rounds + 1):
        tries = random.normal(mean, spread, (TRIES, len(FEATURES)))
        best = tries[np.argsort([hours_waited(env, weights) for weights in tries])[:KEPT]]
        mean, spread = best.mean(axis=0), best.std(axis=0) + 0.1
        print(f"round {number}: {hours_waited(env, mean):.1f} job-hours waited")
    env.close()


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]) if len(sys.argv) > 2 else 5)
