"""Measures what forecasts, the gate and mortality add, through the program. See docs/measurements.md."""

import bisect
import csv
import json
import math
import statistics
import subprocess
import sys
import tempfile
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
BARDO = str(HERE.parent / "target/release/bardo")
TREND, CHASE = str(HERE / "trend.md"), str(HERE / "chase.md")
MARKETS, SEEDS, BASELINE = 200, 20, 720


def bardo(*arguments: str) -> Any:
    return json.loads(subprocess.run([BARDO, *arguments, "--json"], capture_output=True, check=True).stdout)


def rows(path: str) -> list[dict[str, str]]:
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def interval_score(lower: float, upper: float, actual: float) -> float:
    return upper - lower + 20 * max(lower - actual, actual - upper, 0)


def quantile(ordered: list[float], level: float) -> float:
    below, part = divmod(level * (len(ordered) - 1), 1)
    return ordered[int(below)] * (1 - part) + ordered[int(below) + 1] * part


def forecasts(data: str, folder: str) -> None:
    """Scores predictions.csv afresh, so that the figures do not rest on Bardo's own scoring."""
    bardo("backtest", TREND, "--data", data, "--out", folder)
    closes = {
        datetime.fromisoformat(row["time"]): math.log(float(row["price"]))
        for row in rows(f"{folder}/equity.csv")
    }
    predictions = rows(f"{folder}/predictions.csv")
    for hours in (1, 24):
        past: list[float] = []
        ordered: list[float] = []
        hits, own, naive = [], 0.0, 0.0
        for row in (row for row in predictions if row["category"] == f"price_{hours}h"):
            now = datetime.fromisoformat(row["made_at"])
            if (before := closes.get(now - timedelta(hours=hours))) is not None:
                past.append(closes[now] - before)
                bisect.insort(ordered, past[-1])
                if len(past) > BASELINE:
                    ordered.pop(bisect.bisect_left(ordered, past[-BASELINE - 1]))
            if row["actual"] and len(ordered) == BASELINE:
                lower, upper, actual = (math.log(float(row[name])) for name in ("lower", "upper", "actual"))
                hits.append(lower <= actual <= upper)
                own += interval_score(lower, upper, actual)
                naive += interval_score(
                    quantile(ordered, 0.05), quantile(ordered, 0.95), actual - closes[now]
                )
        if hits:
            print(f"  price_{hours}h: coverage {statistics.mean(hits):.1%}, score ratio {own / naive:.3f}")


def gate(folder: str) -> None:
    file = f"{folder}/market.csv"
    for autocorrelation in (0, 0.3):
        fills = []
        for seed in range(MARKETS):
            bardo(
                "data",
                "simulate",
                f"--seed={seed}",
                f"--autocorrelation={autocorrelation}",
                f"--out={file}",
                "--force",
            )
            fills.append(bardo("backtest", CHASE, "--data", file, f"--seed={seed}")["trades"])
        traded, busy = sum(count > 0 for count in fills), sum(count > 500 for count in fills)
        print(
            f"  autocorrelation {autocorrelation}: {traded} of {MARKETS} traded, {busy} made over 500 fills"
        )


def gate_on_history(data: str) -> None:
    gated, ungated = (
        float(bardo("backtest", CHASE, "--data", data, *flags)["final_equity"])
        for flags in ([], ["--rules-only"])
    )
    print(f"  chasing: {gated:,.2f} with the gate, {ungated:,.2f} without")


def mortality(data: str) -> None:
    for label, flags in (("free hosting", []), ("small tier", ["--set=life.tier=small"])):
        control = float(
            bardo("backtest", TREND, "--data", data, "--set=life.immortal=true", *flags)["final_equity"]
        )
        runs = [bardo("backtest", TREND, "--data", data, f"--seed={seed}", *flags) for seed in range(SEEDS)]
        changes = [float(run["final_equity"]) / control - 1 for run in runs]
        dead = [life for run in runs for life in run["lives"] if life["died"]]
        days = sorted(
            (datetime.fromisoformat(life["died"]) - datetime.fromisoformat(life["born"])).days
            for life in dead
        )
        causes = {
            cause: sum(life["cause"] == cause for life in dead)
            for cause in sorted({life["cause"] for life in dead})
        }
        print(f"  {label}: {min(changes):+.1%} to {max(changes):+.1%} against an immortal Golem", end="")
        print(
            f"; lives of {days[0]} to {days[-1]} days, median {days[len(days) // 2]}; {causes}"
            if days
            else ""
        )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        print("Simulated markets of 8,000 hourly bars with 0.6% noise")
        gate(folder)
        for data in sys.argv[1:]:
            print(Path(data).name)
            forecasts(data, folder)
            if bardo("data", "check", data)["interval_seconds"] <= 3600:
                gate_on_history(data)
            mortality(data)


if __name__ == "__main__":
    main()
