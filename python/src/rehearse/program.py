"""One process of the `rehearse` program."""

from __future__ import annotations

import json
import os
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from .cluster import Message

FilePath = str | os.PathLike[str]
Settings = Mapping[str, object]

_FAREWELL_S = 10


class RehearseError(Exception):
    """The program refused its input, or failed. The text is its own message."""


def text_of(value: object) -> str:
    """Return a setting's value as the command line spells it."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list | tuple):
        return ",".join(map(text_of, value))
    return str(value)


def flags_of(settings: Settings) -> list[str]:
    return [f"--set={key}={text_of(value)}" for key, value in settings.items()]


class Program:
    """Runs a command with `--json`. Close it, or use `contextlib.closing`."""

    def __init__(self, arguments: Sequence[str], files: Sequence[FilePath], *, asks_us: bool = False) -> None:
        """With `asks_us`, the caller is the scheduler, and must answer each of `turns`. That needs a Unix."""
        binary = shutil.which(os.environ.get("REHEARSE", "rehearse"))
        if binary is None:
            raise RehearseError("the rehearse program was not found; put it on PATH, or name it in REHEARSE")
        command = [binary, *arguments, "--json"]
        with ExitStack() as owned, ExitStack() as handed_over:
            self._stdout = owned.enter_context(tempfile.TemporaryFile())
            self._stderr = owned.enter_context(tempfile.TemporaryFile())
            inherited = []
            if asks_us:
                self._link, theirs = socket.socketpair()
                owned.enter_context(self._link)
                handed_over.enter_context(theirs)
                inherited = [theirs.fileno()]
                relay = [sys.executable, "-I", str(Path(__file__).with_name("relay.py")), str(theirs.fileno())]
                # The caller may be training, or stopped in a debugger.
                command += ["--policy-command", "exec " + shlex.join(relay), "--policy-timeout", "365d"]
                command.append("--policy-once")  # its state would be carried from one timing into the next
            self._process = subprocess.Popen(
                [*command, "--", *files],
                stdin=subprocess.DEVNULL,
                stdout=self._stdout,
                stderr=self._stderr,
                pass_fds=inherited,
            )
            self._owned = owned.pop_all()

    def turns(self) -> Iterator[Message]:
        """Yield turns until the run is over."""
        yield from map(json.loads, self._owned.enter_context(self._link.makefile("rb")))

    def answer(self, reply: Message) -> None:
        self._link.sendall(json.dumps(reply).encode() + b"\n")

    def result(self) -> Message:
        """Wait for the program, and return what it printed."""
        if self._process.wait() != 0:
            self._stderr.seek(0)
            raise RehearseError(self._stderr.read().decode(errors="replace").strip())
        self._stdout.seek(0)
        printed: Message = json.load(self._stdout)
        return printed

    def close(self) -> None:
        self._process.terminate()  # so that it stops the commands that it has started
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_FAREWELL_S)
        self._process.kill()
        self._process.wait()
        self._owned.close()
