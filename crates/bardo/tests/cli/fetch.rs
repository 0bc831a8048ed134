//! `bardo data fetch`, against a stand-in for the exchanges.

use crate::Desk;
use crate::exchange::Exchange;

/// The last half hour is an unfinished candle.
const PERIOD: &str = "--from 2023-12-01 --to 2024-04-01T00:30";
/// 91 days, less the idle hour.
const ROWS: u64 = 91 * 24 - 1;

fn fetch(exchange: &Exchange, rest: &str) -> String {
    format!("data fetch --url {} --out prices.csv {rest}", exchange.url)
}

#[test]
fn both_exchanges_page_to_the_same_finished_candles() {
    let exchange = Exchange::start();
    let [binance, coinbase] = ["eth/usdt", "ETH/USD --exchange coinbase"].map(|market| {
        let desk = Desk::new();
        assert_eq!(desk.json(&fetch(&exchange, &format!("{market} {PERIOD}")))["added"], ROWS);
        let check = desk.json("data check prices.csv");
        assert_eq!(
            (&check["rows"], &check["gaps"], &check["end"]),
            (&ROWS.into(), &1.into(), &"2024-03-31T23:00:00Z".into())
        );
        desk.read("prices.csv").replace(".00000000", "")
    });
    assert!(binance == coinbase && binance.contains("\n2024-01-01T00:00:00Z,2000,2009,1995,2001,12.5\n"));
}

#[test]
fn it_backs_off_for_as_long_as_it_is_told_and_carries_on() {
    let (desk, exchange) = (Desk::new(), Exchange::start());
    exchange.script(&[(503, 0), (502, 0), (200, 0), (429, 1)]);
    let output = desk.run(&fetch(&exchange, &format!("ETHUSDT {PERIOD}")));
    let waits: Vec<&str> = output.stderr.lines().filter_map(|line| line.split("again in ").nth(1)).collect();
    assert_eq!((output.code, waits), (0, vec!["0.5 s", "1.0 s", "1.0 s"]));
    assert_eq!(desk.json("data check prices.csv")["rows"], ROWS);
}

#[test]
fn an_interrupted_download_resumes_to_the_same_file() {
    let (desk, whole, exchange) = (Desk::new(), Desk::new(), Exchange::start());
    let command = fetch(&exchange, &format!("ETHUSDT {PERIOD}"));
    whole.ok(&command);
    exchange.script(&[(200, 0), (429, 3_600)]);
    desk.fails(&command, 1, "run the same command again");
    assert_eq!(desk.json("data check prices.csv")["rows"], 1_000);
    desk.write("prices.csv", &(desk.read("prices.csv") + "2024-02-11T17:00:00Z,30"));
    assert_eq!(
        [desk.json(&command)["added"].as_u64(), desk.json(&command)["added"].as_u64()],
        [Some(ROWS - 1_000), Some(0)]
    );
    assert!(desk.read("prices.csv") == whole.read("prices.csv"));
}

#[test]
fn it_never_mixes_markets_or_overwrites_another_file() {
    let (desk, exchange) = (Desk::new(), Exchange::start());
    for (arguments, words) in [
        ("NOPE/USDT", "Invalid symbol"),
        ("NOPE/USD --exchange coinbase", "NotFound"),
        ("../x --exchange coinbase", "is not a market"),
        ("ETH/USD --exchange coinbase --interval 2h", "choose from 1m"),
        ("ETHUSDT --from 2020-01-01 --to 2020-02-01", "has no candles"),
    ] {
        desk.fails(&fetch(&exchange, arguments), 2, words);
        assert!(!desk.path("prices.csv").exists());
    }
    exchange.script(&[(418, 120)]);
    desk.fails(&fetch(&exchange, "ETHUSDT"), 1, "banned");

    desk.ok(&fetch(&exchange, "ETHUSDT --from 2024-01-10 --to 2024-01-12"));
    let before = desk.read("prices.csv");
    desk.fails(&fetch(&exchange, "BTCUSDT"), 2, "holds another market");
    desk.fails(&fetch(&exchange, "ETHUSDT --from 2024-01-05"), 2, "only be added at its end");
    assert_eq!(desk.read("prices.csv"), before);
    desk.write("prices.csv", "my notes\n");
    desk.fails(&fetch(&exchange, "ETHUSDT"), 2, "not an earlier download");
    assert_eq!(desk.read("prices.csv"), "my notes\n");
}
