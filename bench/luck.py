"""Works out a sweep's statistics again from each combination's own backtest, and compares them.

The deflated Sharpe ratio is vectorbt's. The probability of overfitting follows Bailey, Borwein, López de
Prado and Zhu. The tests hold the figures that this prints.

Install vectorbt==1.2.2 in an environment of its own. It needs a later pandas than the other peers, and
version 1.0.0 puts the excess kurtosis where the formula has the kurtosis.
"""

import itertools
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy
import pandas
from vectorbt.returns.accessors import ReturnsAccessor

from common import CAPITAL

STRATEGY = """```toml
market = "ETH/USDC"
capital = 10000
costs = { fee_bps = 1, slippage_bps = 0, gas = 0 }
params.window = "6h"
rule = [{ name = "in", when = "ret(window) > 0", do = "target 100%" }, { name = "out", do = "target 0%" }]
```"""
MARKETS = [(1, 0.0), (2, 0.1), (3, 0.15)]
BARS, WINDOWS, BLOCKS = 1200, 12, 12
# The default of 3% a year, for one hour.
RISK_FREE = 1.03 ** (1 / (365 * 24)) - 1


def bardo(folder: str, *arguments: str) -> Any:
    program = sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parent.parent / "target/release/bardo"
    command = [str(Path(program).resolve()), *arguments, "--json"]
    return json.loads(subprocess.run(command, cwd=folder, check=True, capture_output=True).stdout)


def returns(folder: str, window: int) -> Any:
    bardo(folder, "backtest", "--data=prices.csv", f"--set=params.window={window}h", "--out=out")
    equity = pandas.read_csv(f"{folder}/out/equity.csv").equity.to_numpy()
    return equity / numpy.concatenate([[CAPITAL], equity[:-1]]) - 1


def overfitting(excess: Any) -> float:
    blocks = numpy.split(excess, BLOCKS)

    def sharpe(places: Any) -> Any:
        rows = numpy.concatenate([blocks[place] for place in places])
        return rows.mean(axis=0) / rows.std(axis=0)

    logits = []
    for training in itertools.combinations(range(BLOCKS), BLOCKS // 2):
        test = sharpe(set(range(BLOCKS)) - set(training))
        rank = (test <= test[sharpe(training).argmax()]).sum() / (WINDOWS + 1)
        logits.append(numpy.log(rank / (1 - rank)))
    return float((numpy.array(logits) < 0).mean())


def agrees(folder: str, seed: int, autocorrelation: float) -> bool:
    Path(folder, "STRATEGY.md").write_text(STRATEGY)
    market = [f"--bars={BARS}", f"--seed={seed}", f"--autocorrelation={autocorrelation}"]
    bardo(folder, "data", "simulate", "--out=prices.csv", *market)
    frame = pandas.DataFrame({window: returns(folder, window) for window in range(1, WINDOWS + 1)})
    figures = ReturnsAccessor(frame, freq="1h")
    best = figures.sharpe_ratio(risk_free=RISK_FREE).idxmax()
    theirs = (
        figures.deflated_sharpe_ratio(risk_free=RISK_FREE)[best],
        overfitting(frame.to_numpy() - RISK_FREE),
    )
    print(f"Seed {seed}, autocorrelation {autocorrelation}: {theirs[0]:.6f} and {theirs[1]:.6f}")
    luck = bardo(folder, "sweep", "--data=prices.csv", f"--param=window=1h..{WINDOWS}h:1h")["luck"]
    print(f"  Bardo: {luck['deflated_sharpe']:.6f} and {luck['pbo']:.6f}")
    return bool(numpy.allclose(theirs, [luck["deflated_sharpe"], luck["pbo"]], rtol=0, atol=1e-4))


def main() -> None:
    results = []
    for seed, autocorrelation in MARKETS:
        with tempfile.TemporaryDirectory() as folder:
            results.append(agrees(folder, seed, autocorrelation))
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
