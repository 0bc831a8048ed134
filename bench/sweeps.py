"""Times a default sweep against RaptorBT in one run, and checks the ratios. See docs/measurements.md."""

import os
import statistics
import sys
import time

from common import SWEEP_FAST, SWEEP_SLOW
from compare import BARDO, STRATEGY, backtest, judge, once, peer

ROUNDS = 11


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
    # Each round times all three, so that a change in the machine's load falls on both sides of a ratio.
    rounds = [
        (wall_seconds(data, cores), wall_seconds(data, cores[:1]), peer("raptorbt", data).result)
        for _ in range(ROUNDS)
    ]
    raptor = rounds[0][2]
    times = [(two, one, theirs["seconds"]) for two, one, theirs in rounds]
    two, one, theirs = (statistics.median(seconds) for seconds in zip(*times, strict=True))
    against_raptor = statistics.median(theirs / one for _, one, theirs in times)
    on_two_cores = statistics.median(one / two for two, one, _ in times)
    apart = abs(float(backtest(data).result["final_equity"]) / raptor["final_equity"] - 1)

    print(f"400 pairs: Bardo {one:.3f} s on one core and {two:.3f} s on two; RaptorBT {theirs:.3f} s")
    print(f"{large.result['candidates']:,} pairs: {large.seconds:.1f} CPU seconds\n")
    judge(
        [
            ("one core, times as fast as RaptorBT", against_raptor, ">=", 3),
            ("two cores, times as fast as one", on_two_cores, ">=", 1.7),
            ("peak memory of 10,000 combinations, MB", large.megabytes, "<=", 256),
            ("final equity apart from RaptorBT's, %", 100 * apart, "<=", 0.1),
        ]
    )


if __name__ == "__main__":
    main()
