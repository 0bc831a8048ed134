//! Files of prices as vendors really export them: each is read right, or refused with its cause. The prices are made up.

use serde_json::{Value, json};

use crate::process::eventually;
use crate::{Desk, amount};

/// 2 March 2026.
const START: i64 = 1_772_409_600;
const HOUR: i64 = 3_600;
const DAY: i64 = 86_400;

fn strategy(markets: &str, rules: &str) -> String {
    format!("```toml\nmarket = {markets}\ncapital = 10000\nrule = [{rules}]\n```\n")
}

/// With `hold.md`, and with `pair.md`, which holds BTC whenever ETH has just risen.
fn desk() -> Desk {
    let desk = Desk::new();
    desk.write("hold.md", &strategy("'ETH/USDC'", "{ name = 'hold', do = 'target 100%' }"));
    let rules =
        "{ name = 'up', when = 'ETH.ret(1d) > 0', do = 'target 100%' }, { name = 'out', do = 'target 0%' }";
    desk.write("pair.md", &strategy("['BTC/USDC', 'ETH/USDC']", rules));
    desk
}

fn table(header: &str, rows: i64, row: impl Fn(i64) -> String) -> String {
    (0..rows).fold(format!("{header}\n"), |text, at| text + &row(at) + "\n")
}

/// A price that wanders with no pattern.
fn wander(day: i64) -> f64 {
    let step = |at: i64| ((at * at * 7_919 + at * at * at * 31) % 1_009) as f64 / 25.0 - 20.0;
    (3_000.0 + (0..=day).map(step).sum::<f64>()).round()
}

/// Rows, start, seconds to a bar, gaps, and the first and last close.
pub(crate) fn outline(check: &Value) -> String {
    let fields = ["rows", "start", "interval_seconds", "gaps", "first_close", "last_close"];
    fields.map(|field| check[field].to_string().replace('"', "")).join(" ")
}

#[track_caller]
fn assert_warns(result: &Value, words: &str) {
    let warnings = result["data_warnings"].as_array().unwrap();
    assert!(warnings.iter().any(|warning| warning.as_str().unwrap().contains(words)), "{warnings:?}");
}

impl Desk {
    #[track_caller]
    fn check_prices(&self, text: &str, flags: &str) -> Value {
        self.write("prices", text);
        self.json(format!("data check prices {flags}").trim_end())
    }
}

#[test]
fn each_layout_of_several_markets_gives_the_same_backtest() {
    let desk = desk();
    let (time, btc, eth) = (|at| START + at * DAY, |at| wander(at) * 20.0 + at as f64, wander);
    std::fs::create_dir(desk.path("folder")).unwrap();
    desk.write("folder/BTC.csv", &table("time,close", 40, |at| format!("{},{}", time(at), btc(at))));
    desk.write("folder/ETH_USDT-1d.csv", &table("time,close", 40, |at| format!("{},{}", time(at), eth(at))));
    desk.write("folder/ETH_BTC-1d.csv", "not the one");
    let wide = |header| table(header, 40, |at| format!("{},7,{},{}", time(at), eth(at), btc(at)));
    desk.write("suffixes", &wide("date,FLOW_close,ETH_close,BTC_close"));
    desk.write("tickers", &wide("Date,C,ETH-USD,BTC-USD"));
    desk.write("fields-first", &wide("Price,Close,Close,Close\nTicker,SOL-USD,ETH-USD,BTC-USD\nDate,,,"));
    desk.write("tickers-first", &wide("Ticker,SOL-USD,ETH-USD,BTC-USD\nPrice,Close,Close,Close\nDate,,,"));
    let long = |at| format!("ETHUSDT,{0},{1}\nXBTUSD,{0},{2}", time(at), eth(at), btc(at));
    desk.write("long", &table("symbol,time,close", 40, long));

    let apart =
        desk.json("backtest pair.md --rules-only --data folder/BTC.csv --also ETH=folder/ETH_USDT-1d.csv");
    assert!(apart["trades"].as_u64().unwrap() > 5);
    for data in ["folder", "suffixes", "tickers", "fields-first", "tickers-first", "long"] {
        let together = desk.json(&format!("backtest pair.md --rules-only --data {data}"));
        assert_eq!(together["final_equity"], apart["final_equity"], "{data}");
        assert_eq!(amount(&desk.json(&format!("data check {data} --symbol btc"))["first_close"]), btc(0));
        desk.fails(&format!("backtest hold.md --data {data} --set market=ADA/USDC"), 2, "--");
    }
    desk.fails("backtest pair.md --data long --symbol ETH", 2, "which the strategy trades too");
    let last_close = |data: &str| amount(&desk.json(&format!("data check {data}"))["last_close"]);
    desk.write(
        "joined",
        &table("time,close,close_eth", 40, |at| format!("{},{},{}", time(at), btc(at), eth(at))),
    );
    assert_eq!([last_close("joined"), last_close("joined --symbol BTC")], [eth(39), btc(39)]);
    let merged = |at| format!("{},BTC,{}\n,ETH,{}", time(at), btc(at), eth(at));
    desk.write("merged-dates", &table("time,symbol,close", 40, merged));
    assert_eq!(last_close("merged-dates"), eth(39));
    desk.write("partial", &wide("date,ETH_high,ETH_open,BTC_close"));
    desk.fails("data check partial", 2, "no `close` column");
    desk.fails("data check long --symbol SOL", 2, "ETHUSDT, XBTUSD");
    desk.write("folder/ETH_USDT-4h.csv", "");
    desk.fails("data check folder", 2, "could be ETH/USDC: ETH_USDT-1d, ETH_USDT-4h");
}

