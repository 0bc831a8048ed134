"""The benchmark rule and its sweep on vectorbt. The sweep is timed after its code has been compiled."""

import itertools
import time
from typing import Any

import vectorbt

from common import CAPITAL, FAST, FEE, SLOW, SWEEP_FAST, SWEEP_SLOW, candles, report


def portfolio(frame: Any, windows: list[tuple[int, int]]) -> Any:
    fast = vectorbt.MA.run(frame.close, [pair[0] for pair in windows], short_name="fast")
    slow = vectorbt.MA.run(frame.close, [pair[1] for pair in windows], short_name="slow")
    entries, exits = fast.ma_above(slow).vbt.signals.fshift(1), fast.ma_below(slow).vbt.signals.fshift(1)
    return vectorbt.Portfolio.from_signals(
        frame.close, entries, exits, price=frame.open, fees=FEE, init_cash=CAPITAL
    )


def main() -> None:
    frame = candles()
    single = portfolio(frame, [(FAST, SLOW)])
    grid = list(itertools.product(SWEEP_FAST, SWEEP_SLOW))
    seconds = []
    for _ in range(3):
        start = time.process_time()
        portfolio(frame, grid).total_return()
        seconds.append(time.process_time() - start)
    report(
        trades=int(single.orders.count().sum()),
        final_equity=float(single.final_value().sum()),
        bars_per_second=len(grid) * len(frame) / min(seconds),
    )


if __name__ == "__main__":
    main()
