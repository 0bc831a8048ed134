"""Runs Bardo and its peers on one file, in one run, and checks the ratios. See docs/measurements.md."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from common import SWEEP_FAST, SWEEP_SLOW

HERE = Path(__file__).parent
BARDO = str(HERE.parent / "target/release/bardo")
STRATEGY = str(HERE / "trend.md")
# One core for everyone, so that idle worker threads add nothing to a peer's time.
ONE_CORE = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "NUMBA_NUM_THREADS": "1"}


@dataclass
class Run:
    seconds: float
    megabytes: float
    result: dict[str, Any]


def once(command: list[str]) -> Run:
    """A whole process's CPU time and peak memory. The peak is never below this script's own."""
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        child = subprocess.Popen(command, stdout=out, stderr=err, env=os.environ | ONE_CORE)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        if child.returncode != 0:
            sys.exit(f"{' '.join(command)} failed:\n{err.read().decode()}")
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return Run(usage.ru_utime + usage.ru_stime, peak / 1e6, json.load(out))


def median(command: list[str], times: int) -> Run:
    runs = [once(command) for _ in range(times)]
    return Run(
        statistics.median(run.seconds for run in runs), max(run.megabytes for run in runs), runs[0].result
    )


def peer(name: str, data: str, times: int = 1) -> Run:
    return median([sys.executable, str(HERE / f"peer_{name}.py"), data], times)


def backtest(data: str, *flags: str) -> Run:
    return median([BARDO, "backtest", STRATEGY, "--data", data, "--json", *flags], 9)


def sweep_speed(data: str) -> float:
    axes = [
        f"--param={name}={','.join(f'{hours}h' for hours in values)}"
        for name, values in (("fast", SWEEP_FAST), ("slow", SWEEP_SLOW))
    ]
    run = median([BARDO, "sweep", STRATEGY, "--data", data, "--rules-only", "--jobs=1", "--json", *axes], 3)
    return float(run.result["candidates"] * run.result["bars"] / run.seconds)


def growth(bars: int, folder: str) -> list[float]:
    """How many times as long ten times the bars take, for the rules alone and for the whole engine."""
    files = [f"{folder}/{count}.csv" for count in (bars, 10 * bars)]
    for file, count in zip(files, (bars, 10 * bars), strict=True):
        once([BARDO, "data", "simulate", "--lifelike", f"--bars={count}", f"--out={file}", "--json"])
    return [
        backtest(files[1], *flags).seconds / backtest(files[0], *flags).seconds
        for flags in (["--rules-only"], [])
    ]


def judge(checks: Sequence[tuple[str, float, str, float]]) -> None:
    """Prints each figure beside its target, and exits."""
    met = [value >= target if sign == ">=" else value <= target for _, value, sign, target in checks]
    for (name, value, sign, target), ok in zip(checks, met, strict=True):
        print(f"{'ok  ' if ok else 'MISS'}  {name:48}{value:9.3f}  (target {sign} {target})")
    sys.exit(0 if all(met) else 1)


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(
            "usage: scripts/bench HOURLY.csv   (columns timestamp,open,high,low,close,volume; Unix seconds)"
        )
    data = sys.argv[1]
    with tempfile.TemporaryDirectory() as folder:
        rules, full, files = (
            backtest(data, "--rules-only"),
            backtest(data),
            backtest(data, f"--out={folder}/out"),
        )
        rules_growth, full_growth = growth(rules.result["bars"], folder)
    nautilus, vectorbt, backtesting = (
        peer("nautilus", data, 3),
        peer("vectorbt", data),
        peer("backtesting", data),
    )
    sweep, their_sweep = sweep_speed(data), vectorbt.result["bars_per_second"]

    print(f"{'':34}{'CPU s':>8}{'MB':>7}{'fills':>7}{'final equity':>14}")
    for name, run in {
        "Bardo, rules only": rules,
        "Bardo, whole engine": full,
        "Bardo, whole engine and all files": files,
        "NautilusTrader": nautilus,
        "backtesting.py": backtesting,
        "vectorbt, with three sweeps": vectorbt,
    }.items():
        equity = float(run.result["final_equity"])
        print(f"{name:34}{run.seconds:8.3f}{run.megabytes:7.0f}{run.result['trades']:7}{equity:14,.2f}")
    print(f"\nSweep, million bars a second: Bardo {sweep / 1e6:.1f}, vectorbt {their_sweep / 1e6:.1f}\n")

    error = max(
        abs(float(rules.result["final_equity"]) / run.result["final_equity"] - 1)
        for run in (vectorbt, backtesting)
    )
    fills = max(
        abs(rules.result["trades"] - run.result["trades"]) for run in (vectorbt, backtesting, nautilus)
    )
    checks = [
        ("rules only, times as fast as NautilusTrader", nautilus.seconds / rules.seconds, ">=", 50),
        ("whole engine, times as fast as NautilusTrader", nautilus.seconds / full.seconds, ">=", 5),
        ("sweep, times as fast as vectorbt", sweep / their_sweep, ">=", 1),
        ("peak memory, MB", max(run.megabytes for run in (rules, full, files)), "<=", 64),
        ("time for ten times the bars, rules only", rules_growth, "<=", 12),
        ("time for ten times the bars, whole engine", full_growth, "<=", 12),
        ("final equity apart from peers', %", 100 * error, "<=", 0.1),
        ("fills apart from peers'", fills, "<=", 0),
    ]
    judge(checks)


if __name__ == "__main__":
    main()
