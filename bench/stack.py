"""A local chain, two instances of Compute, a relay and a Golem of the owner's own, as processes."""

import json
import os
import shutil
import signal
import socket
import subprocess
import time
import urllib.request
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

HOUR = 50_000
TRANSFER = "0xddf252ad1be2c89b69c2b068fc378daa952ba7f163c4a11628f55a4df523b3ef"


def memory(pid: int) -> int:
    """In kB, leaving out mapped files, which the system takes back as it needs."""
    return int(Path(f"/proc/{pid}/status").read_text().split("RssAnon:")[1].split()[0])


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


class Stack:
    def __init__(self, bardo: Path, folder: Path, keep: bool) -> None:
        self.bardo, self.folder, self.keep = bardo, folder, keep
        self.ports = {name: free_port() for name in ("compute0", "compute1", "styx")}
        self.urls = {name: f"http://127.0.0.1:{port}" for name, port in self.ports.items()}
        self.env = os.environ | {
            "BARDO_COMPUTE": self.urls["compute0"],
            "BARDO_OWNER_KEY": "dev/owner.key",
            "XDG_STATE_HOME": str(folder / "state"),
        }
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self.about: dict[str, Any] = {}
        self.treasury = ""

    def launch(self, name: str) -> Any:
        command = {
            "dev": "dev up --dir dev --set pool.size=0",
            "own": f"run STRATEGY.md --config dev/golem.toml --dir own --set styx.url={self.urls['styx']}",
        }.get(name) or "{0} serve --config {0}.toml --listen 127.0.0.1:{1}".format(
            name.rstrip("01"), self.ports[name]
        )
        with open(self.folder / f"{name}.log", "a") as log:
            words = [str(self.bardo), *command.split(), "--json"]
            process = subprocess.Popen(
                words, cwd=self.folder, env=self.env, stdout=subprocess.PIPE, stderr=log
            )
        self.processes[name] = process
        assert process.stdout is not None
        return None if name == "own" else json.loads(process.stdout.readline())

    def start(self) -> None:
        self.about = self.launch("dev")
        addresses = "[addresses]" + (self.folder / "dev/golem.toml").read_text().split("[addresses]")[1]
        common = f"chain = {{ rpc = '{self.about['rpc_url']}', confirmations = 1 }}\n"
        common += "limits.requests_a_minute = 60000\n"
        instances = [self.urls["compute0"], self.urls["compute1"]]
        compute = f"machines.urls = {instances}\nstyx.url = '{self.urls['styx']}'\ncaps.owner = 200\n"
        golems = "golems = { tick = '2s', gas = 0.01 }\nsnapshots.every = '5m'\n"
        (self.folder / "compute.toml").write_text(f"dir = 'compute'\n{common}{compute}{golems}{addresses}")
        (self.folder / "styx.toml").write_text(f"dir = 'styx'\n{common}{addresses}")
        self.treasury = self.launch("compute0")["treasury"]
        self.rpc("anvil_setBalance", self.treasury, hex(10**21))
        for name in ("compute1", "styx", "own"):
            self.launch(name)

    def kill(self, name: str) -> None:
        self.processes[name].kill()
        self.processes[name].communicate()

    def close(self) -> None:
        for process in self.processes.values():
            process.terminate()
            process.communicate()
        for pid in self.folder.glob("compute/machines/*/pid"):
            with suppress(OSError, ValueError):
                os.killpg(int(pid.read_text()), signal.SIGKILL)
        if self.keep:
            print(f"Its folder is {self.folder}")
        else:
            shutil.rmtree(self.folder, ignore_errors=True)

    def run(self, command: str) -> Any:
        words = [str(self.bardo), *command.split(), "--json"]
        done = subprocess.run(words, cwd=self.folder, env=self.env, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"bardo {command}: {done.stderr}")
        return json.loads(done.stdout)

    def insist(self, command: str) -> Any:
        """Runs a command again after a failure, as its user would."""
        for _ in range(60):
            try:
                return self.run(command)
            except RuntimeError as error:
                with open(self.folder / "user.log", "a") as log:
                    print(error, file=log)
                time.sleep(2)
        return self.run(command)

    def rpc(self, method: str, *params: Any) -> Any:
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode()
        request = urllib.request.Request(self.about["rpc_url"], body, {"content-type": "application/json"})
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer:
            return json.load(answer)["result"]

    def transfers(self, sender: str | None, receiver: str | None) -> list[tuple[str, int]]:
        """Each one's transaction and amount, in USDC."""
        topics = [TRANSFER, *(party and f"0x{party[2:]:0>64}" for party in (sender, receiver))]
        logs = self.rpc("eth_getLogs", {"address": self.about["usdc"], "topics": topics, "fromBlock": "0x0"})
        return [(log["transactionHash"], int(log["data"], 16)) for log in logs]

    def swaps(self) -> dict[str, set[str]]:
        """The transactions in which the owner's USDC was swapped, by the key that sent them."""
        owner, swaps = self.about["owner"], defaultdict(set)
        hosting = {transaction for transaction, _ in self.transfers(None, self.treasury)}
        for transaction, _ in self.transfers(owner, None) + self.transfers(None, owner):
            if transaction not in hosting:
                swaps[self.rpc("eth_getTransactionByHash", transaction)["from"].lower()].add(transaction)
        return swaps

    def disk(self, name: str) -> Path:
        records = self.folder.glob("compute/machines/*/data/machine.json")
        return next(record.parent for record in records if f'"name":"{name}"' in record.read_text())

    def lease(self, name: str) -> int:
        return int(json.loads((self.disk(name) / "machine.json").read_text())["lease"]["seconds"])

    def golem_pid(self, name: str) -> int:
        """The last descendant of its machine's supervisor."""
        pid = (self.disk(name).parent / "pid").read_text().strip()
        while children := Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            pid = children[-1]
        return int(pid)

    def kill_golem(self, name: str, with_its_machine: bool) -> bool:
        """Returns whether it was running."""
        try:
            if with_its_machine:
                os.killpg(int((self.disk(name).parent / "pid").read_text()), signal.SIGKILL)
            else:
                os.kill(self.golem_pid(name), signal.SIGKILL)
        except (OSError, ValueError):
            return False
        return True
