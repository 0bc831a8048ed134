"""Tests memory, inheritance and dreams on markets whose truth is known. See docs/measurements.md."""

import math
import statistics
import tempfile
from datetime import UTC, datetime
from statistics import NormalDist

from experiments import CHASE, HERE, bardo, rows

WINDOW = str(HERE / "window.md")
SEEDS, NOISE, EDGE, REGIME = 20, 0.006, 0.3, 1_000
START = datetime(2024, 1, 1, tzinfo=UTC)


def simulate(folder: str, seed: int, bars: int, *flags: str) -> str:
    file = f"{folder}/market.csv"
    bardo("data", "simulate", f"--seed={seed}", f"--bars={bars}", f"--out={file}", "--force", *flags)
    return file


def recurring(folder: str, seed: int, regimes: int) -> str:
    """Returns carry on for 1,000 bars, then reverse for 1,000, and so on."""
    return simulate(folder, seed, regimes * REGIME, f"--autocorrelation={EDGE}", f"--regime={REGIME}")


def memory(folder: str) -> None:
    flags = ["--set=rule.chase.gate=false", "--set=rule.chase.heed=true", f"--out={folder}/out"]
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


def ticks_to_calibration(out: str, born: int) -> int:
    """The age from which three days of its intervals, on average, are within 5 points of 90%."""
    closes = [math.log(float(row["price"])) for row in rows(f"{out}/equity.csv")]
    daily = (row for row in rows(f"{out}/predictions.csv") if row["category"] == "price_24h")
    bars = ((row, int((datetime.fromisoformat(row["made_at"]) - START).total_seconds()) // 3600 - 1) for row in daily)
    chances = [true_coverage(row, closes, bar) for row, bar in bars if bar >= born]
    ages = range(len(chances) - 72)
    return next((age for age in ages if abs(statistics.mean(chances[age : age + 72]) - 0.9) <= 0.05), len(chances))


def inheritance(folder: str) -> None:
    for born in (4 * REGIME, 5 * REGIME):
        life = [f"--set=life.max_ticks={born}", "--set=life.median_lifespan=9000d", f"--out={folder}/out"]
        ticks: dict[bool, list[int]] = {True: [], False: []}
        for seed in range(SEEDS):
            data = recurring(folder, seed, born // REGIME + 2)
            for is_on, results in ticks.items():
                bardo("backtest", CHASE, "--data", data, f"--set=mind.inheritance={is_on}", *life)
                results.append(ticks_to_calibration(f"{folder}/out", born))
        heir, blank = (statistics.mean(results) for results in ticks.values())
        print(f"  born at bar {born}: an heir takes {heir:.0f} ticks on average, and a blank Golem {blank:.0f}", ticks)


def dreams(folder: str) -> None:
    for label, flags in (("a planted window of 6h", ["--autocorrelation=0.6", "--lookback=6"]), ("noise", [])):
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
