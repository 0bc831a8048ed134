"""Fits the estimate of liquidity fees on candles to real pools. See docs/measurements.md.

It prints the constants of golem-portfolio's fee_estimate.rs, and the error of a fit on each pool that was
left out of it. A pool's yield is its fees for one unit of liquidity, over the root of the price.
"""

import csv
import itertools
import math
import sys
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

FEE = 0.0005
HOUR = 3600
DAY = 24 * HOUR
WEEK = 7 * DAY
BLOCK_SECONDS = 2
MOST_DOLLARS_AN_HOUR = 250e6
MOST_VARIANCE_AN_HOUR = 9 / (365 * 24)
BILLION = 1e9

Row = dict[str, str]


class Period(NamedTuple):
    """What a pool yielded in some hours, and the two things that their candles say of it."""

    start: int
    actual: float
    arbitrage: float
    billions: float


class Fit(NamedTuple):
    """The weight of each of those two."""

    arbitrage: float
    billions: float

    def actual_over_estimate(self, periods: list[Period]) -> float:
        estimate = sum(self.arbitrage * each.arbitrage + self.billions * each.billions for each in periods)
        return sum(each.actual for each in periods) / estimate


def read(path: Path) -> list[Row]:
    with path.open() as file:
        return list(csv.DictReader(file))


def hour_of(time: str) -> int:
    return int(datetime.fromisoformat(time).replace(tzinfo=UTC).timestamp()) // HOUR * HOUR


def hourly_yields(rows: list[Row]) -> dict[int, float]:
    """From a pool's minutes, its swaps, or snapshots of its own count of fees."""
    yields: dict[int, float] = defaultdict(float)
    if "closeTick" in rows[0]:
        for row in rows:
            root = 1.0001 ** (float(row["closeTick"]) / 2)
            paid = float(row["inAmount0"]) * root + float(row["inAmount1"]) / root
            yields[hour_of(row["timestamp"])] += FEE * paid / float(row["currentLiquidity"])
    elif "tx_type" in rows[0]:
        for row in (row for row in rows if row["tx_type"] == "SWAP"):
            root = float(row["sqrtPriceX96"]) / 2**96
            paid = max(0, float(row["amount0"])) * root + max(0, float(row["amount1"])) / root
            yields[hour_of(row["block_timestamp"])] += FEE * paid / float(row["total_liquidity"])
    else:
        for before, after in itertools.pairwise(rows):
            root = float(after["sqrt_price_x96"]) / 2**96
            columns = ("fee_growth_global0_x128", "fee_growth_global1_x128")
            first, second = ((int(after[column]) - int(before[column])) / 2**128 for column in columns)
            start, end = int(before["timestamp"]), int(after["timestamp"])
            for hour in range(start // HOUR * HOUR, end, HOUR):
                share = (min(end, hour + HOUR) - max(start, hour)) / (end - start)
                yields[hour] += share * (first * root + second / root)
    return yields


def hours_of(yields: dict[int, float], candles: dict[int, Row]) -> list[Period]:
    hours = []
    for hour, actual in sorted(yields.items()):
        high, low, close, volume = (float(candles[hour][key]) for key in ("high", "low", "close", "volume"))
        previous = float(candles[hour - HOUR]["close"])
        by_range = math.log(max(high, previous) / min(low, previous)) ** 2 / (4 * math.log(2))
        variance = min(max(by_range, math.log(close / previous) ** 2), MOST_VARIANCE_AN_HOUR)
        move_in_a_block = math.sqrt(variance / HOUR * BLOCK_SECONDS / 2)
        arbitrage = variance / 4 * FEE / (FEE + move_in_a_block)
        hours.append(Period(hour, actual, arbitrage, min(volume * close, MOST_DOLLARS_AN_HOUR) / BILLION))
    return hours


def summed(hours: list[Period], length: int) -> list[Period]:
    """Sums over days or weeks. What is left at the end is dropped, unless that is all there is."""
    periods: list[Period] = []
    for _, group in itertools.groupby(hours, key=lambda hour: (hour.start - hours[0].start) // length):
        starts, actual, arbitrage, billions = zip(*group, strict=True)
        if len(starts) * HOUR >= length or not periods:
            periods.append(Period(starts[0], sum(actual), sum(arbitrage), sum(billions)))
    return periods


def fit(files: list[list[Period]], uses_volume: bool = True) -> Fit:
    """The weights with the least squared error in the logarithm of a day's fees."""
    days = [day for hours in files for day in summed(hours, DAY)]

    def scaled(weight: float) -> tuple[float, Fit]:
        errors = [math.log(Fit(1, weight).actual_over_estimate([day])) for day in days]
        mean = sum(errors) / len(errors)
        return sum((error - mean) ** 2 for error in errors), Fit(math.exp(mean), math.exp(mean) * weight)

    return min(scaled(step * 1e-7) for step in range(500 if uses_volume else 1))[1]


def main() -> None:
    if len(sys.argv) < 4:
        sys.exit("usage: python3 bench/fees.py HOURLY.csv CHAIN_POOL.csv...   (0.05% pools of WETH and USDC)")
    candles = {int(row["timestamp"]): row for row in read(Path(sys.argv[1]))}
    files = {path.stem: hours_of(hourly_yields(read(path)), candles) for path in map(Path, sys.argv[2:])}
    with_volume, without = fit(list(files.values())), fit(list(files.values()), uses_volume=False)
    print(f"ARBITRAGE {with_volume.arbitrage:.2f}, PER_BILLION {with_volume.billions:.1e}")
    print(f"ARBITRAGE_ALONE {without.arbitrage:.2f}\n")

    print("| Left out of the fit | Days | Error of the estimate | Without volume |\n|---|---:|---:|---:|")
    weeks: list[float] = []
    for name, hours in files.items():
        # Files whose names start with the same chain are of one pool, and are left out together.
        others = [other for key, other in files.items() if key.split("_")[0] != name.split("_")[0]]
        fits = [fit(others), fit(others, uses_volume=False)]
        errors = " | ".join(f"{1 / each.actual_over_estimate(hours) - 1:+.0%}" for each in fits)
        print(f"| {name} | {len(hours) / 24:.0f} | {errors} |")
        weeks += [fits[0].actual_over_estimate([week]) for week in summed(hours, WEEK)]
    error = sum(abs(1 / ratio - 1) for ratio in weeks) / len(weeks)
    print(f"\nOver those {len(weeks)} weeks: RANGE {min(weeks):.2f} to {max(weeks):.2f}, ERROR {error:.2f}")


if __name__ == "__main__":
    main()
