//! Strategies read as they were meant, and mistakes get a line, a cause and a fix.

use golem_core::{Span, text};
use golem_defi::{Diagnostic, Override, Strategy, Template};
use proptest::prelude::{ProptestConfig, proptest};
use proptest::sample::select;
use proptest::test_runner::RngSeed;

/// The body starts on line 6.
fn parse(body: &str, overrides: &[&str]) -> Result<Strategy, Diagnostic> {
    let overrides: Vec<Override> = overrides.iter().map(|flag| flag.parse().unwrap()).collect();
    Strategy::parse(
        "s.md",
        &format!("# Title\n\n```toml\nmarket = \"ETH/USDC\"\ncapital = 10_000\n{body}\n```\n"),
        &overrides,
    )
}

/// Each rule takes four lines: `[[rule]]`, `when`, `do` and `name`.
fn rules(rules: &[(&str, &str)]) -> String {
    let rule = |(at, (when, action)): (usize, &(&str, &str))| {
        format!("[[rule]]\nwhen = \"{when}\"\ndo = \"{action}\"\nname = \"r{at}\"\n")
    };
    rules.iter().enumerate().map(rule).collect()
}

#[track_caller]
fn assert_says(error: &Diagnostic, line: usize, words: &str) {
    let text = error.to_string();
    assert!(
        text.starts_with(&format!("s.md, line {line}: ")) && text.contains(words),
        "wanted line {line} and {words:?} in:\n{text}"
    );
}

#[test]
fn every_template_is_sound_and_so_is_each_setting_it_suggests() {
    for template in Template::ALL {
        assert!(Strategy::parse("s.md", template.text(), &[]).unwrap().warnings().is_empty());
        let uncomment = |line: &str| match line.strip_prefix("# ") {
            Some(setting) if setting.split(' ').nth(1) == Some("=") => format!("{setting}\n"),
            _ => format!("{line}\n"),
        };
        let all_set =
            Strategy::parse("s.md", &template.text().lines().map(uncomment).collect::<String>(), &[])
                .unwrap();
        assert_eq!(all_set.settings().limits.resume_after, Some(Span::days(30)));
    }
}

#[test]
fn a_mistake_in_a_condition_names_its_fix() {
    for (when, words) in [
        ("smaa(24h) > price", "did you mean `sma`?"),
        ("prise > 1", "did you mean `price`?"),
        ("close > 1", "did you mean `price`?"),
        ("sma(24) > price", "`24h`"),
        ("sma > price", "it is a function"),
        ("sma(24h, 2) > price", "takes one argument"),
        ("sma(1M) > price", "is not a duration"),
        ("sma(price * 1h) > price", "must be fixed"),
        ("price > 24h", "found the duration"),
        ("price > 1 && price < 2", "write `and`"),
        ("price = 1", "`==`"),
        ("1 < price < 2", "join comparisons"),
        ("price > (1", "never closed"),
        ("price > 1)", "closes nothing"),
        ("price >", "ends here"),
        ("price", "expected a condition"),
        ("price / (1 - 1) > 1", "divides by zero"),
        ("price > 1e999", "too large"),
        ("price > 1,000", "like 1000"),
    ] {
        assert_says(&parse(&rules(&[(when, "target 0%")]), &[]).unwrap_err(), 7, words);
    }
}

#[test]
fn a_mistake_in_an_action_names_its_fix() {
    for (action, words) in [
        ("target 60", "did you mean `60%`?"),
        ("target 150%", "neither borrows"),
        ("target -10%", "neither borrows"),
        ("taget 1%", "did you mean `target`?"),
        ("buy 10%", "not a percentage"),
        ("sell 0", "above zero"),
        ("buy", "needs an amount"),
        ("lend", "needs an amount"),
        ("lend 50", "did you mean `50%`?"),
        ("withdraw 50%", "takes no amount"),
        ("provide 50%", "two ends of a range"),
        ("provide 50% between 95% and 105%", "`price * 95%`"),
        ("provide 50% between 2200 and 1800", "then a higher one"),
        ("provide 50% between 1800 and hihg", "unknown name `hihg`"),
    ] {
        assert_says(&parse(&rules(&[("true", action)]), &[]).unwrap_err(), 8, words);
    }
}

