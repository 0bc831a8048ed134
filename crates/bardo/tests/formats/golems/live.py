"""Golems on the chain of `bardo dev up`, and that chain's state once the last of them has stopped."""

import gzip
import json
import re
import urllib.request
from pathlib import Path
from typing import Any

from release import LOOPBACK, Case, Json, Release, has_debt, require, wait_for

CONFIG = ["--config", "golem.toml"]
# A tick a second gets through a real day's limits in minutes.
GRANT = ["--for", "365d", "--gas", "0.1", "--turnover", "10000000", "--unannounced", "10000000"]

# The tests carry these Golems on years later, when chance would have taken a mortal one.
HEAD = """
market = "ETH/USDC"
capital = 10000
life.immortal = true
"""
CHURN = (
    HEAD
    + """
[params]
atr = "2%"

[[rule]]
name = "out"
when = "position > atr"
do = "sell 150"

[[rule]]
name = "in"
when = "sma(3s) > 0"
do = "buy 100"
"""
)
BUY_ONCE = """
[[rule]]
name = "{name}"
do = "buy {dollars}"
every = "36500d"
"""
POSITIONS = """
market = ["ETH/USDC", "BTC/USDC"]
capital = 10000
life.immortal = true

[[rule]]
name = "ether"
do = "buy 4000"
every = "36500d"

[[rule]]
name = "range"
do = "provide 20% between price * 80% and price * 120%"

[[rule]]
name = "borrow"
when = "debt == 0"
do = "borrow 5%"

[[rule]]
name = "bitcoin"
market = "BTC/USDC"
do = "buy 20"
every = "4s"
"""


class Chain:
    """The running chain. Each case has an owner of its own, so that no Golem sees another's tokens."""

    def __init__(self, release: Release, about: Json) -> None:
        self.release = release
        self.url: str = about["rpc_url"]
        self.unused_accounts: list[Json] = about["accounts"]
        self.dev = Path(about["golem_config"]).parent
        self.last_setup_block = int(self.ask("eth_blockNumber"), 16)

    def ask(self, method: str, *params: object) -> Any:
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode()
        request = urllib.request.Request(self.url, body, {"content-type": "application/json"})
        with LOOPBACK.open(request) as response:
            answer = json.load(response)
        require("error" not in answer, f"{method} to succeed: {answer.get('error')}")
        return answer["result"]

    def new_case(self, name: str, strategy: str, grant: list[str] | None) -> Case:
        """With no terms for a grant, the Golem trades on paper."""
        case = Case(self.release, name, strategy, CONFIG)
        config = (self.dev / "golem.toml").read_text().partition("\n")[2]
        # Neither the relay nor the history is kept, and a pending transaction must not be replaced.
        config = re.sub(r"\[styx\]\n.*\n\n|history = .*\n|replace_after = .*\n", "", config)
        (case.folder / "golem.toml").write_text(config if grant else config.replace('"live"', '"paper"'))
        if grant:
            owner_key = case.folder / "owner.key"
            owner_key.touch(mode=0o600)
            owner_key.write_text(self.unused_accounts.pop(0)["private_key"] + "\n")
            case.bardo("grant", *CONFIG, "--owner-key", "owner.key", "--yes", *grant)
        return case


def is_anchored(case: Case) -> bool:
    """Only for a Golem that is running."""
    ledger = case.release.scratch / "ledger.csv"
    case.bardo("export", "golem", "--out", str(ledger), "--force")
    return "anchor the audit log" in ledger.read_text()


def run_until_anchored(case: Case, trades: int) -> None:
    """Runs a Golem until it has an anchor and this many trades, and stops it cleanly."""
    with case.release.start(case.folder, *case.run_arguments) as process:
        wait_for(
            "trades and an anchor", lambda: case.count_trades() >= trades and is_anchored(case), pause=0.5
        )
        process.terminate()
        require(process.wait() == 0, "a clean stop")


def stopped(chain: Chain) -> Json:
    case = chain.new_case("live-stopped", CHURN, GRANT)
    run_until_anchored(case, 3)
    case.bardo("dissolve", "golem")
    case.run()
    case.bardo("succeed", "golem")
    case.run("--ticks", "5")
    return case.record("Dissolved once, and its heir has traded. It has anchors.", "live", "stopped", CONFIG)


