"""Measures the durable host's start-up and memory. See docs/measurements.md."""

import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).parent
BARDO = str(HERE.parent / "target/release/bardo")
GOLEM = str(HERE.parent / "target/release/golem")
STRATEGY = str(HERE / "trend.md")
FIRST, PIECE, PIECES = 1_704_067_200, 10_000, 100


def write_minutes(path: str, closes: list[str], start: int, count: int) -> None:
    """Lays simulated closes on a grid of minutes, there and back, so that any length can be had."""
    lap = closes + closes[::-1]
    rows = (f"{FIRST + 60 * at},{lap[at % len(lap)]}\n" for at in range(start, start + count))
    Path(path).write_text("time,close\n" + "".join(rows))


def run(folder: str, prices: str, *flags: str) -> list[str]:
    return [BARDO, "run", STRATEGY, "--dir", folder, "--replay", prices, "--json", *flags]


def seconds(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, capture_output=True, check=True)
    return time.perf_counter() - start


def resident(command: list[str]) -> list[float]:
    """A process's resident megabytes, ten times a second while it runs. Linux only."""
    samples = []
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as child:
        while child.poll() is None:
            status = Path(f"/proc/{child.pid}/status").read_text().splitlines()
            samples += [int(line.split()[1]) / 1e3 for line in status if line.startswith("VmRSS")]
            time.sleep(0.1)
    return samples


def first_heartbeat(config: str, folder: str) -> float:
    """The seconds from starting `golem` until its first tick is in the journal."""
    start = time.perf_counter()
    command = [GOLEM, "--config", config, "--data-dir", folder]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as golem:
        while ticks(folder) == 0:
            time.sleep(0.005)
        taken = time.perf_counter() - start
        golem.terminate()
    return taken


def ticks(folder: str) -> int:
    status = subprocess.run([BARDO, "status", folder, "--json"], capture_output=True, check=False)
    return int(json.loads(status.stdout)["summary"]["bars"]) if status.returncode == 0 else 0


def live(root: str) -> None:
    with subprocess.Popen(
        [BARDO, "dev", "up", "--dir", f"{root}/dev", "--json"], stdout=subprocess.PIPE
    ) as stack:
        try:
            assert stack.stdout is not None
            config = json.loads(stack.stdout.readline())["golem_config"]
            new = statistics.median(first_heartbeat(config, f"{root}/live{at}") for at in range(9))
            print(f"A new live Golem, from start to its first heartbeat: {1e3 * new:.0f} ms")
            peak = max(resident([BARDO, "run", "--config", config, "--dir", f"{root}/live", "--ticks=120"]))
            print(f"Resident over 120 live ticks, with swaps: {peak:.1f} MB at most")
        finally:
            stack.terminate()


def main() -> None:
    with tempfile.TemporaryDirectory() as root:
        live(root)
        prices, golem = f"{root}/prices.csv", f"{root}/golem"
        subprocess.run(
            [BARDO, "data", "simulate", "--lifelike", "--bars=50000", "--noise=0.001", f"--out={prices}"],
            capture_output=True,
            check=True,
        )
        closes = [line.rsplit(",", 1)[1] for line in Path(prices).read_text().splitlines()[2:]]

        write_minutes(prices, closes, 0, PIECE)
        new = statistics.median(seconds(run(f"{root}/new{at}", prices, "--ticks=1")) for at in range(9))
        print(f"A new Golem, from start through one tick to exit: {1e3 * new:.0f} ms")

        write_minutes(prices, closes, 0, PIECE * PIECES)
        samples = resident(run(golem, prices))
        early, late = samples[len(samples) // 5], max(samples[-len(samples) // 5 :])
        print(f"Resident over a million ticks: {early:.1f} MB early, {late:.1f} MB late")

        write_minutes(prices, closes, PIECE * PIECES, PIECE)
        old = statistics.median(seconds(run(golem, prices, "--ticks=1")) for _ in range(9))
        peak = max(resident(run(golem, prices, "--pace=100us")))
        status = json.loads(
            subprocess.run([BARDO, "status", golem, "--json"], capture_output=True, check=True).stdout
        )
        size = Path(golem, "golem.db").stat().st_size / status["summary"]["bars"]
        print(f"The same Golem resumed on a short file: {1e3 * old:.0f} ms, {peak:.1f} MB resident")
        print(f"Its store: {size:.0f} bytes a tick")


if __name__ == "__main__":
    main()
