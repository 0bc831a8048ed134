#!/usr/bin/env bash
# Made ../golems-2.tar.gz. Usage: make-2.sh PATH/TO/bardo, with `golem` beside it and anvil on the PATH.
set -euo pipefail
bardo=$(realpath "$1")
formats=$(cd "$(dirname "$0")/.." && pwd)
cd "$(mktemp -d)"

cat >STRATEGY.md <<'END'
# Two markets, a range and a loan

```toml
market = ["ETH/USDC", "BTC/USDC"]
capital = 10000
life.max_ticks = 150
rule = [
    { name = "stop", when = "ret(3h) < -2%", do = "target 0%" },
    { name = "loan", when = "position > 30% and debt == 0", do = "borrow 5%" },
    { name = "range", when = "provided == 0", do = "provide 10% between price * 0.9 and price * 1.1", every = "2d" },
    { name = "hold", do = "target 45%", every = "1d" },
    { name = "btc in", market = "BTC/USDC", when = "ret(6h) > 0", do = "target 30%" },
    { name = "btc out", market = "BTC/USDC", do = "target 0%" },
]
```
END
"$bardo" data simulate --bars 600 --seed 1 --out eth.csv
"$bardo" data simulate --bars 600 --seed 2 --out btc.csv
# Killed, so that its journal has a tail and a write-ahead log.
timeout --signal KILL 3 "$bardo" run STRATEGY.md --dir paper --replay eth.csv --also BTC=btc.csv --pace 10ms || true

tar -xzf "$formats/1.tar.gz" --no-anchored paper.tar.gz
"$bardo" restore paper.tar.gz --dir upgraded
"$bardo" pause upgraded
"$bardo" resume upgraded

"$bardo" dev up --dir dev --json >dev.json &
stack=$!
trap 'kill "$stack"' EXIT
until [ -s dev.json ]; do sleep 1; done
"$bardo" run --config dev/golem.toml --dir live --ticks 40

for golem in paper upgraded live; do "$bardo" status "$golem" --json >"$golem.json"; done
tar --owner 0 --group 0 -czf "$formats/golems-2.tar.gz" STRATEGY.md eth.csv btc.csv paper{,.json} upgraded{,.json} live{,.json}
