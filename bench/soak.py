"""Kills the whole stack at random, restores it from old backups, and checks it against the chain.

python3 bench/soak.py [--programs target/dist] [--minutes 30] [--golems 50] [--seed 0]
"""

import argparse
import csv
import json
import random
import sqlite3
import statistics
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

from stack import HOUR, Stack, memory

STRATEGY = """# Soak
```toml
market = "ETH/USDC"
capital = 1000
rule = [{ name = "in", do = "buy 20", every = "20s" }, { name = "out", do = "sell 20", every = "25s" }]
```
"""
EVERY = {"in": 20, "out": 25}
FLAT = 1.10
CALM = 0.65


class Soak:
    def __init__(self, stack: Stack, minutes: float, golems: int, seed: int) -> None:
        self.stack, self.length, self.size, self.rng = stack, 60 * minutes, golems, random.Random(seed)
        self.start = time.time()
        self.bought: list[str] = []
        self.hours: Counter[str] = Counter()
        self.payments = 0
        self.faults: Counter[str] = Counter()
        self.acknowledged: set[tuple[str, int]] = set()
        self.samples: list[tuple[float, dict[str, int]]] = []
        self.restoring = threading.Lock()

    def share(self) -> float:
        return (time.time() - self.start) / self.length

    def spared(self) -> list[str]:
        """These are never killed, so that their memory can be followed."""
        return self.bought[: self.size // 5]

    def buy(self) -> None:
        live = "--custody delegation --config dev/golem.toml" if len(self.bought) % 3 == 0 else ""
        name = self.stack.insist(f"deploy --strategy STRATEGY.md --hours 2 --yes {live}")["name"]
        self.stack.insist(f"styx join {name} --config dev/golem.toml --yes")
        self.bought.append(name)
        self.hours[name] += 2
        self.payments += 1

    def extend(self) -> None:
        name = self.rng.choice(self.bought)
        self.stack.insist(f"extend {name} --hours 1 --yes")
        self.hours[name] += 1
        self.payments += 1

    def entries(self) -> list[tuple[str, int]]:
        """One with a topic is replaced by the next on that topic, so only the others must last."""
        with closing(sqlite3.connect(self.stack.folder / "styx/styx.db", timeout=30)) as db:
            rows = db.execute("SELECT golem, frame FROM entries WHERE topic IS NULL").fetchall()
        return [(golem, json.loads(json.loads(frame)["sealed"]["text"])["serial"]) for golem, frame in rows]

    def strike(self) -> None:
        """Services are left alone for the last third, so that their memory can be followed."""
        kinds = (
            ["golem"] * 4
            + ["machine"]
            + (["compute0", "compute1", "styx", "own"] if self.share() < CALM else [])
        )
        kind, victims = self.rng.choice(kinds), self.bought[self.size // 5 :]
        if kind in self.stack.processes:
            self.stack.kill(kind)
            self.acknowledged.update(self.entries())
            time.sleep(self.rng.uniform(0, 3))
            self.stack.launch(kind)
        elif not victims or not self.stack.kill_golem(self.rng.choice(victims), kind == "machine"):
            return
        self.faults[kind.rstrip("01")] += 1

    def havoc(self) -> None:
        while self.share() < 1:
            time.sleep(self.rng.uniform(2, 14))
            with self.restoring:
                self.strike()
                pids = {name: self.stack.golem_pid(name) for name in self.spared()}
                pids |= {name: process.pid for name, process in self.stack.processes.items()}
                self.samples.append((self.share(), {name: memory(pid) for name, pid in pids.items()}))

    def restore(self) -> None:
        stack = self.stack
        for name in ("compute0", "compute1", "styx"):
            stack.kill(name)
        before = set(self.entries())
        for service in ("compute", "styx"):
            for file in (stack.folder / service).glob(f"{service}.db*"):
                file.unlink()
            stack.run(f"{service} restore {service}.gz --config {service}.toml")
        print(f"The restore took back {len(before - set(self.entries()))} entries", flush=True)
        self.acknowledged |= before
        # Only a Golem's journal records its orders, so its backup is taken once it has stopped.
        stack.kill("own")
        stack.run("backup own --out own.tar.gz")
        (stack.folder / "own").rename(stack.folder / "own.lost")
        stack.run("restore own.tar.gz --dir own")
        stack.run("resume own")
        for name in ("compute0", "compute1", "styx", "own"):
            stack.launch(name)

    def trade_until(self, share: float, golems: int) -> None:
        while self.share() < share or len(self.bought) < golems:
            if len(self.bought) < golems:
                self.buy()
            else:
                self.extend()
                time.sleep(5)

    def run(self) -> None:
        havoc = threading.Thread(target=self.havoc, daemon=True)
        havoc.start()
        self.trade_until(0.2, self.size * 4 // 5)
        for service in ("compute", "styx"):
            self.stack.run(f"{service} backup --config {service}.toml --out {service}.gz")
        backed_up = self.payments
        self.trade_until(0.4, self.size)
        with self.restoring:
            self.restore()
        print(f"The restore took back {self.payments - backed_up} payments", flush=True)
        self.trade_until(CALM, self.size)
        # A machine that starts goes to the first instance. With all of them there, its load no longer grows.
        with self.restoring:
            self.stack.kill("compute1")
            time.sleep(3)
            self.stack.launch("compute1")
            self.faults["compute"] += 1
        self.trade_until(1, self.size)
        havoc.join()

    def check_payments(self) -> list[str]:
        stack = self.stack
        paid, back = stack.transfers(None, stack.treasury), stack.transfers(stack.treasury, None)
        with closing(sqlite3.connect(stack.folder / "compute/compute.db", timeout=30)) as db:
            sales = [json.loads(doc) for (doc,) in db.execute("SELECT doc FROM sales")]
            books = {account: amount for account, amount in db.execute("SELECT * FROM balances") if amount}
        total = HOUR * sum(self.hours.values())
        leases = Counter({name: stack.lease(name) // 3600 for name in self.bought})
        print(
            f"Payments: {self.payments} made, {len(paid)} on chain, {len(back)} refunded; the books: {books}"
        )
        checks = {
            "a payment was lost or doubled": (len(paid), sum(amount for _, amount in paid))
            == (self.payments, total),
            "a payment was not delivered": not back
            and [sale["state"] for sale in sales] == ["delivered"] * len(paid),
            "the ledger is not the chain": books == {"treasury": total, "revenue": -total},
            "a machine has other time than was paid for": leases == self.hours,
            "a Golem is not running": all(
                stack.run(f"status {name}")["status"] == "ready" for name in self.bought
            ),
        }
        return [fault for fault, holds in checks.items() if not holds]

    def check_orders(self, settled: dict[str, set[str]]) -> list[str]:
        """`settled` is each key's swaps as of a while ago, all of which its Golem must have booked by now."""
        faults, count, fills = [], 0, {}
        for folder in [self.stack.folder / "own", *(self.stack.disk(name) / "golem" for name in self.bought)]:
            self.stack.run(f"replay {folder}")
            with open(folder / "trades.csv") as file:
                rows = list(csv.DictReader(file))
            for rule, orders in Counter(row["rule"] for row in rows).items():
                if orders > (time.time() - self.start + 60) / EVERY[rule] + 1:
                    faults.append(f"{folder} traded more often than its rule allows")
            if live := self.stack.run(f"status {folder}")["live"]:
                fills[live["key"].lower()] = [row["tx_hash"] for row in rows]
        swaps = self.stack.swaps()
        for key, booked in fills.items():
            count += len(booked)
            due = settled.get(key, set())
            if len(set(booked)) != len(booked) or not set() < due <= set(booked) <= swaps[key]:
                faults.append(f"the books of {key} are not its swaps on chain: they lack {due - set(booked)}")
        print(f"Orders: {count} swaps by {len(fills)} live Golems; all {self.size + 1} journals replay")
        return faults

    def check_entries(self) -> list[str]:
        entries = self.entries()
        lost, doubled = len(self.acknowledged - set(entries)), len(entries) - len(set(entries))
        authors = len({golem for golem, _ in entries})
        print(f"Entries: {len(entries)} from {authors} Golems, {lost} lost and {doubled} doubled")
        return ["an entry was lost or doubled"] if lost or doubled or authors <= self.size else []

    def check_memory(self) -> list[str]:
        def typical(name: str, start: float) -> float:
            return (
                statistics.median(sizes[name] for at, sizes in self.samples if start <= at < start + 0.1)
                / 1024
            )

        (self.stack.folder / "memory.json").write_text(json.dumps(self.samples))
        faults = []
        for group, names, start in (
            ("The Golem that grew most", self.spared(), 0.5),
            ("Compute", ["compute0", "compute1"], 0.72),
            ("Styx", ["styx"], 0.72),
        ):
            then, now = max(
                ((typical(name, start), typical(name, 0.9)) for name in names),
                key=lambda pair: pair[1] / pair[0],
            )
            print(f"Memory: {group}, {then:.1f} MB at {start:.0%} of the way and {now:.1f} MB at the end")
            faults += [f"the memory of {group} is not flat"] if now > FLAT * then else []
        return faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=Path, default=Path(__file__).parent.parent / "target/dist")
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--golems", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", action="store_true", help="leave its folder behind")
    options = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="soak"))
    (folder / "STRATEGY.md").write_text(STRATEGY)
    with closing(Stack(options.programs.resolve() / "bardo", folder, options.keep)) as stack:
        stack.start()
        soak = Soak(stack, options.minutes, options.golems, options.seed)
        soak.run()
        settled = stack.swaps()
        # Long enough for the leader to start a machine that was killed last.
        time.sleep(50)
        print(f"Kills: {dict(soak.faults)}")
        faults = (
            soak.check_payments() + soak.check_orders(settled) + soak.check_entries() + soak.check_memory()
        )
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
