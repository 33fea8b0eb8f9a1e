"""Run and compare scenarios."""

from __future__ import annotations

import csv
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .cluster import Message
from .program import FilePath, Program, Settings, flags_of, text_of
from .scheduler import Scheduler

Table = list[dict[str, Any]]
"""Rows by the names of their columns, as `pandas.DataFrame` and `csv.DictWriter` take them."""


@dataclass(frozen=True)
class Result:
    """One run."""

    summary: Message
    """What `rehearse run --json` prints."""
    jobs: Table
    """The rows of jobs.csv. An empty cell is None."""


def run(
    scenario: FilePath | None = None, settings: Settings | None = None, *, scheduler: Scheduler | None = None
) -> Result:
    """Replay a scenario file, settings such as `{"cluster": ..., "workload": ...}`, or both.

    A scheduler takes the place of the policy. It runs in this process, and serves only one run.
    """
    files = [] if scenario is None else [scenario]
    with tempfile.TemporaryDirectory() as out:
        arguments = ["run", *flags_of(settings or {}), "--out", out]
        with closing(Program(arguments, files, asks_us=scheduler is not None)) as program:
            if scheduler is not None:
                for turn in program.turns():
                    program.answer(scheduler.take_turn(turn))
            return Result(program.result(), _read_jobs(Path(out, "jobs.csv")))


def compare(
    scenarios: FilePath | Sequence[FilePath] = (),
    settings: Settings | None = None,
    *,
    vary: Mapping[str, Sequence[object]] | None = None,
    seeds: Sequence[int] = (),
    commands: Sequence[str] = (),
) -> Table:
    """Run every combination of the files, the varied values and the seeds, on all cores.

    Each of `commands` is one more policy, as with `--policy-command`. A row has one run's varied settings, its
    seed, and the figures of its summary, under keys such as `wait_s.mean`.
    """
    files = scenarios if isinstance(scenarios, Sequence) and not isinstance(scenarios, str) else [scenarios]
    arguments = ["compare", *flags_of(settings or {}), f"--seeds={text_of(list(seeds))}"]
    arguments += [f"--vary={key}={text_of(list(values))}" for key, values in (vary or {}).items()]
    arguments += [f"--policy-command={command}" for command in commands]
    with closing(Program(arguments, files)) as program:
        runs = program.result()["runs"]
    return [{**r["settings"], "seed": r["seed"], **dict(_figures(r["result"]))} for r in runs]


def _figures(summary: Message, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in summary.items():
        if isinstance(value, dict):
            yield from _figures(value, f"{prefix}{key}.")
        elif not isinstance(value, list):
            yield prefix + key, value


def _read_jobs(path: Path) -> Table:
    with path.open(newline="", encoding="utf-8-sig") as file:
        return [{column: _cell(column, text) for column, text in row.items()} for row in csv.DictReader(file)]


def _cell(column: str, text: str) -> float | str | None:
    if not text:
        return None
    if column in _TEXT_COLUMNS:
        return text
    try:
        return float(text)
    except ValueError:
        return text


# These stay text even where they look like numbers.
_TEXT_COLUMNS = frozenset({"id", "queue", "user", "account", "nodes"})
