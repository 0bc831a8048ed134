"""Times a default sweep against RaptorBT in one run, and checks the ratios. See docs/measurements.md."""

import os
import statistics
import sys
import time

from common import SWEEP_FAST, SWEEP_SLOW
from compare import BARDO, STRATEGY, backtest, judge, once, peer

RUNS = 15


def sweep(data: str, fast: range, slow: range, cores: list[int]) -> list[str]:
    axes = [
        f"--param={name}={hours.start}h..{hours[-1]}h:{hours.step}h"
        for name, hours in (("fast", fast), ("slow", slow))
    ]
    return [BARDO, "sweep", STRATEGY, "--data", data, "--json", f"--jobs={len(cores)}", *axes]


def wall_seconds(data: str, cores: list[int]) -> float:
    """A whole process's, kept to these cores."""
    os.sched_setaffinity(0, cores)
    start = time.perf_counter()
    once(sweep(data, SWEEP_FAST, SWEEP_SLOW, cores))
    return time.perf_counter() - start


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit("usage: scripts/bench sweeps HOURLY.csv")
    data, cores = sys.argv[1], sorted(os.sched_getaffinity(0))[:2]
    large = once(sweep(data, range(1, 101), range(101, 601, 5), cores))
    pairs = [(wall_seconds(data, cores), wall_seconds(data, cores[:1])) for _ in range(RUNS)]
    two, one = (statistics.median(seconds) for seconds in zip(*pairs, strict=True))
    raptor = peer("raptorbt", data).result
    apart = abs(float(backtest(data).result["final_equity"]) / raptor["final_equity"] - 1)

    print(
        f"400 pairs: Bardo {one:.3f} s on one core and {two:.3f} s on two; RaptorBT {raptor['seconds']:.3f} s"
    )
    print(f"{large.result['candidates']:,} pairs: {large.seconds:.1f} CPU seconds\n")
    judge(
        [
            ("one core, times as fast as RaptorBT", raptor["seconds"] / one, ">=", 3),
            ("two cores, times as fast as one", one / two, ">=", 1.7),
            ("peak memory of 10,000 combinations, MB", large.megabytes, "<=", 256),
            ("final equity apart from RaptorBT's, %", 100 * apart, "<=", 0.1),
        ]
    )


if __name__ == "__main__":
    main()
