//! Chain intelligence: decoding, triage, topology, and history from a node.

use alloy_primitives::{I256, U256};
use golem_core::Rng;
use serde_json::{Value, json};

use crate::process::eventually;
use crate::stack::{CONFIG, Stack};
use crate::{Desk, provided, script};

const LOGS: &str = "data/uniswap/ethereum_usdc_weth_500_rawlogs_2024-01-05.csv";

#[test]
fn decoding_a_days_logs_gives_exactly_its_events() {
    let desk = Desk::new();
    if !desk.borrow(LOGS, "logs.csv") || !desk.borrow(&LOGS.replace("rawlogs", "events"), "events.csv") {
        return;
    }
    desk.ok("data decode logs.csv --out decoded.csv");
    let (decoded, events) = (desk.rows("decoded.csv"), desk.rows("events.csv"));
    assert_eq!((decoded.len(), events.len()), (6_234, 6_234));
    for (own, given) in decoded.iter().zip(&events) {
        // That file carries the pool's state over to the rows of other events, whose logs do not hold it. It names no owner.
        let is_derived = |column: &str| {
            own["tx_type"] != "SWAP" && ["total_liquidity", "sqrtPriceX96", "current_tick"].contains(&column)
        };

        for (column, value) in own.iter().filter(|(column, _)| !is_derived(column) && *column != "owner") {
            assert_eq!(
                value.replace('T', " ").trim_end_matches('Z'),
                given[column].replace('T', " ").trim_end_matches(".0"),
                "{column} in {given:?}"
            );
        }
    }
    assert_eq!(desk.json("data check decoded.csv"), desk.json("data check events.csv"));
    desk.fails("data check logs.csv", 2, "bardo data decode");
}

/// Changes the five words of a swap's data: its two amounts, the root of the price, the liquidity and the tick.
fn tamper(line: &mut String, change: impl Fn(&mut [I256; 5])) {
    let start = line.rfind("0x").unwrap() + 2;
    let mut words = std::array::from_fn(|at| {
        I256::from_raw(U256::from_str_radix(&line[start + 64 * at..][..64], 16).unwrap())
    });
    change(&mut words);
    line.replace_range(start.., &String::from_iter(words.map(|word| format!("{:064x}", word.into_raw()))));
}

#[test]
fn anomalies_planted_in_a_real_day_rank_in_its_top_hundredth() {
    let desk = Desk::new();
    if !desk.borrow(LOGS, "logs.csv") {
        return;
    }
    fn by(word: I256, percent: i64) -> I256 {
        word * I256::unchecked_from(percent) / I256::unchecked_from(100)
    }
    let plants: [fn(&mut [I256; 5]); 5] = [
        // A swap of 30 million dollars, a leap of 4%, a drained pool, a fill 10% off, and 90% of the liquidity gone.
        |swap| {
            (swap[0], swap[1]) = (
                I256::unchecked_from(30_000_000_000_000i64),
                swap[1] * I256::unchecked_from(30_000_000_000_000i64) / swap[0],
            )
        },
        |swap| swap[2] = by(swap[2], 102),
        |swap| swap[3] = I256::ONE,
        |swap| swap[1] = by(swap[1], 90),
        |swap| swap[3] = by(swap[3], 10),
    ];
    let (day, rows) = (desk.read("logs.csv"), desk.rows("logs.csv"));
    for seed in 0..5 {
        let (mut lines, mut rng) = (Vec::from_iter(day.lines().map(String::from)), Rng::new(seed, 0));
        let planted = plants.map(|plant| {
            let at =
                (500 + rng.below(5_600)..).find(|&at| rows[at]["topics"].contains("0xc42079f9")).unwrap();
            tamper(&mut lines[at + 1], plant);
            format!("{}:{}", rows[at]["block_number"], rows[at]["log_index"])
        });
        desk.write("planted.csv", &lines.join("\n"));
        let view = desk.json("watch --logs planted.csv --triage-only --top 62");
        let top = Vec::from_iter(
            view["anomalies"]
                .as_array()
                .unwrap()
                .iter()
                .map(|odd| format!("{}:{}", odd["block"], odd["log_index"])),
        );
        let ranks = planted.map(|place| top.iter().position(|found| *found == place));
        println!("{ranks:?}");
        assert!(top.len() == 62 && ranks.iter().all(Option::is_some), "seed {seed}: {ranks:?}");
    }
    let forecasts = desk.json("watch --logs logs.csv")["pools"][0]["forecasts"].take();
    for forecast in forecasts.as_array().unwrap() {
        assert!(
            forecast["graded"].as_u64() > Some(1_400)
                && (0.85..0.95).contains(&forecast["coverage"].as_f64().unwrap()),
            "{forecast}"
        );
    }
    assert!((1..4).all(|signal| forecasts[signal]["score_ratio"] != forecasts[0]["score_ratio"]));
}

