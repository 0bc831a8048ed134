"""Posts JSON with PyPI's x402 client, and prints what came back: buy.py KEY URL BODY."""

import json
import sys

from eth_account import Account
from x402 import x402ClientSync
from x402.http.clients import x402_requests
from x402.mechanisms.evm import EthAccountSigner
from x402.mechanisms.evm.exact.register import register_exact_evm_client


def main(key: str, url: str, body: str) -> None:
    client = x402ClientSync()
    register_exact_evm_client(client, EthAccountSigner(Account.from_key(key)))
    with x402_requests(client) as session:
        response = session.post(url, json=json.loads(body), timeout=60)
    receipt = response.headers.get("payment-response")
    print(json.dumps({"status": response.status_code, "body": response.json(), "receipt": receipt}))


if __name__ == "__main__":
    main(*sys.argv[1:])
