"""What idle connections and stalled requests do to a Compute that it starts itself: connections.py [BARDO]"""

import json
import resource
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from stack import free_port, memory

STALLED = b"POST /v1/machines HTTP/1.1\r\nHost: x\r\nContent-Length: 1000000\r\n\r\n" + b" " * 900_000
LOADS = {"1,050 idle connections": (1_050, b""), "200 stalled requests": (200, STALLED)}


def start(cleanup: ExitStack, folder: str, command: list[str]) -> tuple[int, Any]:
    process = cleanup.enter_context(subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE))
    cleanup.callback(process.terminate)
    assert process.stdout is not None
    return process.pid, json.loads(process.stdout.readline())


def honest(port: int) -> str:
    began = time.monotonic()
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), timeout=5) as client:
        client.sendall(b"GET /v1/pricing HTTP/1.1\r\nHost: x\r\n\r\n")
        if client.recv(12) == b"HTTP/1.1 200":
            return f"served in {1_000 * (time.monotonic() - began):.0f} ms"
    return "not served in 5 s"


def is_open(client: socket.socket) -> bool:
    client.setblocking(False)
    try:
        return client.recv(1) != b""
    except OSError as error:
        return isinstance(error, BlockingIOError)


def measure(bardo: str, rpc: str, count: int, sent: bytes) -> str:
    with ExitStack() as cleanup:
        folder, port = cleanup.enter_context(tempfile.TemporaryDirectory()), free_port()
        serve = f"compute serve --rpc {rpc} --listen 127.0.0.1:{port} --json"
        serve += " --set pool.size=0 --set dev.tethered=true"
        limited = ["sh", "-c", 'ulimit -n 1024 && exec "$0" "$@"', bardo, *serve.split()]
        pid, _ = start(cleanup, folder, limited)
        before, clients = memory(pid), []
        for _ in range(count):
            with suppress(OSError):
                address = ("127.0.0.1", port)
                clients.append(cleanup.enter_context(socket.create_connection(address, timeout=5)))
                clients[-1].sendall(sent)
        time.sleep(2)
        outcome = f"grew by {(memory(pid) - before) / 1_024:.0f} MB; an honest client was {honest(port)}"
        time.sleep(12)
        return f"{outcome}; {sum(map(is_open, clients))} were open 12 s later"


def main() -> None:
    bardo = str(Path(sys.argv[1] if sys.argv[1:] else "target/release/bardo").resolve())
    resource.setrlimit(resource.RLIMIT_NOFILE, (4_096, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    with ExitStack() as cleanup:
        folder = cleanup.enter_context(tempfile.TemporaryDirectory())
        _, about = start(cleanup, folder, [bardo, "dev", "up", "--json", "--set", "pool.size=0"])
        for name, (count, sent) in LOADS.items():
            print(f"{name}: {measure(bardo, about['rpc_url'], count, sent)}", flush=True)


if __name__ == "__main__":
    main()
