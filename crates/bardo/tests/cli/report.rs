//! `report.html`: what it holds, and using it in Chromium.

use serde_json::{Value, json};

use crate::{Desk, provided, script};

/// What the page's script reads.
fn data(page: &str) -> Value {
    let (_, rest) = page.split_once(r#"type="application/json">"#).unwrap();
    serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()
}

fn unpacked(series: &Value) -> Vec<Option<f64>> {
    let (unit, mut total) = (10f64.powf(series["decimals"].as_f64().unwrap()), 0.0);
    let changes = series["changes"].as_array().unwrap().iter().map(|change| {
        total += change.as_f64()?;
        Some(total / unit)
    });
    changes.collect()
}

fn pane<'a>(run: &'a Value, title: &str) -> &'a Value {
    let found = run["panes"].as_array().unwrap().iter().find(|pane| pane["title"] == title);
    found.unwrap_or_else(|| panic!("no pane is called {title}"))
}

fn line_names(pane: &Value) -> Vec<&str> {
    pane["lines"].as_array().unwrap().iter().map(|line| line["name"].as_str().unwrap()).collect()
}

/// The cause of each trade whose action is this.
fn causes<'a>(run: &'a Value, action: &str) -> Vec<&'a Value> {
    let trades = run["trades"].as_array().unwrap().iter().filter(|trade| trade[2] == action);
    trades.map(|trade| &run["causes"][trade[8].as_u64().unwrap() as usize]).collect()
}

fn write_strategy(desk: &Desk, market: &str, rest: &str) {
    desk.write("s.md", &format!("# Test\n\n```toml\nmarket = {market}\ncapital = 10000\n{rest}\n```\n"));
}

/// A column of numbers. A simulated price file has a comment above its header.
fn column(desk: &Desk, file: &str, name: &str) -> Vec<f64> {
    let text = desk.read(file);
    let rows = Vec::from_iter(text.lines().skip_while(|line| line.starts_with('#')));
    let place = rows[0].split(',').position(|header| header == name).unwrap();
    rows[1..].iter().map(|row| row.split(',').nth(place).unwrap().parse().unwrap()).collect()
}

fn is_near(shown: Option<f64>, exact: f64) -> bool {
    shown.is_some_and(|shown| (shown / exact - 1.0).abs() < 1e-4)
}