#[test]
fn a_mistake_in_a_setting_names_its_fix() {
    for (setting, words) in [
        ("costs.fee = 5", "did you mean `costs.fee_bps`?"),
        ("costs.max_position = 0.5", "did you mean `limits.max_position`?"),
        ("costs.fee_bps = -1", "from 0 to 5000"),
        ("costs.gas = nan", "is not a number"),
        ("limit.max_order = 5", "did you mean `limits`?"),
        ("limits.max_position = 50", "like \"25%\""),
        ("limits.max_position = 50%", "in quotes"),
        ("limits.resume_after = \"1d\"", "no effect without"),
        ("life.tier = \"smal\"", "did you mean `small`?"),
        ("life.max_ticks = 0", "whole number from 1"),
        ("life.credit = 0", "above zero"),
        ("params.fast = [1]", "a single number or text"),
        ("capital = 1", "duplicate key"),
    ] {
        assert_says(
            &parse(&format!("{setting}\n{}", rules(&[("true", "target 0%")])), &[]).unwrap_err(),
            6,
            words,
        );
    }
}

#[test]
fn the_mark_stands_under_the_cause() {
    let error = parse(&rules(&[("price > emma(2h)", "target 0%")]), &[]).unwrap_err();
    let expected = "s.md, line 7: unknown function `emma`\n  7 | when = \"price > emma(2h)\"\n    |                 ^^^^\n    = help: did you mean `ema`?";
    assert_eq!(error.to_string(), expected);
}

#[test]
fn the_block_must_be_there_whole_and_once() {
    let block = "```toml\nmarket = \"ETH/USDC\"\n";
    for (text, line, words) in [
        ("Just prose.".to_owned(), 1, "no toml block"),
        ("# T\n\n```\ncapital = 1\n```".to_owned(), 3, "no toml block"),
        (format!("# T\n{block}"), 2, "never closed"),
        (format!("{block}```\n{block}```"), 4, "a second"),
        (format!("{block}```"), 2, "`capital` is missing"),
        (format!("{block}capital = 1\n```"), 2, "no rule"),
    ] {
        assert_says(&Strategy::parse("s.md", &text, &[]).unwrap_err(), line, words);
    }
}

#[test]
fn limits_on_size_and_depth_are_refused_by_name() {
    let nested = |depth| format!("{}price{} > 1", "(".repeat(depth), ")".repeat(depth));
    assert!(parse(&rules(&[(&nested(64), "target 0%")]), &[]).is_ok());
    for (when, words) in
        [(nested(65), "nested more than 64"), (nested(100_000), "too long"), ("-".repeat(500), "nested")]
    {
        assert_says(&parse(&rules(&[(&when, "target 0%")]), &[]).unwrap_err(), 7, words);
    }
    assert!(
        parse(&rules(&[("true", "target 0%"); 33]), &[]).unwrap_err().message().contains("at most 32 rules")
    );
    assert!(parse(&format!("x = {}", "[".repeat(100_000)), &[]).is_err());

    let longest = parse(&rules(&[(&format!("{}1 > price", "1+".repeat(995)), "target 0%")]), &[]).unwrap();
    assert!(longest.warnings().is_empty() && longest.describe_rule(&longest.rules()[0]).len() > 2_000);
}

#[test]
fn flags_override_the_file_and_are_checked_the_same_way() {
    let body = format!("params.fast = \"24h\"\n{}", rules(&[("sma(fast) > sma(7 * fast)", "target 100%")]));
    let strategy =
        parse(&body, &["params.fast=12h", "capital=5.5", "rule.r0.gate=true", "limits.max_position='50%'"])
            .unwrap();
    assert_eq!(strategy.terms(), ["sma(12h)", "sma(84h)"]);
    assert_eq!(strategy.capital().to_string(), "5.5");
    assert!(strategy.rules()[0].is_gated() && strategy.settings().limits.max_position == Some(0.5));
    for (flag, words) in [
        ("params.fats=1h", "did you mean `fast`?"),
        ("life.imortal=true", "did you mean `life.immortal`?"),
        ("rule.r0.gaet=true", "did you mean `gate`?"),
        ("capital=lots", "is not a number"),
        ("market=ETH", "two different symbols"),
    ] {
        let error = parse(&body, &[flag]).unwrap_err().to_string();
        assert!(error.starts_with("--set: ") && error.contains(words), "{error}");
    }
    assert!(
        parse(&body, &["market=ETH/BTC", "life.tier=small"])
            .unwrap_err()
            .message()
            .contains("priced in dollars")
    );
}

#[test]
fn a_strategy_reads_the_same_however_it_was_saved() {
    let original = Template::Trend.text();
    let meaning = |bytes: &[u8]| {
        let strategy = Strategy::parse("s.md", &text::decode(bytes), &[]).unwrap();
        (
            strategy.title().clone(),
            strategy.rules().iter().map(|rule| strategy.describe_rule(rule)).collect::<Vec<_>>(),
        )
    };
    for saved in [
        format!("\u{feff}{}", original.replace('\n', "\r\n")).into_bytes(),
        original.replace('\n', "\r").into_bytes(),
        format!("\u{feff}{original}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        original.replace("= \"", "=\u{a0}“").replace('"', "”").into_bytes(),
        original.replace("```toml", "~~~ TOML").replace("```", "~~~").into_bytes(),
        original.replace("sma(", "SMA (").replace("target", "Target").into_bytes(),
        original.replace('\n', "\n  ").into_bytes(),
    ] {
        assert_eq!(meaning(&saved), meaning(original.as_bytes()));
    }
}

