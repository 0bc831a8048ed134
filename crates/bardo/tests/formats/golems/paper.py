"""Golems that trade a price file on paper."""

import fcntl
import json
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from release import Case, Json, Release, has_debt, require, wait_for

REPLAY = ["--replay", "../prices/eth.csv", "--seed", "3"]
# The release takes a snapshot at birth, at a clean stop, and after this many inputs.
SNAPSHOT_EVERY = 4096
BIRTH_SNAPSHOT = 2

TREND = """
market = "ETH/USDC"
capital = 10000

[params]
fast = "2h"
slow = "9h"
atr = 0.001

[[rule]]
name = "ride"
when = "sma(fast) > sma(slow) * (1 + atr)"
do = "target 100%"

[[rule]]
name = "step aside"
do = "target 0%"
"""
MORTAL = """
[life]
tier = "small"
max_ticks = 150
on_death = "close"
"""
# Each market's rules follow ETH, so all three want to trade at the same close.
MARKETS = """
market = ["ETH/USDC", "BTC/USDC", "SOL/USDC"]
capital = 10000
""" + "".join(
    f"""
[[rule]]
name = "{token} in"
market = "{token}/USDC"
when = "ETH.sma(3h) > ETH.sma(12h) and position < 1%"
do = "target 30%"

[[rule]]
name = "{token} stop"
market = "{token}/USDC"
when = "ETH.sma(3h) < ETH.sma(12h)"
do = "target 0%"
"""
    for token in ["ETH", "BTC", "SOL"]
)
RANGE = """
market = "ETH/USDC"
capital = 10000

[[rule]]
name = "open"
do = "provide 90% between price * 97% and price * 103%"

[[rule]]
name = "follow"
when = "not in_range"
do = "rerange between price * 97% and price * 103%"

[[rule]]
name = "collect"
when = "fees_owed > 10"
do = "collect"
"""
LOAN = """
market = "ETH/USDC"
capital = 10000

[[rule]]
name = "buy"
when = "position < 10%"
do = "target 60%"

[[rule]]
name = "repay"
when = "debt > 0 and ret(12h) < -2%"
do = "repay"

[[rule]]
name = "borrow"
when = "debt == 0 and ret(12h) > 1%"
do = "borrow 20%"

[[rule]]
name = "lend"
when = "debt == 0"
do = "lend 80%"
"""


def simulate_prices(release: Release) -> None:
    """One long file, and shorter ones for the cases that need no periodic snapshot."""
    prices = release.root / "prices"
    prices.mkdir()
    for name, length, seed in [("long", 4500, 0), ("eth", 600, 0), ("btc", 600, 1), ("sol", 600, 2)]:
        flags = ["--out", f"{name}.csv", "--bars", str(length), "--seed", str(seed), "--lifelike"]
        release.run(prices, "data", "simulate", *flags)
    # Prices in whole dollars make a long journal much smaller.
    label, _, *rows = (prices / "long.csv").read_text().splitlines()
    bars = [row.split(",") for row in rows]
    rounded = [f"{bar[0]},{float(bar[1]):.0f},{float(bar[4]):.0f}" for bar in bars]
    (prices / "long.csv").write_text("\n".join([label, "timestamp,open,close", *rounded, ""]))


def finish(case: Case, about: str, ending: str) -> Json:
    """Records the folder as it is, and then what the release makes of the rest of the price file."""
    entry = case.record(about, "replay", ending, [])
    continued = case.folder / "release/continued"
    continued.mkdir()
    with case.copy() as copy:
        result = case.release.run(copy, *case.run_arguments, "--json")
        (continued / "result.json").write_text(result)
        for table in (copy / "golem").glob("*.csv"):
            shutil.copy(table, continued)
    require(
        json.loads(result)["bars"] > case.recorded_status()["summary"]["bars"] + 50,
        "bars to be left to trade",
    )
    return entry


@contextmanager
def full_pipe() -> Iterator[int]:
    """The writing end of a pipe with room only for the line that tells of a birth. It needs Linux."""
    reader, writer = os.pipe()
    try:
        capacity = fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)
        os.write(writer, bytes(capacity - len("2024-01-01T00:00:00Z: generation 0 is born\n")))
        yield writer
    finally:
        os.close(reader)
        os.close(writer)


def kill_at(case: Case, start: int, end: int) -> None:
    """Takes a Golem from one count of bars to another, in runs that all end by SIGKILL.

    A replay is too quick to be caught at a chosen bar. But with a pace it logs each trade once that is
    committed, so a full pipe for its log holds it there, short of the snapshot that a clean stop would take.
    The pace is too short to wait for, so commits stay large and the write-ahead log small.
    """
    bars = start
    while bars < end:
        with full_pipe() as log, case.running("--pace", "1us", "--ticks", str(end - bars), stderr=log):
            wait_for("a commit", partial(case.is_running_at, bars + 1))
            time.sleep(0.5)
            bars = case.status()["summary"]["bars"]


