"""Compares ways of choosing a range on a pool's own history. See docs/measurements.md."""

import sys
import tempfile
from pathlib import Path
from typing import Any

from compare import BARDO, once


def ranged(low: str, high: str, moves: bool) -> str:
    rules = f"{{ name = 'open', do = 'provide 100% between {low} and {high}' }}"
    follow = f", {{ name = 'follow', when = 'not in_range', do = 'rerange between {low} and {high}' }}"
    return rules + (follow if moves else "")


def width(percent: int, moves: bool) -> str:
    return ranged(f"price / {1 + percent / 100}", f"price * {1 + percent / 100}", moves)


STRATEGIES = {
    "Holding ETH": "{ name = 'buy', do = 'target 100%', every = '999d' }",
    "Holding half ETH and half USDC": "{ name = 'buy', do = 'target 50%', every = '999d' }",
    **{f"Fixed, {percent}% each way": width(percent, False) for percent in (10, 25, 50)},
    **{f"{percent}% each way, moved when left": width(percent, True) for percent in (5, 10, 25)},
    **{
        f"The {span} forecast, moved when left": ranged(
            f"forecast_low({span})", f"forecast_high({span})", True
        )
        for span in ("6h", "24h", "3d", "7d")
    },
}


def run(rules: str, data: str) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        strategy = Path(folder, "STRATEGY.md")
        terms = "costs.slippage_bps = 2\npool.protocol_fee = 0"
        strategy.write_text(f"```toml\nmarket = 'ETH/USDC'\ncapital = 10000\n{terms}\nrule = [{rules}]\n```")
        return once([BARDO, "backtest", str(strategy), "--data", data, "--json"]).result


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit("usage: python3 bench/ranges.py POOL.csv   (a 0.05% pool of USDC and WETH)")
    print(
        "| | Ranges | In range | Fees | Impermanent loss | Costs | Final equity | Drawdown |\n|---|"
        + "---:|" * 7
    )
    for name, rules in STRATEGIES.items():
        result = run(rules, sys.argv[1])
        cells = [""] * 5
        if pool := result["liquidity"]:
            money = [f"{float(pool[part]):,.0f}" for part in ("fees", "impermanent_loss", "costs")]
            cells = [str(pool["positions"]), f"{pool['in_range']:.0%}", *money]
        cells += [f"{float(result['final_equity']):,.0f}", f"{result['max_drawdown']:.1%}"]
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
