"""Measures how soon a live Golem with a tick of an hour sends its stop. See docs/measurements.md."""

import json
import random
import statistics
import subprocess
import tempfile
import time
import urllib.request
from pathlib import Path
from typing import Any

BARDO = str(Path(__file__).parent.parent / "target/release/bardo")
STRATEGY = """```toml
market = "ETH/USDC"
capital = 10000
exits.stop = "5%"
rule = [{ name = "in", do = "target 100%", every = "365d" }]
```"""
FLAT = "time,close\n1700000000,3000\n1700003600,3000\n1700007200,3000\n"
TRIALS = 6
# Long enough for a newborn to finish its chores, and to slow to its calmest pace.
SETTLING_SECONDS = 15
LOOPBACK = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def bardo(folder: Path, *arguments: str) -> str:
    return subprocess.run([BARDO, *arguments], cwd=folder, capture_output=True, check=True, text=True).stdout


def ask(url: str, method: str, *params: object) -> Any:
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode()
    request = urllib.request.Request(url, body, {"content-type": "application/json"})
    return json.load(LOOPBACK.open(request))["result"]


def has_weth(chain: dict[str, Any]) -> bool:
    balance_of = "0x70a08231" + chain["owner"][2:].zfill(64)
    return int(ask(chain["rpc_url"], "eth_call", {"to": chain["weth"], "data": balance_of}, "latest"), 16) > 0


def seconds_to_sell(folder: Path, near: bool, phase: float) -> float:
    """From the moment that the chain shows the price under the stop until it shows the sale."""
    (folder / "flat.csv").write_text(FLAT)
    (folder / "STRATEGY.md").write_text(STRATEGY)
    up = [BARDO, "dev", "up", "--json", "--data=flat.csv", "--set=pool.size=0"]
    run = [BARDO, "run", "STRATEGY.md", "--config=bardo-dev/golem.toml", "--dir=g", "--set=chain.tick=1h"]
    quiet: dict[str, Any] = {"cwd": folder, "stderr": subprocess.DEVNULL, "stdout": subprocess.PIPE}
    with subprocess.Popen(up, **quiet) as stack:
        assert stack.stdout is not None
        chain = json.loads(stack.stdout.readline())
        with subprocess.Popen(run, **quiet) as golem:
            try:
                while not has_weth(chain):
                    time.sleep(0.1)
                if near:
                    bardo(folder, "dev", "crash", "--by=4.8%")
                time.sleep(SETTLING_SECONDS + phase)
                bardo(folder, "dev", "crash", "--by=1%" if near else "--by=30%")
                crossed = time.perf_counter()
                while has_weth(chain):
                    time.sleep(0.05)
                return time.perf_counter() - crossed
            finally:
                golem.terminate()
                stack.terminate()


def main() -> None:
    phases = random.Random(0)
    for near, name in [(False, "A gap from 5% above the stop"), (True, "A last step from 0.2% above it")]:
        times = []
        for _ in range(TRIALS):
            with tempfile.TemporaryDirectory() as folder:
                times.append(seconds_to_sell(Path(folder), near, 15 * phases.random()))
        print(f"{name}: median {statistics.median(times):.1f} s, at most {max(times):.1f} s")


if __name__ == "__main__":
    main()