#[test]
fn two_files_whose_clocks_disagree_are_refused() {
    let desk = desk();
    let write = |name: &str, header: &str, offset: i64| {
        desk.write(name, &table(header, 120, |at| format!("{},{}", START + at * DAY + offset, wander(at))));
    };
    let backtest = "backtest pair.md --rules-only --data btc --also ETH=eth";
    write("eth", "time,close", 0);
    write("btc", "time,close", 0);
    let aligned = desk.json(backtest);
    write("btc", "time,close", DAY);
    desk.fails(backtest, 2, "the moves of eth lead those of btc by 1 bar");
    write("btc", "close_time,close", DAY);
    assert_eq!(desk.json(backtest)["final_equity"], aligned["final_equity"]);
    write("btc", "time,close", -3 * DAY);
    desk.fails(backtest, 2, "the moves of btc lead those of eth by 3 bars");
    write("btc", "time,close", 8 * HOUR);
    desk.fails(backtest, 2, "its days open at 00:00 UTC, and those of btc at 08:00 UTC");
}

#[test]
fn a_clock_that_is_wrong_only_in_summer_is_refused() {
    let desk = desk();
    let mut rng = golem_core::Rng::new(1, 0);
    let mut price = 3_000.0;
    let closes = Vec::from_iter((0..3_000).map(|_| {
        price += rng.uniform() * 20.0 - 10.0;
        price
    }));
    let write = |name: &str, summer: i64| {
        let time = |at: i64| START + (at + i64::from(at >= summer)) * HOUR;
        desk.write(
            name,
            &table("time,close", 3_000, |at| format!("{},{:.2}", time(at), closes[at as usize])),
        );
    };
    write("utc", i64::MAX);
    write("london", 1_800);
    desk.fails(
        "backtest pair.md --rules-only --data london --also ETH=utc",
        2,
        "lead those of london by 1 bar",
    );
}

#[test]
fn a_folders_files_for_each_period_are_joined() {
    let desk = desk();
    std::fs::create_dir(desk.path("dump")).unwrap();
    let write = |name: &str, first: i64, times: f64| {
        let row = |at| format!("{0},{1},{1}", START + (first + at) * DAY, wander(first + at) * times);
        desk.write(&format!("dump/{name}.csv"), &table("time,open,close", 31, row));
    };
    write("ETHUSDT-1d-2026-03", 0, 1.0);
    write("ETHUSDT-1d-2026-04", 30, 1.0);
    write("BTCUSDT-1d-2026-04", 30, 20.0);
    let check = desk.json("data check dump");
    assert_eq!((&check["rows"], &check["gaps"]), (&json!(61), &json!(0)));
    assert_eq!(amount(&check["last_close"]), wander(60));
    assert_eq!(desk.json("data check dump --symbol ETHUSDT-1d-2026-04")["rows"], 31);
    write("ETHUSDT-1d-2026-05", 50, 2.0);
    desk.fails("data check dump", 2, "other prices for the same times");
}

