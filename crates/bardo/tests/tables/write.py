"""Writes the files beside it, as pandas saves them. It needs pandas, pyarrow, openpyxl and odfpy.

Each has three made-up hours of ETH from 2 March 2026, which close at 51.1, 52.2 and 53.3.
"""

from pathlib import Path

import pandas as pd

HERE = Path(__file__).parent
HOURS = pd.date_range("2026-03-02", periods=3, freq="h", tz="UTC", name="date")
ETH = pd.DataFrame({"open": 50.0, "high": 60.0, "low": 40.0, "close": [51.1, 52.2, 53.3], "volume": 8}, HOURS)
MARKETS = {"BTC-USD": ETH * 20, "ETH-USD": ETH}

CLOSES = ETH[["close"]].astype("float32").rename_axis(None).tz_convert("Asia/Tokyo")
for codec in ["snappy", "gzip", "brotli", "lz4", "zstd"]:
    CLOSES.to_parquet(HERE / f"{codec}.parquet", compression=codec)

WIDE = pd.concat(MARKETS, axis=1).swaplevel(axis=1).sort_index(axis=1)
WIDE[["close"]].to_parquet(HERE / "wide.parquet")
WIDE.tz_localize(None).to_excel(HERE / "wide.xlsx")

ETH.reset_index().to_feather(HERE / "lz4.feather", compression="lz4")
LONG = pd.concat(MARKETS, names=["symbol"]).reset_index().astype({"symbol": "category"})
LONG.to_feather(HERE / "long.feather", compression="zstd")

for name in ["sheets.xlsx", "sheets.ods"]:
    with pd.ExcelWriter(HERE / name) as book:
        pd.DataFrame({"About": ["made up"]}).to_excel(book, sheet_name="Notes")
        for symbol, candles in MARKETS.items():
            candles.tz_localize(None).to_excel(book, sheet_name=symbol, startrow=2, startcol=1)

pd.DataFrame({"time": 0}, range(10_000_001)).to_parquet(HERE / "too-long.parquet", row_group_size=20_000_000)
