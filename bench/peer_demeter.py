"""Demeter's fees for 10,000 USDC between 1,750 and 1,950, from a folder of a pool's minutes by day."""

import contextlib
import os
import sys
import time
from datetime import date
from typing import Any

from demeter import Actuator, MarketInfo, Strategy, TokenInfo
from demeter.uniswap import UniLpMarket, UniV3Pool

from common import CAPITAL, report

KEY = MarketInfo("pool")


class FixedRange(Strategy):
    def initialize(self) -> None:
        self.broker.markets[KEY].add_liquidity_by_value(
            *sorted(self.broker.markets[KEY].price_to_tick(price) for price in (1750, 1950)), CAPITAL
        )


def main() -> None:
    folder, first, last = sys.argv[1:]
    began = time.process_time()
    usdc, eth = TokenInfo("usdc", 6), TokenInfo("eth", 18)
    market: Any = UniLpMarket(KEY, UniV3Pool(usdc, eth, 0.05, usdc), data_path=folder)
    actuator = Actuator()
    actuator.broker.add_market(market)
    actuator.broker.set_balance(usdc, CAPITAL)
    actuator.strategy = FixedRange()
    with open(os.devnull, "w") as nowhere, contextlib.redirect_stdout(nowhere):
        market.load_data("chain", "pool", date.fromisoformat(first), date.fromisoformat(last))
        actuator.set_price(market.get_price_from_data())
        actuator.run(print_result=False)
    (position,) = market.positions.values()
    fees = position.pending_amount0 + position.pending_amount1 * market.data["price"].iloc[-1]
    report(fees=float(fees), seconds=time.process_time() - began)


if __name__ == "__main__":
    main()
