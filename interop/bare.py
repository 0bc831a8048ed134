"""Has an exported `golem` trade from a root directory that holds only itself and its own files.

It runs in a network of its own, where it is the name server and a TLS proxy in front of the local chain.
python3 interop/bare.py BARDO, from an empty folder
"""

import asyncio
import json
import shutil
import ssl
import subprocess
import sys
from pathlib import Path

NAME = "chain.example"
CERTIFICATES = f"""
openssl req -x509 -newkey rsa:2048 -nodes -keyout ca.key -out ca.pem -subj /CN=authority
openssl req -x509 -newkey rsa:2048 -nodes -keyout site.key -out site.pem -subj /CN={NAME} \
    -CA ca.pem -CAkey ca.key -addext subjectAltName=DNS:{NAME} -addext basicConstraints=CA:FALSE
"""


class Names(asyncio.DatagramProtocol):
    """Every name is 127.0.0.1, and none has an IPv6 address."""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.DatagramTransport | asyncio.Transport)
        self.send = transport.sendto  # type: ignore[union-attr]

    def datagram_received(self, data: bytes, addr: tuple[str, int]) -> None:
        question = data[12 : data.index(b"\0", 12) + 5]
        record = bytes.fromhex("c00c 0001 0001 0000003c 0004 7f000001") if question[-3] == 1 else b""
        self.send(
            data[:2] + bytes.fromhex(f"8180 0001 000{int(bool(record))} 0000 0000") + question + record, addr
        )


async def copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    while data := await reader.read(65536):
        writer.write(data)
    writer.close()


async def golem(*variables: str) -> tuple[str, str]:
    sandbox = ["bwrap", "--bind", "root", "/", "--chdir", "/", "--clearenv", *variables]
    process = await asyncio.create_subprocess_exec(
        *sandbox, "/golem", "--json", stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    assert process.stderr is not None
    log = ""
    while " ETH at " not in log and (line := await asyncio.wait_for(process.stderr.readline(), 60)):
        log += line.decode()
    subprocess.run(["pkill", "--parent", str(process.pid)])
    result, rest = await process.communicate()
    return result.decode(), log + rest.decode()


async def main(bardo: str, rpc: str) -> None:
    async def proxy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        answers, requests = await asyncio.open_connection("127.0.0.1", rpc.rstrip("/").rsplit(":")[-1])
        await asyncio.gather(copy(reader, requests), copy(answers, writer), return_exceptions=True)

    subprocess.run(CERTIFICATES, shell=True, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("site.pem", "site.key")
    await asyncio.start_server(proxy, "127.0.0.1", 443, ssl=tls)
    await asyncio.get_running_loop().create_datagram_endpoint(Names, ("127.0.0.1", 53))

    root = Path("root")
    root.mkdir()
    (root / "golem").write_bytes(subprocess.check_output([bardo, "export-binary"]))
    (root / "golem").chmod(0o700)
    for name in ("dev/golem.key", "dev/grant.json", "dev/pass.json", "dev/history.csv", "ca.pem"):
        shutil.copy(name, root)
    (root / "golem.toml").write_text(Path("dev/golem.toml").read_text().replace(rpc, f"https://{NAME}"))
    (root / "STRATEGY.md").write_text(
        "```toml\nmarket = 'ETH/USDC'\ncapital = 1000\nrule = [{ name = 'in', do = 'target 50%' }]\n```"
    )

    # It carries Mozilla's authorities, and this one is not among them.
    _, log = await golem()
    assert "certificate" in log.lower(), log
    result, log = await golem("--setenv", "SSL_CERT_FILE", "/ca.pem")
    assert "trading live" in log and result and json.loads(result)["trades"] == 1, log
    print(
        f"A golem of {(root / 'golem').stat().st_size:,} bytes traded from a bare root, by name and over TLS."
    )


if __name__ == "__main__":
    with subprocess.Popen(
        [sys.argv[1], "dev", "up", "--dir", "dev", "--json"], stdout=subprocess.PIPE
    ) as chain:
        try:
            assert chain.stdout is not None
            asyncio.run(main(sys.argv[1], json.loads(chain.stdout.readline())["rpc_url"]))
        finally:
            chain.terminate()