#[test]
fn json_is_read_however_it_is_nested() {
    let desk = desk();
    let (first, second) = (START * 1_000, (START + HOUR) * 1_000);
    let candle = |time, close| json!({ "T": time + 3_599_999, "t": time, "o": "50", "h": "60", "l": "40", "c": close });
    let (one, other) = (candle(first, "51"), candle(second, "52"));
    for shape in [
        json!([one, other]).to_string(),
        format!("{one}\n{other}\n"),
        json!({ "status": "ok", "errors": [], "data": { "candles": [one, other] } }).to_string(),
        json!({ "bars": { "BTC/USD": [candle(first, "41"), candle(second, "42")], "ETH/USD": [one, other] } }).to_string(),
        json!([[first, 50, 51, 60, 40, 9], [second, 51, 52, 60, 40, 9]]).to_string(),
        json!([[second, 40, 60, 51, 52, 9], [first, 40, 60, 50, 51, 9]]).to_string(),
        json!({ "chart": { "result": [{ "timestamp": [first, second], "indicators": { "quote": [{ "close": [51, 52] }] } }] } }).to_string(),
        json!({ "close": { first.to_string(): 51, second.to_string(): 52 } }).to_string(),
        json!({ "columns": ["close"], "index": [first, second], "data": [[51], [52]] }).to_string(),
        json!({ "series": { "2026-03-02 00:00": { "4. close": "51" }, "2026-03-02 01:00": { "4. close": "52" } } }).to_string(),
        json!({ "prices": [[second + 41_000, 51], [second + 3_672_000, 52]], "total_volumes": [] }).to_string(),
    ] {
        assert_eq!(outline(&desk.check_prices(&shape, "")), "2 2026-03-02T00:00:00Z 3600 0 51 52", "{shape}");
    }
}

#[test]
fn times_become_those_at_which_bars_open() {
    let desk = desk();
    let closes =
        |header, time: &dyn Fn(i64) -> i64| table(header, 30, |at| format!("{},{}", time(at), 500 + at));
    let hourly = "30 2026-03-02T00:00:00Z 3600 0 500 529";
    let late = |at: i64| if at % 5 == 0 { 1_100 } else { at * 37 % 90 };
    for (text, warning) in [
        (closes("time,close", &|at| START + at * HOUR + 3_599), "at which the bars close"),
        (closes("close_time,close", &|at| START + (at + 1) * HOUR), "at which the bars close"),
        (closes("time,price", &|at| START + (at + 1) * HOUR + late(at)), "rounded to bars of 1h"),
        (
            closes("time,close", &|at| START + at * HOUR) + &format!("{},9\n", START + 30 * HOUR + 2_000),
            "had not ended",
        ),
        (
            table("Date,price,market_cap,total_volume", 30, |at| {
                format!("{},{},1,1", START + (at + 1) * HOUR, 500 + at)
            }),
            "at an instant",
        ),
    ] {
        let check = desk.check_prices(&text, "");
        assert_eq!(outline(&check), hourly, "{text}");
        assert_warns(&check, warning);
    }
    desk.write("prices", &closes("time,close", &|at| START + at * HOUR + at.min(6) * 23 * HOUR));
    desk.fails("data check prices", 2, "bars of two lengths");
    desk.write("prices", &closes("time,price", &|at| START + at * at * 13 + at * 7));
    desk.fails("data check prices", 2, "not evenly spaced");
}

#[test]
fn months_go_by_the_calendar() {
    let desk = desk();
    let last_days = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
    for days in [[1; 12], last_days] {
        let row = |at: i64| format!("2025-{:02}-{:02},{}", at + 1, days[at as usize], wander(at));
        desk.write("prices", &table("date,close", 12, row));
        let result = desk.json("backtest hold.md --data prices --out out");
        assert_eq!([&result["start"], &result["end"]], ["2025-01-01T00:00:00Z", "2026-01-01T00:00:00Z"]);
        let forecasts = desk.rows("out/predictions.csv");
        assert_eq!(forecasts.iter().filter(|row| !row["actual"].is_empty()).count(), 11);
        assert!(forecasts.iter().all(|row| row["resolves_at"].ends_with("-01T00:00:00Z")));
    }
}

