"""Tests memory, inheritance and dreams on markets whose truth is known. See docs/measurements.md."""

import math
import statistics
import tempfile
from statistics import NormalDist

from experiments import CHASE, HERE, bardo, rows

WINDOW = str(HERE / "window.md")
SEEDS, NOISE, EDGE, REGIME = 20, 0.006, 0.3, 1_000
# Coverage is averaged over this many ticks before it is compared with 90%.
BLOCK = 100


def simulate(folder: str, seed: int, bars: int, *flags: str) -> str:
    file = f"{folder}/market.csv"
    bardo("data", "simulate", f"--seed={seed}", f"--bars={bars}", f"--out={file}", "--force", *flags)
    return file


def recurring(folder: str, seed: int, regimes: int) -> str:
    """Returns carry on for 1,000 bars, then reverse for 1,000, and so on."""
    return simulate(folder, seed, regimes * REGIME, f"--autocorrelation={EDGE}", f"--regime={REGIME}")


def memory(folder: str) -> None:
    flags = ["--set=rule.follow.gate=false", "--set=rule.follow.heed=true", f"--out={folder}/out"]
    returns: dict[bool, list[list[float]]] = {True: [], False: []}
    for seed in range(SEEDS):
        data = recurring(folder, seed, 4)
        for is_on, results in returns.items():
            bardo("backtest", CHASE, "--data", data, f"--seed={seed}", f"--set=mind.memory={is_on}", *flags)
            equity = [10_000.0] + [float(row["equity"]) for row in rows(f"{folder}/out/equity.csv")]
            results.append([equity[(at + 1) * REGIME] / equity[at * REGIME] - 1 for at in range(4)])
    for is_on, results in returns.items():
        means = ", ".join(f"{statistics.mean(regime):+.1%}" for regime in zip(*results, strict=True))
        print(f"  memory {'on' if is_on else 'off'}: {means} in the four regimes")
    better = sum(on[3] > max(on[1], off[3]) for on, off in zip(returns[True], returns[False], strict=True))
    print(f"  the second loss is below both the first and that without memory in {better} of {SEEDS}")


def true_coverage(row: dict[str, str], closes: list[float], bar: int) -> float:
    """The chance that a day-ahead interval holds, worked out from the recipe of the market."""
    weight, variance = 0.0, 0.0
    for later in range(bar + 24, bar, -1):
        variance += (NOISE * (1 + weight)) ** 2
        weight = (1 + weight) * (EDGE if later // REGIME % 2 == 0 else -EDGE)
    truth = NormalDist(closes[bar] + weight * (closes[bar] - closes[bar - 1]), math.sqrt(variance))
    return truth.cdf(math.log(float(row["upper"]))) - truth.cdf(math.log(float(row["lower"])))


def coverage_errors(out: str, born: int) -> list[float]:
    """By the Golem's age: how far the true coverage of its day-ahead interval is from 90%."""
    closes = [math.log(float(row["price"])) for row in rows(f"{out}/equity.csv")]
    daily = (row for row in rows(f"{out}/predictions.csv") if row["category"] == "price_24h")
    return [true_coverage(row, closes, bar) - 0.9 for bar, row in enumerate(daily) if bar >= born]


def gaps(errors: list[float]) -> list[float]:
    return [abs(statistics.mean(errors[age : age + BLOCK])) for age in range(0, len(errors), BLOCK)]


def ticks_to_calibration(errors: list[float]) -> int:
    """The first age from which the next cycle of both regimes is off by 5 points or less, on average."""
    blocks, cycle = gaps(errors), 2 * REGIME // BLOCK
    good = (at for at in range(len(blocks) - cycle) if statistics.mean(blocks[at : at + cycle]) <= 0.05)
    return BLOCK * next(good, len(blocks) - cycle)


def inheritance(folder: str) -> None:
    errors: dict[bool, list[list[float]]] = {True: [], False: []}
    for seed in range(SEEDS):
        # The births are spread evenly over a cycle.
        born, data = 12 * REGIME + seed * 2 * REGIME // SEEDS, recurring(folder, seed, 24)
        life = [f"--set=life.max_ticks={born}", "--set=life.median_lifespan=30000d", f"--out={folder}/out"]
        for is_on, results in errors.items():
            bardo("backtest", CHASE, "--data", data, f"--set=mind.inheritance={is_on}", *life)
            results.append(coverage_errors(f"{folder}/out", born)[: 10 * REGIME])
    for is_on, results in errors.items():
        ticks = [ticks_to_calibration(result) for result in results]
        mean, median = statistics.mean(ticks), statistics.median(ticks)
        print(f"  {'an heir' if is_on else 'born blank'}: {mean:.0f} ticks on average, median {median:.0f}")
        first = statistics.mean(gap for result in results for gap in gaps(result[: 2 * REGIME]))
        print(f"    off by {first:.1%} over its first cycle")


def dreams(folder: str) -> None:
    for label, flags in (
        ("a planted window of 6h", ["--autocorrelation=0.6", "--lookback=6"]),
        ("noise", []),
    ):
        tunings, promoted = [], 0
        for seed in range(SEEDS):
            data = simulate(folder, seed, 12_000, *flags)
            playbook = bardo("backtest", WINDOW, "--data", data, f"--seed={seed}")["mind"]["playbook"]
            tunings += [playbook["tuning"]["text"].split()[4].rstrip(",")] if playbook["tuning"] else []
            promoted += bool(playbook["tuning"] or playbook["findings"])
        found = {window: tunings.count(window) for window in sorted(set(tunings))}
        print(f"  {label}: {promoted} of {SEEDS} promoted something; windows in force at the end: {found}")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for experiment in (memory, inheritance, dreams):
            print(experiment.__name__.capitalize())
            experiment(folder)


if __name__ == "__main__":
    main()
