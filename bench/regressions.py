"""Compares this build with an earlier release's, and checks how it scales. See docs/measurements.md.

python3 bench/regressions.py EARLIER_BARDO HOURLY.csv
"""

import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from compare import BARDO, HERE, Run, once

ROUNDS = 21
MARKET_BARS = 35_000
MINUTE_BARS = 76_000
FIRST_MINUTE = 1_704_067_200


def side_by_side(first: list[str], second: list[str], rounds: int) -> tuple[Run, Run]:
    """Runs two commands in turn, so that a change in the machine's load falls on both."""
    pairs = [(once(first), once(second)) for _ in range(rounds)]

    def typical(runs: list[Run]) -> Run:
        seconds = statistics.median(run.seconds for run in runs)
        return Run(seconds, max(run.megabytes for run in runs), runs[0].result)

    return typical([pair[0] for pair in pairs]), typical([pair[1] for pair in pairs])


def check(name: str, measured: float, most: float) -> bool:
    print(f"{name}: {measured:.2f}, against at most {most:g}{'' if measured <= most else '  MISSED'}")
    return measured <= most


def simulate(path: Path, bars: int, seed: int) -> None:
    command = [BARDO, "data", "simulate", f"--bars={bars}", f"--seed={seed}", f"--out={path}"]
    subprocess.run(command, capture_output=True, check=True)


def one_market(earlier: str, prices: str) -> list[bool]:
    results = []
    for name, strategy, flags in [
        ("rules only", "trend.md", ["--rules-only"]),
        ("whole engine", "trend.md", []),
        ("every faculty at work", "whole.md", []),
    ]:
        arguments = ["backtest", str(HERE / strategy), "--data", prices, "--json", *flags]
        before, now = side_by_side([earlier, *arguments], [BARDO, *arguments], ROUNDS)
        print(f"One market, {name}: {before.seconds:.3f} s before, and {now.seconds:.3f} s now")
        results.append(check("  Ratio", now.seconds / before.seconds, 1.1))
    return results


def markets_command(root: Path, count: int) -> list[str]:
    """A moving-average rule in each of so many markets, with an equal share of the capital."""
    symbols = [f"T{index}" for index in range(count)]
    lines = [
        "```toml",
        f"market = {[f'{symbol}/USDC' for symbol in symbols]}",
        "capital = 1000000",
        "rule = [",
    ]
    for symbol in symbols:
        market = f"market = '{symbol}/USDC'"
        enter = f"when = 'sma(24h) > sma(7d)', do = 'target {90 / count}%'"
        lines.append(f"{{ name = 'in {symbol}', {market}, {enter} }},")
        lines.append(f"{{ name = 'out {symbol}', {market}, do = 'target 0%' }},")
    strategy = root / f"markets{count}.md"
    strategy.write_text("\n".join([*lines, "]", "```", ""]))
    others = [f"--also={symbol}={root / symbol}.csv" for symbol in symbols[1:]]
    return [BARDO, "backtest", str(strategy), f"--data={root}/T0.csv", "--json", *others]


def many_markets(root: Path) -> list[bool]:
    for index in range(50):
        simulate(root / f"T{index}.csv", MARKET_BARS, index)
    results = []
    for name, flags in [("rules only", ["--rules-only"]), ("whole engine", [])]:
        few, many = side_by_side(markets_command(root, 5) + flags, markets_command(root, 50) + flags, 5)
        print(f"5 and 50 markets, {name}: {few.seconds:.3f} s and {many.seconds:.3f} s")
        results.append(check("  Ratio", many.seconds / few.seconds, 12))
        results.append(check("  Peak MB", many.megabytes, 256))
    return results


def long_windows(root: Path) -> list[bool]:
    """Dreams must not pay for the length of a window. These are of up to 298,000 minute bars."""
    prices, strategy = root / "minutes.csv", root / "long.md"
    simulate(prices, MINUTE_BARS, 0)
    closes = [line.rsplit(",", 1)[1] for line in prices.read_text().splitlines()[2:]]
    rows = (f"{FIRST_MINUTE + 60 * minute},{close}\n" for minute, close in enumerate(closes))
    prices.write_text("time,close\n" + "".join(rows))
    rules = [
        f"{{ name = 'r{at}', when = 'sma({50 + at}d) > sma({200 + at}d)', do = 'target {100 - at}%' }}"
        for at in range(8)
    ]
    strategy.write_text(f"```toml\nmarket = 'ETH/USDC'\ncapital = 10000\nrule = [{', '.join(rules)}]\n```\n")
    command = [BARDO, "backtest", str(strategy), f"--data={prices}", "--json"]
    awake, dreaming = side_by_side([*command, "--set=mind.dreams=false"], command, 5)
    print(f"Long windows: {awake.seconds:.3f} s without dreams, and {dreaming.seconds:.3f} s with them")
    return [check("  Ratio", dreaming.seconds / awake.seconds, 2)]


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as root:
        results = one_market(sys.argv[1], sys.argv[2]) + many_markets(Path(root)) + long_windows(Path(root))
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
