"""Measures what an order costs at a distant endpoint, and a stop at a bad one. See docs/measurements.md."""

import json
import random
import statistics
import subprocess
import tempfile
import threading
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from exits import BARDO, FLAT, LOOPBACK, bardo, has_weth

STRATEGY = """```toml
market = "ETH/USDC"
capital = 10000
exits.stop = "5%"
rule = [{ name = "in", when = "price < 2990", do = "target 100%", every = "365d" }]
```"""
LATENCY_SECONDS = 0.06
TRIALS = 5
# Only a swap through PolicyCage is this many hexadecimal digits long.
SWAP_LENGTH = 5000


@dataclass
class Request:
    time: float
    calls: list[Any]

    def is_look(self) -> bool:
        return bool(self.calls[0]["params"][:1] == ["latest"])

    def is_swap(self) -> bool:
        call = self.calls[0]
        return call["method"] == "eth_sendRawTransaction" and len(call["params"][0]) > SWAP_LENGTH


class Proxy(ThreadingHTTPServer):
    """Stands before the local chain. It is always distant, and can also be made limited and unreliable."""

    def __init__(self, chain: str, seed: int) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.chain, self.luck, self.is_bad = chain, random.Random(seed), False
        self.requests: list[Request] = []
        self.accepted: list[float] = []

    def answer(self, call: Any) -> Any:
        self.accepted = [then for then in self.accepted if time.monotonic() - then < 1]
        if self.is_bad and len(self.accepted) >= 5:
            return {"id": call["id"], "error": {"code": -32011, "message": "request limit reached"}}
        self.accepted.append(time.monotonic())
        headers = {"content-type": "application/json"}
        return json.load(
            LOOPBACK.open(urllib.request.Request(self.chain, json.dumps(call).encode(), headers))
        )


class Handler(BaseHTTPRequestHandler):
    server: Proxy

    def do_POST(self) -> None:
        asked = json.loads(self.rfile.read(int(self.headers["content-length"])))
        calls = asked if isinstance(asked, list) else [asked]
        self.server.requests.append(Request(time.monotonic(), calls))
        time.sleep(LATENCY_SECONDS)
        is_spoilt = self.server.is_bad and self.server.luck.random() < 0.2
        status = self.server.luck.choice([200, 429, 502]) if is_spoilt else 200
        answers = [self.server.answer(call) for call in calls] if status == 200 else [None]
        body = json.dumps(answers if isinstance(asked, list) else answers[0]).encode()
        self.send_response(status)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if is_spoilt else body)

    def log_message(self, format: str, *args: Any) -> None:
        pass


@contextmanager
def golem(folder: Path, seed: int) -> Iterator[tuple[Proxy, dict[str, Any]]]:
    (folder / "flat.csv").write_text(FLAT)
    (folder / "STRATEGY.md").write_text(STRATEGY)
    quiet: dict[str, Any] = {"cwd": folder, "stderr": subprocess.DEVNULL, "stdout": subprocess.PIPE}
    with subprocess.Popen(
        [BARDO, "dev", "up", "--json", "--data=flat.csv", "--set=pool.size=0"], **quiet
    ) as stack:
        assert stack.stdout is not None
        chain = json.loads(stack.stdout.readline())
        proxy = Proxy(chain["rpc_url"], seed)
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        settings = ["--set=chain.confirmations=3", f"--set=chain.rpc=http://127.0.0.1:{proxy.server_port}"]
        run = [BARDO, "run", "STRATEGY.md", "--config=bardo-dev/golem.toml", "--dir=g", *settings]
        with subprocess.Popen(run, **quiet) as running:
            try:
                yield proxy, chain
            finally:
                running.terminate()
                running.wait()
                stack.terminate()
                proxy.shutdown()


def first_order(requests: list[Request]) -> list[Request]:
    """From the look at the chain that led to the first swap, until that was broadcast."""
    sent = next(place for place, request in enumerate(requests) if request.is_swap())
    look = max(place for place in range(sent) if requests[place].is_look())
    return requests[look : sent + 1]


def trial(seed: int) -> tuple[list[Request], float]:
    with tempfile.TemporaryDirectory() as name, golem(Path(name), seed) as (proxy, chain):
        # A newborn first registers its identity and anchors its log.
        time.sleep(20)
        bardo(Path(name), "dev", "crash", "--by=1%")
        while not has_weth(chain):
            time.sleep(0.05)
        time.sleep(10)
        proxy.is_bad = True
        bardo(Path(name), "dev", "crash", "--by=10%")
        crossed = time.monotonic()
        while has_weth(chain):
            time.sleep(0.05)
        return first_order(proxy.requests), time.monotonic() - crossed


def main() -> None:
    orders, stops = zip(*map(trial, range(TRIALS)), strict=True)
    # The first two requests read the block that the decision is made on.
    for name, skipped in [("From the look", 0), ("From the decision", 2)]:
        parts = [order[skipped:] for order in orders]
        calls = max(sum(len(request.calls) for request in part) for part in parts)
        seconds = statistics.median(part[-1].time - part[0].time + LATENCY_SECONDS for part in parts)
        trips = max(map(len, parts))
        print(f"{name}: at most {trips} round trips and {calls} calls, in a median of {seconds:.2f} s")
    print(f"A stop at a bad endpoint: median {statistics.median(stops):.1f} s, at most {max(stops):.1f} s")


if __name__ == "__main__":
    main()