#[test]
fn the_chart_zooms_and_a_click_on_a_trade_says_why() {
    let Some(_) = provided("BARDO_TEST_CHROMIUM") else { return };
    let desk = Desk::furnished();
    desk.write("STRATEGY.md", &desk.read("STRATEGY.md").replace("\"ride\"", "\"</script><img src=x>\""));
    desk.ok("backtest --data prices.csv --out out --rules-only --set params.fast=12h --set params.slow=3d");
    let sweep = desk.json("sweep --data prices.csv --param fast=6h,12h,18h --param slow=7d,14d --out grid");
    let best = sweep["best_in_sample"][0]["params"].as_object().unwrap();
    let best =
        Vec::from_iter(best.iter().map(|(name, value)| format!("{name} = {}", value.as_str().unwrap())));

    let trade = &desk.rows("out/trades.csv")[2];
    let bar = desk.rows("out/equity.csv").iter().position(|row| row["time"] == trade["time"]).unwrap();
    let closes = column(&desk, "prices.csv", "close");
    let average = |bars: usize| closes[bar + 1 - bars..=bar].iter().sum::<f64>() / bars as f64;
    let readings = json!({ "price": closes[bar], "sma(12h)": average(12), "sma(3d)": average(72) });
    let expected =
        json!({ "time": trade["time"], "rule": trade["rule"], "readings": readings, "best": best });
    let pages = ["out/report.html", "grid/report.html"].map(|name| desk.path(name));
    let output = script("node", "report.js").args(pages).arg(expected.to_string()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn each_market_has_its_candles_and_its_rules_indicators_for_a_backtest_and_a_golem() {
    let desk = Desk::new();
    desk.ok("data simulate --out eth.csv --bars 400 --seed 1");
    desk.ok("data simulate --out btc.csv --bars 400 --seed 2");
    let rules = r#"rule = [
        { name = "dip", when = "rsi(14h) < 40", do = "target 40%" },
        { name = "follow", market = "BTC/USDC", when = "price > ema(24h) and ETH.ret(6h) > 0", do = "target 40%" },
    ]
    exits = { stop = "1%" }"#;
    write_strategy(&desk, r#"["ETH/USDC", "BTC/USDC"]"#, rules);
    desk.ok("backtest s.md --data eth.csv --also BTC=btc.csv --out out");
    let run = data(&desk.read("out/report.html"));
    for (title, file) in [("ETH/USDC", "eth.csv"), ("BTC/USDC", "btc.csv")] {
        for (place, name) in ["open", "high", "low", "close"].into_iter().enumerate() {
            let (shown, exact) = (unpacked(&pane(&run, title)["candles"][place]), column(&desk, file, name));
            assert!(
                shown.len() == 400
                    && shown.into_iter().zip(exact).all(|(shown, exact)| is_near(shown, exact))
            );
        }
    }
    let lines = ["ETH/USDC", "RSI", "Return", "BTC/USDC"].map(|title| line_names(pane(&run, title)));
    assert_eq!(lines, [vec![], vec!["rsi(14h)"], vec!["ret(6h)"], vec!["ema(24h)"]]);

    let follow = causes(&run, "buy").into_iter().find(|cause| cause["sender"] == "follow").unwrap();
    let has_reading =
        |cause: &Value, name| cause["readings"].as_array().unwrap().iter().any(|one| one[0] == name);
    assert!(has_reading(follow, "ema(24h)") && has_reading(follow, "ETH.ret(6h)"), "{follow}");
    let stop = causes(&run, "sell").into_iter().find(|cause| cause["sender"] == "exits.stop").unwrap();
    assert!(stop["sentence"].to_string().contains("fell to its stop"), "{stop}");
    assert_eq!(run["trades"].as_array().unwrap().len(), desk.rows("out/trades.csv").len());

    desk.ok("run s.md --dir g --replay eth.csv --also BTC=btc.csv");
    desk.ok("report g");
    assert!(data(&desk.read("g/report.html")) == run);
}

#[test]
fn ranges_and_liquidations_are_on_the_chart() {
    let desk = Desk::new();
    let prices = [2000, 2000, 2010, 1990, 2000, 2005, 900, 900, 910];
    let rows = String::from_iter((1..).zip(prices).map(|(day, price)| format!("2024-01-{day:02},{price}\n")));
    desk.write("fall.csv", &format!("date,close\n{rows}"));
    write_strategy(
        &desk,
        "\"ETH/USDC\"",
        r#"rule = [{ name = "open", do = "provide 100% between 1800 and 2200" }]"#,
    );
    desk.ok("backtest s.md --data fall.csv --out out");
    let run = data(&desk.read("out/report.html"));
    let [low, high] = [0, 1].map(|end| unpacked(&pane(&run, "ETH/USDC")["range"][end]));
    assert!(
        low[0].is_none() && (low[4].unwrap() - 1800.0).abs() < 5.0 && (high[4].unwrap() - 2200.0).abs() < 5.0
    );
    // The purchase and the deposit are two steps of one order.
    assert_eq!([&causes(&run, "buy")[0]["sender"], &causes(&run, "provide")[0]["sender"]], ["open"; 2]);

    let rules = r#"rule = [
        { name = "buy", when = "position < 50%", do = "target 100%" },
        { name = "borrow", when = "debt == 0", do = "borrow 45%" },
    ]"#;
    write_strategy(&desk, "\"ETH/USDC\"", rules);
    desk.ok("backtest s.md --data fall.csv --out out");
    let page = desk.read("out/report.html");
    let run = data(&page);
    assert!(page.contains("Liquidated.") && !causes(&run, "liquidation").is_empty());
    assert!(unpacked(&pane(&run, "The loan's health")["lines"][0]["values"])[4].unwrap() > 1.0);
}

#[test]
fn the_mind_has_sections_only_where_it_changed_something() {
    let desk = Desk::new();
    desk.ok("data simulate --out prices.csv --bars 600");
    let sections = ["their evidence", "<h2>Forecasts", "What it learned", "Vitality and lineage"];
    let shown = |rule: &str, flags: &str| {
        write_strategy(
            &desk,
            "\"ETH/USDC\"",
            &format!("rule = [{{ name = 'r', do = 'target 100%', {rule} }}]"),
        );
        desk.ok(&format!("backtest s.md --data prices.csv --out out {flags}"));
        let page = desk.read("out/report.html");
        sections.map(|words| page.contains(words))
    };
    assert_eq!(shown("gate = false", "--seed 1"), [false; 4]);
    assert_eq!(shown("gate = true", "--seed 1"), [true, false, false, false]);
    assert_eq!(shown("when = 'forecast_low(1h) > 0'", "--seed 1"), [false, true, false, false]);
    assert!(shown("gate = false", "--set life.max_ticks=200 --set life.on_death=close")[3]);
}

#[test]
fn warnings_about_the_data_come_first() {
    let desk = Desk::furnished();
    let prices = desk.read("prices.csv");
    desk.write("prices.csv", &format!("{prices}{}\n", prices.lines().last().unwrap()));
    let output = desk.run("backtest --data prices.csv --out out --rules-only");
    let page = desk.read("out/report.html");
    let (_, warnings) = page.split_once("</header>").unwrap().0.split_once("About the data").unwrap();
    let (_, first) = warnings.split_once("</li>").unwrap().0.split_once("<li>").unwrap();
    assert!(output.stderr.contains(first), "{first} is not in {}", output.stderr);
}

#[test]
fn a_long_run_has_longer_candles_that_lose_no_extreme_and_says_which_trades_it_lists() {
    let desk = Desk::new();
    desk.ok("data simulate --out prices.csv --bars 16000");
    let averages = Vec::from_iter((2..92).map(|hours| format!("sma({hours}h)"))).join(" + ");
    let rules = format!(
        r#"rule = [{{ name = "in", when = "position < 5% and {averages} > 0", do = "target 10%" }}, {{ name = "out", do = "target 0%" }}]
        costs = {{ fee_bps = 0, slippage_bps = 0, gas = 0 }}"#
    );
    write_strategy(&desk, "\"ETH/USDC\"", &rules);
    desk.ok("backtest s.md --data prices.csv --out out --rules-only");
    let page = desk.read("out/report.html");
    assert!(page.len() < 10 << 20, "{} bytes", page.len());
    assert!(page.contains("candles are of 2 bars") && page.contains("Only the last"));
    let run = data(&page);
    let (shown, highs) =
        (unpacked(&pane(&run, "ETH/USDC")["candles"][1]), column(&desk, "prices.csv", "high"));
    assert_eq!(shown.len(), 8_000);
    assert!(shown.into_iter().zip(highs.chunks(2)).all(|(shown, pair)| is_near(shown, pair[0].max(pair[1]))));
    let last = run["trades"].as_array().unwrap().last().unwrap();
    assert!(is_near(last[4].as_f64(), column(&desk, "out/trades.csv", "price").pop().unwrap()));
}