#[test]
fn rules_that_can_never_decide_are_found() {
    for conditions in [
        &["true", "price > 1"][..],
        &["rsi(14h) < 30", "20 > rsi(14h)"],
        &["sma(1d) > sma(7d)", "sma(7d) >= sma(24h)", "true"],
        &["price > 10 or drawdown > 5%", "drawdown > 10% and position > 0"],
        &["price > highest(7d)"],
        &["price > 5 and not price > 3"],
        &["position > 100%"],
    ] {
        let body = rules(&conditions.iter().map(|&when| (when, "target 50%")).collect::<Vec<_>>());
        let warnings = parse(&body, &[]).unwrap().warnings();
        assert_eq!(warnings.len(), 1, "{conditions:?}");
        assert_says(&warnings[0], 5 + 4 * conditions.len(), "can never be reached");
    }
}

#[test]
fn rules_that_can_decide_get_no_warning() {
    for body in [
        rules(&[("rsi(14h) < 20", "target 100%"), ("rsi(14h) < 30", "target 50%")]),
        rules(&[
            ("sma(1d) > sma(7d)", "target 100%"),
            ("sma(1d) < sma(7d)", "target 0%"),
            ("true", "target 50%"),
        ]),
        rules(&[("price >= highest(7d)", "target 100%"), ("price <= lowest(7d)", "target 0%")]),
        rules(&[("true", "buy 5"), ("true", "target 0%")]).replacen("name", "every = \"1d\"\nname", 1),
        rules(&[("true", "target 100%"), ("true", "target 0%")]).replacen("name", "gate = true\nname", 1),
    ] {
        assert!(parse(&body, &[]).unwrap().warnings().is_empty(), "{body}");
    }
}

#[test]
fn likely_slips_get_a_warning() {
    for (body, words) in [
        (format!("params.spare = 1\n{}", rules(&[("true", "target 1%")])), "no rule uses"),
        (rules(&[("rsi(14h) < 30%", "target 1%")]), "write 30"),
        (rules(&[("price < sma(1d) - 5%", "target 1%")]), "multiply by (1 - 5%)"),
        (rules(&[("drawdown > 20", "target 0%")]), "did you mean `20%`?"),
        (rules(&[("true", "provide 50% between price - 5% and price + 5%")]), "multiply by (1 - 5%)"),
        (rules(&[("true", "provide 50% between price * 1.1 and price * 0.9")]), "lower price first"),
        (rules(&[("true", "borrow 20%")]), "no rule buys any"),
        (rules(&[("ret(1d) > 0", "target 100%"), ("drawdown > 20%", "target 0%")]), "however deep"),
        (rules(&[("true", "target 0%")]) + "gate = true", "never gated"),
        ("[[rule]]\nname = \"b\"\ndo = \"buy 5\"".into(), "every bar"),
    ] {
        assert!(parse(&body, &[]).unwrap().warnings()[0].to_string().contains(words), "{body}");
    }
}

#[test]
fn the_plain_words_keep_the_grouping() {
    let strategy =
        parse(&rules(&[("price > 2 * (1 + 1%) or drawdown < 5% and not position == 0", "buy 40")]), &[])
            .unwrap();
    assert_eq!(
        strategy.describe_rule(&strategy.rules()[0]),
        "When the price is above 2 times (1 plus 1%) or (the fall from peak equity is below 5% and \
         (it is not so that the position equals 0)), buy 40 USDC of ETH."
    );
}

const PIECES: [&str; 24] = [
    "price", "sma", "min", "abs", "(", ")", ",", "24h", "1", "0.5", "%", "+", "-", "*", "/", ">", "==",
    " and ", " or ", "not ", " ", "é", "e", "≥",
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 2_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_expression_is_read_or_refused_on_its_own_line(pieces in proptest::collection::vec(select(&PIECES[..]), 0..9)) {
        match parse(&rules(&[(&pieces.concat(), "target 0%")]), &[]) {
            Ok(strategy) => assert!(strategy.warnings().len() <= 1 && strategy.describe_rule(&strategy.rules()[0]).starts_with("When")),
            Err(error) => assert_says(&error, 7, "^"),
        }
    }

    #[test]
    fn any_damage_to_a_file_is_read_or_refused_with_a_line(at in 0usize..1_400, length in 0usize..30, patch in "[\\PC\n\"\\[\\]=`]{0,4}") {
        let mut bytes = Template::Trend.text().as_bytes().to_vec();
        bytes.splice(at..at + length, patch.bytes());
        if let Err(error) = Strategy::parse("s.md", &text::decode(&bytes), &[]) {
            assert_says(&error, error.line().unwrap(), "");
        }
    }
}

