"""Sets a backtest's statistics beside those that QuantStats works out from its files.

    pip install quantstats==0.0.86 && python3 bench/peer_quantstats.py target/release/bardo

The test `statistics::they_agree_with_quantstats` holds the figures that this prints for QuantStats.
"""

import json
import math
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import pandas
from quantstats import stats

CAPITAL, GAS, RISK_FREE, HOURS_A_YEAR = 10_000, 0.5, 0.03, 8_760
STRATEGY = f"""```toml
market = "ETH/USDC"
capital = {CAPITAL}
costs = {{ fee_bps = 5, slippage_bps = 2, gas = {GAS} }}
rule = [
    {{ name = "in", when = "sma(12h) > sma(3d)", do = "target 100%" }},
    {{ name = "out", when = "sma(12h) < sma(3d)", do = "target 0%" }},
]
```"""


def returns_of(equity: Any) -> Any:
    return equity / equity.shift(1, fill_value=CAPITAL) - 1


def ratios(returns: Any) -> dict[str, float]:
    return {
        "yearly_return": stats.cagr(returns, periods=HOURS_A_YEAR),
        "volatility": stats.volatility(returns, periods=HOURS_A_YEAR),
        "sharpe": stats.sharpe(returns, rf=RISK_FREE, periods=HOURS_A_YEAR),
        "sortino": stats.sortino(returns, rf=RISK_FREE, periods=HOURS_A_YEAR),
        "calmar": stats.calmar(returns, periods=HOURS_A_YEAR),
        "max_drawdown": -stats.max_drawdown(returns),
    }


def profits(trades: Any) -> Any:
    """This strategy's fills alternate, so each purchase and the sale after it are one round trip."""
    sign = trades.side.map({"buy": -1, "sell": 1})
    cash = sign * trades.quantity * trades.price - trades.fee - GAS
    return (cash + cash.shift(1))[trades.side == "sell"]


def peer_figures(folder: Path) -> dict[str, float]:
    equity = pandas.read_csv(folder / "equity.csv", index_col="time", parse_dates=True)
    # A bar belongs to the month in which it opens.
    equity.index = equity.index.tz_localize(None) - pandas.Timedelta(hours=1)
    own, trips = returns_of(equity.equity), profits(pandas.read_csv(folder / "trades.csv"))
    figures = ratios(own) | {
        f"hold_{name}": one for name, one in ratios(returns_of(equity.hold_equity)).items()
    }
    figures["round_trips/win_rate"] = stats.win_rate(trips, prepare_returns=False)
    figures["round_trips/profit_factor"] = stats.profit_factor(trips, prepare_returns=False)
    for place, month in enumerate(stats.monthly_returns(own, eoy=False).iloc[0, :3]):
        figures[f"months/{place}/net_return"] = month
    falls = stats.drawdown_details(stats.to_drawdown_series(own))["max drawdown"]
    for place, depth in enumerate(sorted(falls)[:3]):
        figures[f"drawdowns/{place}/depth"] = -depth / 100
    return figures


def main() -> None:
    bardo = str(Path(sys.argv[1]).resolve())
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "STRATEGY.md").write_text(STRATEGY)
        for command in [
            "data simulate --out prices.csv --bars 6000 --seed 7",
            "backtest --data prices.csv --rules-only --out out",
        ]:
            subprocess.run([bardo, *command.split()], cwd=folder, check=True, capture_output=True)
        summary = json.loads((folder / "out/summary.json").read_text())
        figures = peer_figures(folder / "out")
    do_agree = True
    for path, theirs in figures.items():
        ours = summary
        for key in path.split("/"):
            ours = ours[int(key) if key.isdigit() else key]
        do_agree &= math.isclose(ours, theirs, rel_tol=1e-6)
        print(f"{path:28} QuantStats {theirs:14.9f}   Bardo {ours:14.9f}")
    sys.exit(0 if do_agree else "they differ")


if __name__ == "__main__":
    main()