def killed(chain: Chain) -> Json:
    case = chain.new_case("live-killed", CHURN, GRANT)
    with case.running():
        wait_for("trades and an anchor", lambda: case.count_trades() >= 8 and is_anchored(case), pause=0.5)
    return case.record("Killed with its whole life in the tail.", "live", "killed", CONFIG)


def with_a_float(chain: Chain) -> Json:
    case = chain.new_case("live-float", CHURN, ["--for", "365d", "--gas", "0.1", "--float"])
    run_until_anchored(case, 3)
    return case.record("Its tokens are in its key's own wallet.", "live", "stopped", CONFIG)


def with_positions(chain: Chain) -> Json:
    case = chain.new_case("live-positions", POSITIONS, GRANT)
    with case.running():
        wait_for("a trade", case.count_trades)
        wait_for("a debt", lambda: has_debt(case.status()), pause=0.5)
        wait_for("purchases of BTC", lambda: case.count_trades() >= 3)
        wait_for("an anchor", lambda: is_anchored(case), pause=0.5)
    entry = case.record("Two markets, a range and a loan.", "live", "killed", CONFIG)
    summary = case.recorded_status()["summary"]
    require(summary["liquidity"]["range"] and float(summary["others"][0]["worth"]) > 0, "a range and BTC")
    return entry


def on_paper(chain: Chain) -> Json:
    case = chain.new_case("chain-paper", CHURN, None)
    with case.running():
        wait_for("trades", lambda: case.count_trades() >= 4)
    return case.record("On paper, at the prices of the chain's pool.", "chain-paper", "killed", CONFIG)


def with_a_pending_transaction(chain: Chain) -> Json:
    """It stops the chain's mining, so it comes last."""
    strategy = HEAD + BUY_ONCE.format(name="first", dollars=100)
    case = chain.new_case("live-pending", strategy, GRANT)
    run_until_anchored(case, 1)
    chain.ask("evm_setAutomine", False)
    case.write_strategy(strategy + BUY_ONCE.format(name="pending", dollars=123))
    with case.running():
        wait_for("a signed transaction", lambda: case.status()["live"]["pending"])
        transaction = case.status()["live"]["pending"]
        wait_for("it to be sent", lambda: chain.ask("eth_getTransactionByHash", transaction))
    entry = case.record("Killed with a purchase of 123 USDC sent and not mined.", "live", "killed", CONFIG)
    require(entry["order_in_flight"], "an order in flight")
    raw = chain.ask("eth_getRawTransactionByHash", transaction)
    return {**entry, "pending": {"hash": transaction, "raw": raw}}


def save_state(chain: Chain) -> Json:
    """Writes anvil's state, and returns what else it takes to bring the chain back."""
    state = json.loads(gzip.decompress(bytes.fromhex(chain.ask("anvil_dumpState").removeprefix("0x"))))
    # Most of it is traces and the transactions that deployed the contracts, which no Golem reads.
    for block in state["blocks"]:
        if int(block["header"]["number"], 16) <= chain.last_setup_block:
            block["transactions"] = []
    state["transactions"] = [
        {**mined, "info": {**mined["info"], "traces": [], "out": None}}
        for mined in state["transactions"]
        if mined["block_number"] > chain.last_setup_block
    ]
    (chain.release.root / "chain.json").write_text(json.dumps(state, separators=(",", ":")))
    status = json.loads((chain.release.root / "live-pending/release/status.json").read_text())
    return {
        "state": "chain.json",
        "time": int(chain.ask("eth_getBlockByNumber", "latest", False)["timestamp"], 16),
        "price": status["price"],
    }


def make_cases(release: Release) -> tuple[Json, list[Json]]:
    with release.serve(release.scratch, "dev", "up", "--dir", "dev", "--set", "pool.size=0") as about:
        chain = Chain(release, about)
        makers = [stopped, killed, with_a_float, with_positions, on_paper, with_a_pending_transaction]
        cases = [make(chain) for make in makers]
        state = save_state(chain)
        # The market's next move is waiting to be mined, and `bardo dev up` would wait for it before it stops.
        chain.ask("evm_mine")
    return state, cases
