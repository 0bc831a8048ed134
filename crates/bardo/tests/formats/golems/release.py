"""Runs the release's `bardo`, and records what it says of a Golem's folder."""

import json
import os
import shutil
import sqlite3
import subprocess
import time
import urllib.parse
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]
PATIENCE_SECONDS = 45
# Every request goes to loopback, so a proxy in the environment is passed over.
LOOPBACK = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def require(holds: object, what: str) -> None:
    """Stops the script if a case has not come out as its description says."""
    if not holds:
        raise RuntimeError(f"expected {what}")


def wait_for(what: str, check: Callable[[], object], pause: float = 0.1) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not check():
        require(time.monotonic() < deadline, what)
        time.sleep(pause)


def has_debt(status: Json) -> bool:
    lending = status["summary"]["lending"]
    return lending is not None and float(lending["debt"]) > 0


@dataclass(frozen=True)
class Release:
    program: Path
    # What goes into the archive, and a folder for all that does not.
    root: Path
    scratch: Path

    @contextmanager
    def start(
        self, folder: Path, *arguments: str, stderr: int | None = None
    ) -> Iterator["subprocess.Popen[str]"]:
        """Runs a command in the background, and sends it SIGKILL at the end of the block."""
        # With one list of Golems for all cases, a dashboard would open every other case's store too.
        state = self.scratch / "state" / folder.name
        environment = {**os.environ, "NO_PROXY": "127.0.0.1", "XDG_STATE_HOME": str(state)}
        with subprocess.Popen(
            [self.program, *arguments],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=stderr,
            text=True,
        ) as process:
            try:
                yield process
            finally:
                process.kill()

    def run(self, folder: Path, *arguments: str) -> str:
        with self.start(folder, *arguments) as process:
            output, _ = process.communicate(timeout=PATIENCE_SECONDS)
        require(process.returncode == 0, f"`bardo {' '.join(arguments)}` to succeed in {folder.name}")
        return output

    @contextmanager
    def serve(self, folder: Path, *arguments: str) -> Iterator[Json]:
        """Runs a server, and yields the JSON that it prints once it is ready."""
        with self.start(folder, *arguments, "--json") as process:
            assert process.stdout is not None
            try:
                text = process.stdout.readline()
                while text.count("{") > text.count("}"):
                    text += process.stdout.readline() or "}"
                yield json.loads(text)
            finally:
                process.terminate()
                process.wait(PATIENCE_SECONDS)


class Case:
    """One folder of the archive. Every command runs in it, and its Golem is in `golem`."""

    def __init__(self, release: Release, name: str, strategy: str, flags: list[str]) -> None:
        self.release = release
        self.folder = release.root / name
        self.run_arguments = ["run", "STRATEGY.md", "--dir", "golem", *flags]
        self.folder.mkdir()
        self.write_strategy(strategy)

    def write_strategy(self, settings: str) -> None:
        (self.folder / "STRATEGY.md").write_text(f"# {self.folder.name}\n\n```toml{settings}```\n")

    def bardo(self, *arguments: str) -> str:
        return self.release.run(self.folder, *arguments)

    def run(self, *flags: str) -> None:
        self.bardo(*self.run_arguments, *flags)

    @contextmanager
    def running(self, *flags: str, stderr: int | None = None) -> Iterator[None]:
        """Runs the Golem, and kills it at the end of the block."""
        with self.release.start(self.folder, *self.run_arguments, *flags, stderr=stderr) as process:
            yield
            require(process.poll() is None, f"{self.folder.name} to be still running when it is killed")

    def status(self) -> Json:
        """Only for a Golem that is running: see `copy`."""
        status: Json = json.loads(self.bardo("status", "golem", "--json"))
        return status

    def is_running_at(self, bars: int) -> bool:
        """Whether a host has the Golem, and has committed this many bars."""
        if not (self.folder / "golem/trades.csv").exists():
            return False
        status = self.status()
        return bool(status["running"] and status["summary"]["bars"] >= bars)

    def count_trades(self) -> int:
        path = self.folder / "golem/trades.csv"
        return max(path.read_bytes().count(b"\n") - 1, 0) if path.exists() else 0

    @contextmanager
    def copy(self) -> Iterator[Path]:
        """A copy to ask about, since any command would fold a killed Golem's write-ahead log into its store.

        It is beside the case, so that relative paths lead to the same files.
        """
        copy = self.folder.with_name("copy")
        shutil.copytree(self.folder, copy)
        try:
            if (copy / "backup.tar.gz").exists():
                self.release.run(copy, "restore", "backup.tar.gz", "--dir", "golem")
            yield copy
        finally:
            shutil.rmtree(copy)

    def recorded_status(self) -> Json:
        status: Json = json.loads((self.folder / "release/status.json").read_text())
        return status

    def record(self, about: str, mode: str, ending: str, audit_flags: list[str]) -> Json:
        """Writes what the release says of the folder into `release`, and returns the manifest's entry."""
        log = self.folder / "golem/golem.db-wal"
        require(log.exists() == (ending == "killed"), "a write-ahead log after a kill, and only then")
        said = self.folder / "release"
        said.mkdir()
        with self.copy() as copy:
            journal = measure_journal(copy / "golem/golem.db")
            for name, command in [
                ("status", ["status", "golem"]),
                ("replay", ["replay", "golem"]),
                ("audit", ["audit", "verify", "golem", *audit_flags]),
            ]:
                (said / f"{name}.json").write_text(self.release.run(copy, *command, "--json"))
            self.release.run(copy, "export", "golem", "--out", str(said / "ledger.csv"))
            (said / "scene.json").write_text(self.read_scene(copy))
            if mode == "replay":
                # A kill can come between a commit and the copy to trades.csv. A start writes it again.
                self.release.run(copy, *self.run_arguments, "--ticks", "0")
            status = self.recorded_status()
            trades = (copy / "golem/trades.csv").read_text().splitlines(keepends=True)
            require(len(trades) > status["summary"]["trades"], "every fill to be in trades.csv")
            (said / "trades.csv").write_text("".join(trades[: status["summary"]["trades"] + 1]))
        return {
            "name": self.folder.name,
            "about": about,
            "mode": mode,
            "ending": ending,
            "several_markets": bool(status["summary"].get("others")),
            "order_in_flight": status["order_in_flight"],
            "run": self.run_arguments,
            "journal": journal,
        }

    def read_scene(self, copy: Path) -> str:
        """What the screens show, once the dashboard has read the whole journal."""
        with self.release.serve(copy, "web", "golem") as dashboard:
            link = urllib.parse.urlsplit(dashboard["url"])
            token = link.fragment
            url = f"http://{link.netloc}/v1/events?topics=scene&token={token}"
            with LOOPBACK.open(url, timeout=PATIENCE_SECONDS) as events:
                for line in events:
                    field, _, value = line.decode().partition(":")
                    if field == "data" and json.loads(value)["whole"]:
                        return str(value.strip()) + "\n"
        raise RuntimeError("the dashboard ended its stream")


def measure_journal(store: Path) -> Json:
    """How many inputs there are, the last one in the snapshot, and how many ledger lines came after it."""
    with closing(sqlite3.connect(store)) as database:
        inputs, snapshot, lines = database.execute(
            """SELECT (SELECT max(seq) FROM journal), snapshots.seq,
                      (SELECT count(*) FROM outputs WHERE kind = 'line' AND seq > snapshots.seq)
               FROM snapshots"""
        ).fetchone()
    return {"inputs": inputs, "snapshot": snapshot, "lines_in_tail": lines}
