"""A process that is sent JSON and writes lines. Threads wait, since Windows cannot
`select` on a pipe."""

import json
import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import suppress
from queue import Empty, Queue
from threading import Thread
from typing import Any

TICK = 0.05
# Windows cannot start a program without these.
SYSTEM_VARIABLES = ("SYSTEMROOT", "WINDIR")


class Child:
    """Whatever it does, no call here blocks, and little of its output is kept."""

    def __init__(
        self, command: list[str], environment: dict[str, str], folder: str, longest: int
    ) -> None:
        """A line is cut off once it is past `longest` bytes."""
        system = {k: os.environ[k] for k in SYSTEM_VARIABLES if k in os.environ}
        self.process: Any = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=system | environment,
            cwd=folder,
            # Each keeps Ctrl-C from it, which would be taken for a crash.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self.waiting: Queue[bytes] = Queue(16)
        self.complaint, self.has_ended = b"", False
        self.listener = Thread(target=self._listen, daemon=True)
        self.listener.start()
        Thread(target=self._read, args=[longest], daemon=True).start()

    def send(self, message: Any) -> None:
        line = json.dumps(message).encode() + b"\n"
        Thread(target=self._write, args=[line], daemon=True).start()

    def lines(self, seconds: float) -> Iterator[bytes | None]:
        """Each line as it comes, None after a tick with none, and b"" at the end.

        While this process is paused, or the machine sleeps, no time passes.
        """
        while seconds > 0 and not self.has_ended:
            before, line = time.monotonic(), None
            with suppress(Empty):
                line = self.waiting.get(timeout=TICK)
            self.has_ended = line == b""
            yield line
            seconds -= min(time.monotonic() - before, TICK)

    def stop(self) -> str:
        """End it, and return its complaint, if it made one."""
        self.process.kill()
        self.process.wait()
        for _ in self.lines(1):  # so that the reader comes to the end
            pass
        self.listener.join(1)
        with suppress(OSError):
            self.process.stdin.close()
        return self.complaint.decode(errors="replace").strip()

    def _write(self, line: bytes) -> None:
        with suppress(OSError, ValueError):  # it has ended, as `lines` will show
            self.process.stdin.write(line)
            self.process.stdin.flush()

    def _read(self, longest: int) -> None:
        with self.process.stdout as pipe:
            while line := pipe.readline(longest + 1):
                self.waiting.put(line)
        self.waiting.put(b"")

    def _listen(self) -> None:
        with self.process.stderr as pipe:
            while chunk := pipe.read1():
                self.complaint = (self.complaint + chunk)[-500:]