#[test]
fn a_header_that_is_not_known_is_never_guessed_at() {
    let desk = desk();
    let rows = |header| table(header, 2, |at| format!("{},{},60,40,50,7", START + at * HOUR, 51 + at));
    desk.write("prices", &rows("Aika,Loppu,Ylin,Alin,Alku,Vaihto"));
    desk.fails("data check prices", 2, "the header is not known");
    desk.fails("data check prices", 2, "--columns");
    desk.fails("data check prices --columns time=Aika,close=Sulku", 2, "no column `Sulku`");
    desk.fails("data check prices --columns closing=2", 2, "the fields are");
    let expected = "2 2026-03-02T00:00:00Z 3600 0 51 52";
    for columns in ["time=Aika,close=loppu,volume=Vaihto", "time=1,open=5,high=3,low=4,close=2,volume=6"] {
        let check = desk.json(&format!("data check prices --columns {columns}"));
        assert_eq!((outline(&check).as_str(), &check["has_volume"]), (expected, &json!(true)));
    }
    assert_eq!(outline(&desk.check_prices(&rows("时间,收盘,最高,最低,开盘,成交量"), "")), expected);
    let lone =
        desk.check_prices(&table("DATE,CBETHUSD", 2, |at| format!("{},{}", START + at * HOUR, 51 + at)), "");
    assert_eq!(outline(&lone), expected);
    assert_warns(&lone, "`CBETHUSD` was taken as the close");
}

#[test]
fn a_vendors_slips_are_mended_and_named() {
    let desk = desk();
    let candles = |rows: &[(i64, &str)]| {
        let row = |at: i64| format!("{},{}", START + rows[at as usize].0 * HOUR, rows[at as usize].1);
        desk.check_prices(&table("time,open,high,low,close,volume", rows.len() as i64, row), "")
    };
    let listed = candles(&[(0, "0,0,0,0,0"), (1, "0,6,0,5,1"), (2, "5,6,5,6,1"), (3, "6,7,6,7,1")]);
    assert_eq!(outline(&listed), "2 2026-03-02T02:00:00Z 3600 0 6 7");
    assert_warns(&listed, "2 leading rows");

    let refetched = candles(&[(0, "5,6,5,6,9"), (1, "6,9,6,8,9"), (1, "6,7,6,7,2")]);
    assert_eq!(outline(&refetched), "2 2026-03-02T00:00:00Z 3600 0 6 8");
    assert_warns(&refetched, "unfinished");

    let stale = ["50,55,49,50,1", "54,55,46,54,1", "47,53,46,47,1", "52,53,44,52,1", "45,51,44,45,1"];
    let stale = candles(&Vec::from_iter((0..).zip(stale)));
    assert_eq!(outline(&stale), "4 2026-03-02T00:00:00Z 3600 0 54 45");
    assert_warns(&stale, "every close equals its own open");

    assert_warns(&candles(&[(0, "50,51,49,50,1"), (1, "50,5100,49,50,1")]), "1 wick cut off");
}

#[test]
fn a_bad_tick_earns_nothing_and_a_crash_stays() {
    let desk = desk();
    let rules =
        "{ name = 'dip', when = 'ret(1h) < -10%', do = 'target 100%' }, { name = 'out', do = 'target 0%' }";
    desk.write("dip.md", &strategy("'ETH/USDC'", rules));
    let write = |closes: [i64; 7]| {
        desk.write(
            "prices",
            &table("time,close", 7, |at| format!("{},{}", START + at * HOUR, closes[at as usize])),
        );
    };
    write([3_000, 3_000, 3_000, 30, 30, 3_000, 3_000]);
    let result = desk.json("backtest dip.md --data prices --rules-only");
    assert_eq!(amount(&result["final_equity"]), 10_000.0);
    assert_warns(&result, "2 rows left out as a bad tick");
    write([3_000, 3_000, 3_000, 250, 240, 260, 230]);
    assert!(amount(&desk.json("backtest hold.md --data prices --rules-only")["final_equity"]) < 800.0);
}

