"""The command that Rehearse runs for a scheduler in the process that started it. It passes lines to and fro.

Its argument is the number of an inherited socket.
"""

import socket
import sys


def main() -> None:
    link = socket.socket(fileno=int(sys.argv[1]))
    replies = link.makefile("rb")
    for turn in sys.stdin.buffer:
        link.sendall(turn)
        reply = replies.readline()
        if not reply:
            return
        sys.stdout.buffer.write(reply)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
