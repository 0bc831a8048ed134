"""Runs a liquidity backtest beside Demeter's, and times triage. See docs/measurements.md."""

import itertools
import os
import sys
import tempfile
from pathlib import Path

from compare import BARDO, HERE, Run, judge, median, once

DAYS = 20


def demeter(data: str) -> Run:
    """It reads a file for each day, and keeps a cache in its user's home, which each run has afresh."""
    header, *rows = Path(data).read_text().splitlines(keepends=True)
    with tempfile.TemporaryDirectory() as folder:
        for day, minutes in itertools.groupby(rows, key=lambda row: row[:10]):
            Path(folder, f"chain-pool-{day}.minute.csv").write_text(header + "".join(minutes))
        os.environ["HOME"] = folder
        return once([sys.executable, str(HERE / "peer_demeter.py"), folder, rows[0][:10], rows[-1][:10]])


def triage(logs: str) -> Run:
    """One day is over too soon to time, so it is repeated on later days and blocks."""
    header, *rows = Path(logs).read_text().splitlines(keepends=True)
    cells = [row.split(",", 2) for row in rows]
    with tempfile.NamedTemporaryFile("w", suffix=".csv") as file:
        file.write(header)
        for day in range(DAYS):
            file.writelines(
                f"{int(block) + day * 10**6},2030-01-{day + 1:02}{time[10:]},{rest}"
                for block, time, rest in cells
            )
        file.flush()
        return median([BARDO, "watch", "--logs", file.name, "--triage-only", "--json"], 5)


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit("usage: scripts/bench pools MINUTES.csv LOGS.csv   (of USDC/WETH near 1,850; of one day)")
    data, logs = sys.argv[1:]
    backtest = [BARDO, "backtest", str(HERE / "range.md"), "--data", data, "--json"]
    rules, whole = median([*backtest, "--rules-only"], 9), median(backtest, 9)
    peer = sorted((demeter(data) for _ in range(3)), key=lambda run: run.seconds)[1]
    triaged, fees = triage(logs), float(whole.result["income"]["lp_fees"])
    print(f"Fees: Bardo {fees:.2f}, Demeter {peer.result['fees']:.2f}")
    print(f"CPU seconds: Bardo {rules.seconds:.4f} and {whole.seconds:.4f}, Demeter {peer.seconds:.2f}")
    print(f"Of Demeter's, {peer.result['seconds']:.2f} come after its imports\n")
    judge(
        [
            ("fees apart from Demeter's, %", 100 * abs(fees / peer.result["fees"] - 1), "<=", 5),
            ("rules only, times as fast as Demeter", peer.seconds / rules.seconds, ">=", 50),
            ("whole engine, times as fast as Demeter", peer.seconds / whole.seconds, ">=", 50),
            (
                "thousand logs read and triaged a second",
                triaged.result["events"] / triaged.seconds / 1e3,
                ">=",
                100,
            ),
        ]
    )


if __name__ == "__main__":
    main()