#[test]
fn each_warning_is_in_the_json_and_the_report() {
    let desk = desk();
    let close = |at: i64| if at < 60 { wander(at) } else { wander(at) / 10.0 };
    desk.write("btc", &table("time,close", 120, |at| format!("{},{}", START + at * DAY, wander(at))));
    desk.write("eth", &table("time,close", 110, |at| format!("{},{}", START + at * DAY, close(at))));
    assert_warns(&desk.json("data check eth"), "split of 10 for 1");
    let result = desk.json("backtest pair.md --data btc --also ETH=eth --out out");
    for warning in ["split of 10 for 1", "the prices for ETH end before btc does"] {
        assert_warns(&result, warning);
        assert!(desk.read("out/report.html").contains(warning));
    }
    let replayed = desk.json("run pair.md --dir golem --replay btc --also ETH=eth");
    assert_eq!(replayed["data_warnings"], result["data_warnings"]);
}

#[test]
fn a_price_too_small_for_the_books_is_refused() {
    let desk = desk();
    desk.write("prices", &table("time,close", 4, |at| format!("{},{}e-14", START + at * HOUR, at + 5)));
    desk.fails("backtest hold.md --data prices", 2, "that the books can hold");
    assert_eq!(desk.json("backtest hold.md --data prices --set capital=100")["trades"], 1);
}

#[test]
fn a_pool_in_whole_tokens_earns_the_same_fees() {
    let desk = desk();
    let rule = "{ name = 'range', do = 'provide 100% between price * 0.95 and price * 1.05' }";
    desk.write("range.md", &strategy("'ETH/USDC'", rule));
    let fees = |amounts: &str| {
        let header =
            "timestamp,openTick,lowestTick,highestTick,closeTick,inAmount0,inAmount1,currentLiquidity";
        let row =
            |at| format!("{},200000,199998,200002,200000,{amounts},3000000000000000000", START + at * 60);
        desk.write("pool", &table(header, 30, row));
        amount(&desk.json("backtest range.md --data pool --rules-only")["income"]["lp_fees"])
    };
    let in_smallest_units = fees("9000500000,4500000000000000000");
    assert!(in_smallest_units > 0.0);
    assert_eq!(fees("9000.5,4.5"), in_smallest_units);
    desk.write("pool", &desk.read("pool").replace("9000.5,4.5", "9000500000,4"));
    desk.fails("data check pool", 2, "smallest unit");
}

#[test]
fn yearly_rates_in_percent_give_their_interest() {
    let desk = desk();
    desk.write("lend.md", &strategy("'ETH/USDC'", "{ name = 'lend', do = 'lend 100%' }"));
    desk.write("prices", &table("time,close", 366, |at| format!("{},3000", START + at * DAY)));
    let row = |at| format!("{},{},30", START + at * DAY, if at <= 73 { 20 } else { 5 });
    desk.write("rates", &table("time,supply_apr,borrow_apr", 366, row));
    let result = desk.json("backtest lend.md --data prices --rates rates --rules-only");
    // A fifth of a year at 20% and the rest at 5%, compounded.
    let expected = 10_000.0 * (0.08f64.exp() - 1.0);
    assert!((amount(&result["income"]["interest"]) / expected - 1.0).abs() < 0.01, "{}", result["income"]);
    desk.fails("data check rates", 2, "--rates");
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_that_unpacks_past_the_limit_is_refused_within_a_gigabyte() {
    let desk = desk();
    let pack =
        "head -c 10000000 /dev/zero | gzip > part && for i in $(seq 150); do cat part; done > prices.gz";
    let script =
        format!("{pack} && ulimit -v 1000000 && exec '{}' data check prices.gz", env!("CARGO_BIN_EXE_bardo"));
    let output = desk.command("sh", "-c").arg(script).output().unwrap();
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(2) && complaint.contains("the limit is 512 MiB"), "{complaint}");
}

#[test]
fn an_interrupted_backtest_leaves_no_hidden_folder() {
    let desk = desk();
    desk.ok("data simulate --out long.csv --bars 100000");
    desk.ok("data simulate --out short.csv --bars 10");
    let hidden = || {
        let entries = std::fs::read_dir(desk.path("out")).into_iter().flatten().flatten();
        entries.filter(|entry| entry.file_name().to_string_lossy().starts_with('.')).count()
    };
    for (signal, left) in [("INT", 0), ("TERM", 0), ("KILL", 1)] {
        let mut run = desk.start("backtest hold.md --data long.csv --out out");
        eventually("the results to be begun", || (hidden() == 1).then_some(()));
        assert_eq!((run.signal(signal), hidden()), (None, left), "{signal}");
    }
    desk.ok("backtest hold.md --data short.csv --out out");
    assert_eq!(hidden(), 0);
}
