"""The rule that every contestant runs, and how a peer reads its data and reports."""

import json
import sys
from typing import Any

CAPITAL = 10_000
FEE = 0.0005
FAST, SLOW = 24, 168
SWEEP_FAST = range(4, 84, 4)
SWEEP_SLOW = range(96, 576, 24)


def candles() -> Any:
    """The file named on the command line, as a pandas frame indexed by open time."""
    import pandas

    frame = pandas.read_csv(sys.argv[1])
    frame.index = pandas.to_datetime(frame.pop("timestamp"), unit="s", utc=True)
    return frame


def report(**figures: float) -> None:
    """Prints a peer's result for compare.py."""
    print(json.dumps(figures))
