"""Measures the terminal's frames, and what viewers cost a heartbeat. Linux only. See docs/measurements.md."""

import json
import os
import pty
import selectors
import socket
import statistics
import subprocess
import tempfile
import termios
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

from durable import BARDO, run, ticks

FRAMES, VIEWERS, ROUNDS = 900, 200, 3


@contextmanager
def started(command: list[str], screen: int = subprocess.PIPE) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(command, stdin=screen, stdout=screen, stderr=subprocess.DEVNULL) as child:
        try:
            yield child
        finally:
            child.terminate()


def cpu(pid: int) -> float:
    """The seconds that all its threads have run for."""
    return (
        sum(int(task.read_text().split()[0]) for task in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9
    )


def drain(terminal: int) -> None:
    with suppress(OSError):
        while os.read(terminal, 1 << 16):
            pass


def terminal(folder: str, columns: int, rows: int) -> None:
    """Each key draws one frame. A digit lays its view out again, and Tab also repaints the whole screen."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (rows, columns))
    threading.Thread(target=drain, args=[ours], daemon=True).start()
    with started([BARDO, "attach", folder], theirs) as screen:

        def spent(seconds: float, keys: str = "") -> float:
            before = cpu(screen.pid)
            os.write(ours, keys.encode())
            time.sleep(seconds)
            return cpu(screen.pid) - before

        def frame(key: str) -> float:
            taken = spent(0.3, key * FRAMES)
            while (more := spent(0.1)) > 0.02:
                taken += more
            return 1e3 * (taken + more) / FRAMES

        spent(3)
        idle, turning, slowest = spent(15) / 15, frame("\t"), max(map(frame, "123456789"))
    print(
        f"{columns} by {rows}: {turning:.2f} ms a frame through the views, {slowest:.2f} in the slowest view"
    )
    print(f"  idle: {idle:.1%} of a core")


def rate(folder: str, viewers: list[socket.socket]) -> float:
    """Ticks a second, while all the viewers but the first read what they are sent."""
    heard = set()
    with selectors.DefaultSelector() as reading:
        for viewer in viewers[1:]:
            reading.register(viewer, selectors.EVENT_READ, viewer)
        first, start = ticks(folder), time.perf_counter()
        while (passed := time.perf_counter() - start) < 6:
            for key, _ in reading.select(0.05):
                if b"event: scene" in key.data.recv(1 << 18) and passed > 5:
                    heard.add(key.fd)
        done = (ticks(folder) - first) / (time.perf_counter() - start)
    assert len(heard) == len(viewers[1:]), f"only {len(heard)} viewers kept up"
    return done


def watched(folder: str) -> float:
    with started([BARDO, "web", folder, "--json"]) as server, ExitStack() as stack:
        assert server.stdout is not None
        url = urlsplit(json.loads(b"".join(server.stdout.readline() for _ in range(3)))["url"])
        request = (
            f"GET /v1/events?topics=beats,scene&token={url.fragment} HTTP/1.1\r\nHost: {url.netloc}\r\n\r\n"
        )
        viewers = [stack.enter_context(socket.socket()) for _ in range(VIEWERS)]
        viewers[0].setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
        for viewer in viewers:
            viewer.connect(("127.0.0.1", url.port))
            viewer.sendall(request.encode())
        return rate(folder, viewers)


def main() -> None:
    with tempfile.TemporaryDirectory() as root:
        os.environ.update(XDG_STATE_HOME=root, TERM="xterm-256color")
        prices, folder = f"{root}/prices.csv", f"{root}/golem"
        for command in (
            [BARDO, "data", "simulate", "--out", prices, "--bars", "40000", "--lifelike"],
            run(folder, prices, "--ticks", "10000"),
        ):
            subprocess.run(command, capture_output=True, check=True)
        with started(run(folder, prices, "--pace", "1s")):
            terminal(folder, 80, 24)
            terminal(folder, 160, 50)
        with started(run(folder, prices, "--pace", "5ms")):
            time.sleep(1)
            rounds = [(rate(folder, []), watched(folder)) for _ in range(ROUNDS)]
        alone, seen = (statistics.median(column) for column in zip(*rounds, strict=True))
        print(f"Ticks a second at a pace of 5 ms: {alone:.1f} alone, {seen:.1f} with {VIEWERS} viewers")


if __name__ == "__main__":
    main()
