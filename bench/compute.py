"""Measures Bardo Compute with the local provider. See docs/measurements.md."""

import base64
import json
import os
import socket
import sqlite3
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import requests
from eth_account import Account
from x402 import parse_payment_required, x402ClientSync
from x402.mechanisms.evm import EthAccountSigner
from x402.mechanisms.evm.exact.register import register_exact_evm_client

HERE = Path(__file__).parent
BARDO = str(HERE.parent / "target/release/bardo")
ORDER = {"strategy": (HERE / "trend.md").read_text(), "hours": 1}
SAMPLES, FLEET, RECORDS, EXPIRING = 60, 100, 100_000, 100
Json = dict[str, Any]


@contextmanager
def started(*arguments: str) -> Iterator[tuple[subprocess.Popen[bytes], Json]]:
    with subprocess.Popen([BARDO, *arguments, "--json"], stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout is not None
            yield process, json.loads(process.stdout.readline())
        finally:
            process.terminate()


@contextmanager
def service(stack: Json, folder: str, *settings: str) -> Iterator[tuple[subprocess.Popen[bytes], str]]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    common = ["chain.confirmations=1", "golems.tick=1s", "dev.tethered=true", "limits.requests_a_minute=9999"]
    caps = [f"caps.{cap}={2 * RECORDS}" for cap in ("owner", "region", "total")]
    flags = [f"--set={setting}" for setting in (*common, *caps, *settings)]
    place = [f"--rpc={stack['rpc_url']}", f"--dir={folder}", f"--listen=127.0.0.1:{port}"]
    with started("compute", "serve", *place, *flags) as (process, about):
        fund = {
            "jsonrpc": "2.0",
            "id": 1,
            "method": "anvil_setBalance",
            "params": [about["treasury"], hex(10**20)],
        }
        requests.post(stack["rpc_url"], json=fund)
        yield process, about["url"]


def until(holds: Callable[[], bool], pause: float = 0.005) -> None:
    deadline = time.time() + 120
    while not holds():
        assert time.time() < deadline
        time.sleep(pause)


def status(url: str, name: str) -> Json:
    answer: Json = requests.get(f"{url}/v1/machines/{name}/status").json()
    return answer


def buy(stack: Json, url: str) -> tuple[str, float]:
    """A Golem's name, and the seconds from sending its payment until its heartbeat shows."""
    client = x402ClientSync()
    register_exact_evm_client(client, EthAccountSigner(Account.from_key(stack["accounts"][4]["private_key"])))
    challenge = requests.post(f"{url}/v1/machines", json=ORDER).headers["payment-required"]
    payment = client.create_payment_payload(parse_payment_required(base64.b64decode(challenge)))
    header = base64.b64encode(payment.model_dump_json(by_alias=True, exclude_none=True).encode())
    start = time.perf_counter()
    name = requests.post(f"{url}/v1/machines", json=ORDER, headers={"payment-signature": header}).json()[
        "name"
    ]
    until(lambda: status(url, name)["ticks"] > 0, 0.02)
    return name, time.perf_counter() - start


def start_times(stack: Json, root: str) -> None:
    for kind, pool in (("warm", SAMPLES), ("cold", 0)):
        with service(stack, f"{root}/{kind}", f"pool.size={pool}") as (_, url):
            time.sleep(5 if pool else 0)
            times = sorted(buy(stack, url)[1] for _ in range(SAMPLES))
            median, high = times[SAMPLES // 2], times[SAMPLES * 95 // 100]
            print(f"Payment to first heartbeat, {kind}: median {median:.2f} s, 95th percentile {high:.2f} s")


def fleet(stack: Json, root: str) -> None:
    with service(stack, f"{root}/fleet", "pool.size=0") as (_, url), ThreadPoolExecutor(FLEET) as threads:
        start = time.time()
        names = [name for name, _ in threads.map(lambda _: buy(stack, url), range(FLEET))]
        taken, before = time.time() - start, [status(url, name)["ticks"] for name in names]
        time.sleep(30)
        ticks = min(status(url, name)["ticks"] - earlier for name, earlier in zip(names, before, strict=True))
        sizes = subprocess.run(
            ["ps", "-C", "golem", "-o", "rss="], capture_output=True, check=True
        ).stdout.split()
        print(f"{FLEET} bought at once: all alive in {taken:.1f} s; the slowest made {ticks} ticks in 30 s;")
        print(f"  the largest of {len(sizes)} processes has {max(map(int, sizes)) / 1e3:.0f} MB resident")


def query(database: str, sql: str) -> str:
    if database.startswith("postgres"):
        return subprocess.run(
            ["psql", "-qAt", database, "-c", sql], capture_output=True, check=True
        ).stdout.decode()
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        return "".join(str(row[0]) for row in connection.execute(sql))


def copy_golem(database: str, name: str, numbers: range, expires: int) -> None:
    """Adds records that are copies of a real one, each with no machine."""
    golem = json.loads(query(database, f"SELECT doc FROM golems WHERE name = '{name}'"))
    golem |= {"name": "NAME", "machine": None, "born": expires - 3_600_000, "due": expires, "warned": 0}
    query(
        database,
        f"WITH RECURSIVE numbers(n) AS (SELECT {numbers.start} UNION ALL SELECT n + 1 FROM numbers "
        f"WHERE n + 1 < {numbers.stop}) "
        "INSERT INTO golems SELECT 'golem-' || n, owner, region, tier, status, 1, "
        f"created, {expires}, {expires}, 0, 1, {expires}, (SELECT MAX(changed) + 1000 FROM golems), "
        f"replace('{json.dumps(golem)}', 'NAME', 'golem-' || n) "
        f"FROM numbers, golems WHERE name = '{name}'",
    )


def rate(url: str, path: str) -> float:
    """Requests a second. `path` is Lua for both routes, so that making the load costs the same."""
    with tempfile.NamedTemporaryFile("w") as script:
        script.write(
            f'request = function() local n = math.random({RECORDS}) return wrk.format("GET", {path}) end'
        )
        script.flush()
        output = subprocess.run(
            ["wrk", "-t1", "-c32", "-d5s", "-s", script.name, url], capture_output=True, check=True
        )
    assert b"Non-2xx" not in output.stdout
    return float(output.stdout.split(b"Requests/sec:")[1].split()[0])


def records(stack: Json, root: str, kind: str, database: str) -> None:
    with service(stack, f"{root}/{kind}", "pool.size=0", f"database={database}") as (_, url):
        name, _ = buy(stack, url)
        copy_golem(database, name, range(1, RECORDS + 1), int(time.time() + 86_400) * 1_000)
        expires = int(time.time() + 10) * 1_000
        copy_golem(database, name, range(RECORDS + 1, RECORDS + 1 + EXPIRING), expires)
        ended = "FROM events WHERE kind = 'golem.ended'"
        until(lambda: int(query(database, f"SELECT COUNT(*) {ended}")) == EXPIRING, 1)
        late = (int(query(database, f"SELECT MAX(time) {ended}")) - expires) / 1e3
        health, reads = rate(url, '"/health?" .. n'), rate(url, '"/v1/machines/golem-" .. n .. "/status"')
        print(
            f"{kind}, {RECORDS:,} records: {EXPIRING} that expire together are all ended {late:.2f} s later;"
        )
        print(f"  {reads:,.0f} status reads a second, {reads / health:.2f} of the {health:,.0f} of /health")


def failover(stack: Json, root: str, database: str) -> None:
    settings = (f"{root}/failover", "pool.size=0", f"database={database}")
    with service(stack, *settings) as (leader, _), service(stack, *settings) as (_, url):
        leader.kill()
        start = time.time()
        until(lambda: requests.get(f"{url}/health").json()["leader"], 0.05)
        taken = time.time() - start
        buy(stack, url)
        print(
            f"After kill -9 of the leader: {taken:.1f} s to a new one, {time.time() - start:.1f} s to a sale"
        )


def main() -> None:
    server = os.environ["BARDO_TEST_POSTGRES"]
    for name in ("records", "failover"):
        query(f"{server}/postgres", f"CREATE DATABASE {name}")
    with (
        tempfile.TemporaryDirectory() as root,
        started("dev", "up", f"--dir={root}/dev", "--set=pool.size=0") as (_, stack),
    ):
        start_times(stack, root)
        fleet(stack, root)
        records(stack, root, "SQLite", f"{root}/records.db")
        records(stack, root, "PostgreSQL", f"{server}/records")
        failover(stack, root, f"{server}/failover")


if __name__ == "__main__":
    main()
