"""The benchmark rule on NautilusTrader, with logging, risk checks and analysis off."""

from decimal import Decimal
from typing import Any

from nautilus_trader.backtest.engine import BacktestEngine
from nautilus_trader.config import BacktestEngineConfig, LoggingConfig, RiskEngineConfig
from nautilus_trader.indicators import SimpleMovingAverage
from nautilus_trader.model.currencies import ETH, USDT
from nautilus_trader.model.data import BarType
from nautilus_trader.model.enums import AccountType, OmsType, OrderSide
from nautilus_trader.model.identifiers import InstrumentId, Symbol
from nautilus_trader.model.instruments import CurrencyPair
from nautilus_trader.model.objects import Money, Price, Quantity
from nautilus_trader.persistence.wranglers import BarDataWrangler
from nautilus_trader.trading.strategy import Strategy

from common import CAPITAL, FAST, FEE, SLOW, candles, report

PAIR = CurrencyPair(
    instrument_id=InstrumentId.from_str("ETHUSDT.SIM"),
    raw_symbol=Symbol("ETHUSDT"),
    base_currency=ETH,
    quote_currency=USDT,
    price_precision=2,
    size_precision=5,
    price_increment=Price.from_str("0.01"),
    size_increment=Quantity.from_str("0.00001"),
    maker_fee=Decimal(str(FEE)),
    taker_fee=Decimal(str(FEE)),
    ts_event=0,
    ts_init=0,
)
BARS = BarType.from_str("ETHUSDT.SIM-1-HOUR-LAST-EXTERNAL")


class Trend(Strategy):
    """Nautilus fills a market order at the close that it was sent on, not at the next open."""

    def on_start(self) -> None:
        self.fast, self.slow = SimpleMovingAverage(FAST), SimpleMovingAverage(SLOW)
        self.held: Any = None
        self.register_indicator_for_bars(BARS, self.fast)
        self.register_indicator_for_bars(BARS, self.slow)
        self.subscribe_bars(BARS)

    def on_bar(self, bar: Any) -> None:
        if not self.slow.initialized:
            return
        if self.held is None and self.fast.value > self.slow.value:
            cash = float(self.portfolio.account(PAIR.id.venue).balance_total(USDT))
            self.held = PAIR.make_qty(cash / (1 + FEE) / float(bar.close), round_down=True)
            self.submit_order(self.order_factory.market(PAIR.id, OrderSide.BUY, self.held))
        elif self.held is not None and self.fast.value < self.slow.value:
            self.submit_order(self.order_factory.market(PAIR.id, OrderSide.SELL, self.held))
            self.held = None


def main() -> None:
    # Unlimited volume, so that an order fills at one price as it does in Bardo.
    frame = candles().assign(volume=1e9)
    config = BacktestEngineConfig(
        logging=LoggingConfig(bypass_logging=True),
        risk_engine=RiskEngineConfig(bypass=True),
        run_analysis=False,
    )
    engine = BacktestEngine(config)
    engine.add_venue(PAIR.id.venue, OmsType.NETTING, AccountType.CASH, [Money(CAPITAL, USDT)])
    engine.add_instrument(PAIR)
    engine.add_data(BarDataWrangler(BARS, PAIR).process(frame))
    engine.add_strategy(Trend())
    engine.run()
    account = engine.portfolio.account(PAIR.id.venue)
    equity = (
        float(account.balance_total(USDT)) + float(account.balance_total(ETH) or 0) * frame.close.iloc[-1]
    )
    report(trades=len(engine.cache.orders_closed()), final_equity=equity)


if __name__ == "__main__":
    main()