#[test]
fn persistence_diagrams_equal_gudhis() {
    let Some(python) = provided("BARDO_TEST_PYTHON") else { return };
    let desk = Desk::furnished();
    // Few distinct returns make many ties, and points that coincide.
    let mut rng = Rng::new(1, 0);
    let rows = (0..200).map(|hour| format!("{},{}\n", 1_704_067_200 + 3_600 * hour, 1 << rng.below(3)));
    desk.write("ties.csv", &("time,close\n".to_owned() + &String::from_iter(rows)));
    let sorted = |diagram: &Value| {
        let rounded = |end: &Value| (end.as_f64().unwrap() * 1e10).round() as i64;
        let loops =
            diagram["loops"].as_array().unwrap().iter().map(|ends| [rounded(&ends[0]), rounded(&ends[1])]);
        let mut all = Vec::from_iter(
            loops
                .chain(diagram["merges"].as_array().unwrap().iter().map(|merge| [0, rounded(merge)]))
                .filter(|[born, died]| died > born),
        );
        all.sort_unstable();
        all
    };
    for (file, returns) in [("prices.csv", 5), ("prices.csv", 40), ("prices.csv", 150), ("ties.csv", 60)] {
        let output =
            script(&python, "persistence.py").arg(desk.path(file)).arg(returns.to_string()).output().unwrap();
        let expected: Value = serde_json::from_slice(&output.stdout)
            .unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)));
        let own = desk.tool("price_topology", json!({ "data": file, "span": format!("{returns}h") }), "");
        assert!(
            sorted(&own) == sorted(&expected) && (returns < 40 || own["loops"][1].is_array()),
            "{own}\n{expected}"
        );
        assert_eq!(own["betti_curve"][20][1], json!([1, 0]));
    }
}

#[test]
fn a_watch_runs_until_stopped_and_history_from_a_node_resumes() {
    let desk = Desk::new();
    let stack = Stack::up(&desk);
    let mut watch = desk.start(&format!("watch {CONFIG} --budget 6000"));
    eventually("a saved view", || {
        desk.run(&format!("watch {CONFIG} --show")).stdout.contains("WETH/USDC 0.05%").then_some(())
    });
    desk.fails(&format!("watch {CONFIG} --once"), 2, "already running");
    desk.fails(&format!("watch {CONFIG} --dir other --pool {}", stack.at("usdc")), 2, "no Uniswap V3 pool");
    desk.strategy("rule = [{ name = 'earn', do = 'lend 100%' }]");
    desk.ok(&format!("run {CONFIG} --dir g --ticks 3"));
    assert_eq!(watch.signal("TERM"), Some(0));
    assert_eq!(desk.json(&format!("watch {CONFIG} --once"))["reserves"][0]["token"], "USDC");

    let fetch = format!("data fetch ETH/USDC --source uniswap {CONFIG} --out");
    desk.ok(&format!("{fetch} pool.csv"));
    let first = desk.read("pool.csv");
    desk.write("pool.csv", &first[..first.len() - 300]);
    desk.ok(&format!("{fetch} pool.csv"));
    assert!(desk.read("pool.csv").starts_with(&first));
    desk.fails(&format!("{fetch} pool.csv --set chain.pool_fee_bps=30"), 2, "not an earlier download");
    desk.fails(&format!("{fetch} dev/history.csv"), 2, "not an earlier download");

    desk.ok(&format!("data fetch USDC --source aave {CONFIG} --out rates.csv"));
    assert!(desk.rows("rates.csv").last().unwrap()["variable_borrow_rate"].starts_with("0.049"));
}