def stopped(release: Release) -> Json:
    case = Case(release, "paper-stopped", TREND + MORTAL, REPLAY)
    case.run("--ticks", "400")
    entry = finish(case, "The whole mind, a parameter named atr, and two deaths with heirs.", "stopped")
    require(len(case.recorded_status()["summary"]["lives"]) >= 3, "two deaths")
    return entry


def killed_after_a_snapshot(release: Release) -> Json:
    case = Case(release, "paper-killed", TREND, ["--replay", "../prices/long.csv", "--seed", "3"])
    kill_at(case, 0, 4200)
    entry = finish(case, "Killed long after a periodic snapshot, with many fills since.", "killed")
    journal = entry["journal"]
    require(journal["snapshot"] >= SNAPSHOT_EVERY and journal["lines_in_tail"] >= 60, f"a tail: {journal}")
    return entry


def killed_before_a_snapshot(release: Release) -> Json:
    case = Case(release, "paper-killed-young", TREND + MORTAL, REPLAY)
    kill_at(case, 0, 400)
    entry = finish(case, "Killed with no snapshot but its birth's. The tail holds deaths.", "killed")
    require(entry["journal"]["snapshot"] == BIRTH_SNAPSHOT, "no later snapshot")
    require(len(case.recorded_status()["summary"]["lives"]) >= 2, "a death")
    return entry


def order_in_flight(release: Release) -> Json:
    case = Case(release, "paper-in-flight", TREND, REPLAY)
    case.run("--ticks", "100")
    # At this pace each start takes one bar, and then waits with any order that the bar led to.
    for bars in range(101, 200):
        with case.running("--pace", "1h"):
            wait_for("a bar", partial(case.is_running_at, bars))
            if case.status()["order_in_flight"]:
                break
    entry = finish(case, "Killed between an order and its fill.", "killed")
    require(entry["order_in_flight"], "an order in flight")
    return entry


def several_markets(release: Release) -> Json:
    also = ["--also", "BTC=../prices/btc.csv", "--also", "SOL=../prices/sol.csv"]
    case = Case(release, "paper-markets", MARKETS, REPLAY + also)
    case.run("--ticks", "100")
    kill_at(case, 100, 350)
    return finish(case, "Three markets whose rules fire at one close, of which one acts in a tick.", "killed")


def liquidity_range(release: Release) -> Json:
    case = Case(release, "paper-range", RANGE, REPLAY)
    case.run("--ticks", "100")
    kill_at(case, 100, 350)
    entry = finish(case, "A liquidity range that is moved, and whose fees are collected.", "killed")
    require(case.recorded_status()["summary"]["liquidity"]["range"], "an open range")
    return entry


def loan(release: Release) -> Json:
    case = Case(release, "paper-loan", LOAN, REPLAY)
    case.run("--ticks", "100")
    kill_at(case, 100, 350)
    with case.running("--pace", "500ms"):
        wait_for("a debt", lambda: has_debt(case.status()))
    entry = finish(case, "Lends its idle cash, and borrows and repays. It has a debt.", "killed")
    require(has_debt(case.recorded_status()), "a debt")
    return entry


def steered_and_its_backup(release: Release) -> list[Json]:
    case = Case(release, "paper-steered", TREND, REPLAY)
    revised = TREND.replace('"9h"', '"14h"').replace("target 100%", "target 80%")
    backup = Case(release, "paper-backup", revised, REPLAY)
    case.run("--ticks", "100")
    with case.running("--pace", "100ms"):
        wait_for("a bar", partial(case.is_running_at, 101))
        for command in [["pause"], ["resume"], ["steer", "Mind the weekend."]]:
            case.bardo(command[0], "golem", *command[1:])
            time.sleep(1)
        case.write_strategy(revised)
        time.sleep(3)
        case.bardo("backup", "golem", "--out", str(backup.folder / "backup.tar.gz"))
        bars = case.status()["summary"]["bars"]
        wait_for("more bars", partial(case.is_running_at, bars + 15))
    entries = [
        finish(case, "The tail holds a pause, a resume, the owner's words and a revised strategy.", "killed"),
        finish(backup, "A backup of paper-steered, taken while it ran.", "backup"),
    ]
    require("target 80%" in (case.folder / "release/scene.json").read_text(), "the revision to be taken")
    return entries


def make_cases(release: Release) -> list[Json]:
    simulate_prices(release)
    makers = [stopped, killed_after_a_snapshot, killed_before_a_snapshot, order_in_flight]
    makers += [several_markets, liquidity_range, loan]
    return [make(release) for make in makers] + steered_and_its_backup(release)
