"""The benchmark sweep on RaptorBT. Only its loop is timed: the averages are made beforehand."""

import importlib
import itertools
import os
import time
from typing import Any

from common import CAPITAL, FAST, FEE, SLOW, SWEEP_FAST, SWEEP_SLOW, candles, report


def main() -> None:
    # Without this, importing it asks PyPI for its newest version.
    os.environ["RAPTORBT_NO_VERSION_CHECK"] = "1"
    raptorbt = importlib.import_module("raptorbt")
    frame = candles()
    times = frame.index.as_unit("ns").asi8
    columns = [frame[name].to_numpy(dtype=float) for name in ("open", "high", "low", "close", "volume")]
    windows = {*SWEEP_FAST, *SWEEP_SLOW, FAST, SLOW}
    averages = {window: frame.close.rolling(window).mean().to_numpy() for window in windows}
    config = raptorbt.BacktestConfig(initial_capital=CAPITAL, fees=FEE, fill_timing="next_bar_open")

    def backtest(fast: int, slow: int) -> Any:
        entries, exits = averages[fast] > averages[slow], averages[fast] < averages[slow]
        return raptorbt.run_single_backtest(times, *columns, entries, exits, config=config).metrics

    seconds = []
    # The first pass warms it up.
    for _ in range(2):
        start = time.process_time()
        for fast, slow in itertools.product(SWEEP_FAST, SWEEP_SLOW):
            backtest(fast, slow)
        seconds.append(time.process_time() - start)
    report(seconds=seconds[-1], final_equity=backtest(FAST, SLOW).end_value)


if __name__ == "__main__":
    main()
