//! `bardo sweep`: luck, the grid, several markets and a random search.

use std::collections::BTreeSet;

use crate::Desk;

const MOMENTUM: &str = "```toml
market = 'ETH/USDC'
capital = 10000
costs = { fee_bps = 1, slippage_bps = 0 }
params = { window = '6h', least = '0%' }
rule = [{ name = 'in', when = 'ret(window) > least', do = 'target 100%' }, { name = 'out', do = 'target 0%' }]
```";

/// With a momentum rule, a market in which it has an edge, and one in which it has none.
fn desk() -> Desk {
    let desk = Desk::new();
    desk.write("STRATEGY.md", MOMENTUM);
    desk.ok("data simulate --out edge.csv --bars 2400 --autocorrelation 0.4");
    desk.ok("data simulate --out noise.csv --bars 2400 --seed 3");
    desk
}

#[test]
fn a_sweep_says_whether_it_was_luck_and_writes_its_whole_grid() {
    let desk = desk();
    let text = desk.ok("sweep --data noise.csv --param window=1h..12h:1h");
    assert!(text.contains("may well be luck") && text.contains("Deflated Sharpe ratio"), "{text}");

    let result =
        desk.json("sweep --data edge.csv --param window=1h..6h:1h --param least=0%,0.1% --out found");
    let luck = &result["luck"];
    assert!(luck["deflated_sharpe"].as_f64() > Some(0.95) && luck["pbo"].as_f64().unwrap() < 0.1, "{luck}");
    assert!(luck["verdict"].as_str().unwrap().contains("looks real"), "{luck}");
    assert_eq!(serde_json::from_str::<serde_json::Value>(&desk.read("found/sweep.json")).unwrap(), result);

    let grid = desk.rows("found/grid.csv");
    assert_eq!((grid.len(), grid[0]["window"].as_str()), (12, "1h"));
    let (row, number) = (&grid[7], |text: &str| text.parse::<f64>().unwrap());
    let (window, least) = (&row["window"], &row["least"]);
    let alone = desk
        .json(&format!("backtest --data edge.csv --set params.window={window} --set params.least={least}"));
    assert_eq!(alone["trades"].to_string(), row["trades"]);
    assert!((alone["sharpe"].as_f64().unwrap() - number(&row["sharpe"])).abs() < 1e-6);
    assert!((alone["net_return"].as_f64().unwrap() - number(&row["return"])).abs() < 1e-6);

    desk.write("found/grid.csv", &desk.read("edge.csv"));
    desk.fails("sweep --data found/grid.csv --out found", 2, "would replace");
    desk.fails("sweep --data edge.csv --out STRATEGY.md", 2, "is a file");
}

#[test]
fn a_budget_draws_from_a_grid_too_large_to_try() {
    let desk = desk();
    let vast = "sweep --data noise.csv --param window=1h..1000h:1h --param least=0%..5%:0.01%";
    desk.fails(vast, 2, "--budget");
    desk.fails(&format!("{vast} --budget 0"), 2, "--budget must be");
    let drawn = |seed: u64| {
        let result = desk.json(&format!("{vast} --budget 20 --seed {seed} --out drawn"));
        assert_eq!((&result["candidates"], &result["combinations"]), (&20.into(), &501_000.into()));
        let grid = desk.rows("drawn/grid.csv");
        BTreeSet::from_iter(grid.iter().map(|row| (row["window"].clone(), row["least"].clone())))
    };
    let first = drawn(1);
    assert!(first.len() == 20 && first == drawn(1) && first != drawn(2));
}

#[test]
fn a_combination_with_too_few_trades_is_not_chosen() {
    let desk = desk();
    let costly = "sweep --data noise.csv --set costs.fee_bps=100 --param window=2h,500h";
    assert_eq!(desk.json(costly)["best_in_sample"][0]["params"]["window"], "500h");
    let result = desk.json(&format!("{costly} --min-trades 300"));
    assert_eq!(
        (&result["too_few_trades"], result["best_in_sample"].as_array().unwrap().len()),
        (&1.into(), 1)
    );
    assert!(result["folds"].as_array().unwrap().iter().all(|fold| fold["params"]["window"] == "2h"));
    desk.fails(&format!("{costly} --min-trades 5000"), 2, "no combination made more than");
}

#[test]
fn a_sweep_takes_several_markets() {
    let desk = desk();
    let result = desk.json("sweep --param window=1h,9h --data edge.csv noise.csv STRATEGY.md");
    assert_eq!(result, desk.json("sweep --param window=1h,9h --data edge.csv --data noise.csv"));
    let [edge, noise] = [0, 1].map(|market| &result["markets"][market]);
    assert_eq!((&edge["name"], &noise["name"]), (&"edge.csv".into(), &"noise.csv".into()));
    assert!(edge["out_of_sample"]["return"].as_f64() > noise["out_of_sample"]["return"].as_f64());
    let text = desk.ok("sweep --param window=1h,9h --data edge.csv noise.csv");
    assert!(text.contains("Holding all 2 markets") && text.contains("By market"), "{text}");

    desk.write("daily.csv", "time,close\n2024-01-01,100\n2024-01-02,101\n2024-01-03,102\n");
    desk.fails("sweep --data edge.csv daily.csv", 2, "bars of one length");
}
