"""The benchmark rule on backtesting.py, as a check on Bardo's result."""

from backtesting import Backtest, Strategy

from common import CAPITAL, FAST, FEE, SLOW, candles, report

# It trades whole units, so a huge account stands in for fractional ones.
SCALE = 1_000_000


class Trend(Strategy):
    def init(self) -> None:
        close = self.data.Close.s
        self.fast = self.I(lambda: close.rolling(FAST).mean())
        self.slow = self.I(lambda: close.rolling(SLOW).mean())

    def next(self) -> None:
        if self.fast[-1] > self.slow[-1] and not self.position:
            self.buy()
        elif self.fast[-1] < self.slow[-1] and self.position:
            self.position.close()


def main() -> None:
    result = Backtest(candles().rename(columns=str.title), Trend, cash=CAPITAL * SCALE, commission=FEE).run()
    trades = 2 * len(result["_trades"]) + len(result["_strategy"].trades)
    report(trades=trades, final_equity=result["Equity Final [$]"] / SCALE)


if __name__ == "__main__":
    main()