#[test]
fn a_tunable_range_must_fit_its_parameter_and_make_sound_rules_at_both_ends() {
    let with = |range: &str| {
        let params = "params = { window = '24h', ahead = '2h', size = '50%', spare = 1 }";
        let rule = rules(&[("ret(window) > 0 and price > forecast_low(ahead)", "target size")]);
        parse(&format!("{params}\ntunable.{range}\n{rule}"), &[])
    };
    assert!(with("window = '6h .. 3d'").unwrap().is_tunable());
    for (range, words) in [
        ("windw = '6h..3d'", "did you mean `window`?"),
        ("window = '3d..6h'", "not a rising range"),
        ("window = '1..5'", "6h..48h"),
        ("ahead = '1h..4h'", "how far ahead a forecast looks"),
        ("size = '10%..150%'", "cannot be 150%"),
        ("spare = '0..2'", "no rule uses"),
    ] {
        assert_says(&with(range).unwrap_err(), 7, words);
    }
}

#[test]
fn there_is_a_limit_to_the_different_windows_of_all_markets_together() {
    let with_markets = |markets: usize| {
        let symbols = Vec::from_iter((0..markets).map(|index| format!("'T{index}/USDC'")));
        let windows = Vec::from_iter((1..=128).map(|hours| format!("sma({hours}h)"))).join("+");
        let rule = |market| {
            format!("{{ name = {market}, market = {market}, when = '{windows} > 1', do = 'target 0%' }},\n")
        };
        let (list, rules) = (symbols.join(", "), String::from_iter(symbols.iter().map(rule)));
        Strategy::parse(
            "s.md",
            &format!("```toml\nmarket = [{list}]\ncapital = 1000\nrule = [{rules}]\n```"),
            &[],
        )
    };
    assert!(with_markets(32).is_ok());
    let error = with_markets(33).unwrap_err().to_string();
    assert!(error.replace(',', "").contains("at most 4096"), "{error}");
}

#[test]
fn a_parameter_with_a_built_in_name_is_taken_with_a_warning() {
    let strategy =
        parse(&format!("params.price = 1\n{}", rules(&[("sma(2h) > price", "target 0%")])), &[]).unwrap();
    assert!(
        strategy.warnings().iter().any(|warning| warning.message().contains("hides")),
        "{:?}",
        strategy.warnings()
    );
}

#[test]
fn a_strategy_has_a_stop_if_anything_in_it_sells_when_the_market_turns() {
    let has_stop = |settings: &str, list: &[(&str, &str)]| {
        parse(&format!("{settings}\n{}", rules(list)), &[]).unwrap().has_stop()
    };
    let hold = [("true", "target 100%")];
    for only_buys in
        [&hold[..], &[("rsi(14h) < 30", "buy 100")], &[("true", "target 60%")], &[("true", "lend 100%")]]
    {
        assert!(!has_stop("limits.max_position = '50%'", only_buys), "{only_buys:?}");
    }
    for settings in ["exits.after = '7d'", "exits.take_profit = '9%'", "limits.max_drawdown = '9%'"] {
        assert!(has_stop(settings, &hold), "{settings}");
    }
    for action in ["target 0%", "target 30%", "sell 100", "target 20% / volatility(7d)"] {
        assert!(has_stop("", &[("price < 100", action), hold[0]]), "{action}");
    }
}

#[test]
fn slips_in_exits_and_a_stop_that_covers_one_market_of_two_are_warned_of() {
    let warning = |strategy: Strategy| strategy.warnings().remove(0).to_string();
    let hold = rules(&[("true", "target 100%")]);
    assert!(warning(parse(&hold, &["exits.take_profit=10"]).unwrap()).contains("did you mean \"10%\"?"));
    let both = rules(&[("drawdown > 20%", "target 0%"), ("true", "target 40%")])
        + "[[rule]]\nname = 'btc'\nmarket = 'BTC/USDC'\ndo = 'target 40%'";
    let strategy = parse(&both, &["market=ETH/USDC, BTC/USDC"]).unwrap();
    assert!(warning(strategy).contains("sells only ETH, and BTC is kept however deep the drawdown"));
}
