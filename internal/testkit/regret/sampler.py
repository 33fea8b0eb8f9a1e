"""Runs Optuna's samplers for the program in this folder, over JSON lines.

It reads a study, and then for each trial writes a point and reads its score, or null for a failure.
"""

import json
import sys
import warnings
from typing import Any

import optuna


def sampler(name: str, seed: int) -> optuna.samplers.BaseSampler:
    if name == "gp":
        return optuna.samplers.GPSampler(seed=seed)
    return optuna.samplers.TPESampler(seed=seed, multivariate=name == "multivariate-tpe")


def suggest(trial: optuna.Trial, parameter: dict[str, Any]) -> float:
    name = parameter["name"]
    log = parameter.get("distribution") == "logUniform"
    if parameter["type"] == "categorical":
        return float(parameter["list"].index(trial.suggest_categorical(name, parameter["list"])))
    if parameter["type"] == "int":
        return float(trial.suggest_int(name, int(parameter["min"]), int(parameter["max"]), log=log))
    return float(trial.suggest_float(name, float(parameter["min"]), float(parameter["max"]), log=log))


def run(request: dict[str, Any]) -> None:
    study = optuna.create_study(sampler=sampler(request["sampler"], request["seed"]))
    for _ in range(request["trials"]):
        trial = study.ask()
        print(json.dumps([suggest(trial, p) for p in request["parameters"]]), flush=True)
        score = json.loads(sys.stdin.readline())
        if score is None:
            study.tell(trial, state=optuna.trial.TrialState.FAIL)
        else:
            study.tell(trial, score)


warnings.simplefilter("ignore")
optuna.logging.set_verbosity(optuna.logging.ERROR)
while line := sys.stdin.readline():
    run(json.loads(line))
