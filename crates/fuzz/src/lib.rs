//! Fuzz targets. Each takes any bytes, and goes on to use whatever its parser accepts, since a value that should have
//! been refused does its harm there.

mod seeds;

use std::sync::LazyLock;

use bardo_backtest::{Backtest, Options};
use bardo_x402::{Bill, Payment};
use base64::prelude::{BASE64_STANDARD, Engine};
use golem_coordination::{InboundMessage, Quarantine};
use golem_core::{Situation, Span};
use golem_defi::Strategy;
use golem_market_data::{Peg, Rates, RawLog, ReadOptions, Series, Simulation};
use golem_ta::SituationModel;
use styx_protocol::{ClientFrame, Login, RelayFrame, SealedEnvelope};

/// A parser to fuzz.
pub struct Target {
    /// What `scripts/fuzz` calls it.
    pub name: &'static str,
    /// Returns whether the bytes were accepted. It must not panic.
    pub run: fn(&[u8]) -> bool,
    /// Inputs that it accepts.
    pub seeds: fn() -> Vec<String>,
}

/// All of them.
pub static TARGETS: [Target; 5] = [
    Target { name: "strategy", run: strategy, seeds: seeds::strategies },
    Target { name: "rule", run: rule, seeds: seeds::rules },
    Target { name: "market", run: market, seeds: seeds::markets },
    Target { name: "payment", run: payment, seeds: seeds::payments },
    Target { name: "styx", run: styx, seeds: seeds::frames },
];

fn backtest(strategy: &Strategy, series: &Series) {
    let _ = Backtest::new(strategy, series, Options::default())
        .and_then(|backtest| backtest.run())
        .map(|summary| serde_json::to_string(&summary));
}

fn strategy(bytes: &[u8]) -> bool {
    static MARKET: LazyLock<Series> = LazyLock::new(|| Simulation::new(1, 12).run("simulated"));
    let parsed = Strategy::parse("STRATEGY.md", &golem_core::text::decode(bytes), &[])
        .map_err(|error| error.to_string());
    parsed
        .inspect(|strategy| {
            strategy.warnings().iter().for_each(|warning| _ = warning.to_string());
            strategy.rules().iter().for_each(|rule| _ = strategy.describe_rule(rule));
            strategy.describe_terms(None);
            backtest(strategy, &MARKET);
        })
        .is_ok()
}

/// Lines, which are the `when` and the `do` of each rule in turn. No time is lost on the TOML around them.
fn rule(bytes: &[u8]) -> bool {
    let lines = Vec::from_iter(String::from_utf8_lossy(bytes).lines().map(serde_json::Value::from));
    let rules = lines.chunks_exact(2).enumerate().map(|(number, pair)| {
        format!("[[rule]]\nname = 'r{number}'\nwhen = {}\ndo = {}\n", pair[0], pair[1])
    });
    strategy(
        format!(
            "```toml\nmarket = 'ETH/USDC'\ncapital = 1000\nparams = {{ w = '3h', x = 0.5 }}\n{}```",
            String::from_iter(rules)
        )
        .as_bytes(),
    )
}

fn market(bytes: &[u8]) -> bool {
    static HALF: LazyLock<Strategy> =
        LazyLock::new(|| Strategy::parse("", seeds::HALF, &[]).expect("it is sound"));
    let options = ReadOptions::default;
    let series = Series::parse("prices.csv", bytes, options()).map_err(|error| error.to_string());
    let file = tempfile::NamedTempFile::new()
        .and_then(|file| std::fs::write(&file, bytes).map(|()| file))
        .expect("there is a temporary folder");
    let others = [
        Peg::read(file.path(), options()).is_ok(),
        Rates::read(file.path(), options()).is_ok(),
        RawLog::read(file.path(), options()).is_ok(),
    ];
    series.inspect(|series| backtest(&HALF, series)).is_ok() || others.contains(&true)
}

/// A header as it is, or the JSON in one.
fn payment(bytes: &[u8]) -> bool {
    let headers = [String::from_utf8_lossy(bytes).into_owned(), BASE64_STANDARD.encode(bytes)];
    let payments = Vec::from_iter(headers.iter().filter_map(|header| Payment::parse(header).ok()));
    for payment in &payments {
        let _ = payment.check(&seeds::quote(), seeds::NOW);
        assert_eq!(
            Payment::parse(&payment.header().1).ok().as_ref().map(Payment::signed),
            Some(payment.signed())
        );
    }
    let body = serde_json::from_slice(bytes).unwrap_or_default();
    let bills = [None, Some(headers[1].as_str())]
        .map(|header| Bill::read(header, &body).map(|bill| bill.pay(&seeds::key(), seeds::NOW)).is_ok());
    !payments.is_empty() || bills.contains(&true)
}

fn hear(inbound: &InboundMessage) {
    let (mut hearsay, later) = (Quarantine::default(), seeds::NOW + Span::HOUR);
    hearsay.hear(inbound, seeds::NOW);
    hearsay.hear(inbound, later);
    hearsay.tick();
    hearsay.credit(0, -0.1);
    let _ = (
        hearsay.warning(0, later),
        hearsay.recall(&Situation::default(), later),
        inbound.describe(&SituationModel::FEATURES),
    );
    hearsay.trails(later).for_each(|(_, trail, strength)| {
        assert!(strength.is_finite(), "{}", trail.describe(&SituationModel::FEATURES))
    });
}

/// A frame either way, an owner's token, or the text inside a seal.
fn styx(bytes: &[u8]) -> bool {
    let (up, down, text) = (
        serde_json::from_slice::<ClientFrame>(bytes),
        serde_json::from_slice::<RelayFrame>(bytes),
        String::from_utf8_lossy(bytes),
    );
    let keys = styx_protocol::OwnerSignatures::default();
    if let Ok(ClientFrame::Hello(hello)) = &up {
        let _ = (hello.is_signed(Default::default()), hello.author.pass.verify(seeds::NOW, &keys));
    }
    match &down {
        Ok(RelayFrame::Word { author, sealed, .. }) => _ = author.open(sealed),
        Ok(RelayFrame::Order { order, .. }) => {
            _ = order.check(seeds::key().address(), "styx-0", (0, 1_000), &keys)
        }
        Ok(RelayFrame::Trail { trail, .. }) => hear(&InboundMessage::Lethe(*trail)),
        _ => {}
    }
    let owner = Login::check(&text, &[seeds::ORIGIN.into()], seeds::NOW, &keys).ok().flatten();
    let envelope =
        SealedEnvelope { text: text.into(), seal: vec![0; 65].into() }.peek().inspect(|envelope| {
            let _ = (
                envelope.word.topic(),
                envelope.word.text(&SituationModel::FEATURES),
                envelope.word.situation(),
            );
            hear(&InboundMessage::Clade(envelope.word.clone(), envelope.at));
        });
    up.is_ok() || down.is_ok() || owner.is_some() || envelope.is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_seed_is_accepted_and_nothing_that_the_fuzzer_has_found_panics() {
        for target in &TARGETS {
            (target.seeds)()
                .iter()
                .for_each(|seed| assert!((target.run)(seed.as_bytes()), "{}: {seed}", target.name));
        }
        for file in
            std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/found")).into_iter().flatten().flatten()
        {
            let target =
                TARGETS.iter().find(|target| file.file_name().to_string_lossy().starts_with(target.name));
            (target.unwrap().run)(&std::fs::read(file.path()).unwrap());
        }
    }
}
