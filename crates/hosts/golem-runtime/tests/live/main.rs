//! A Golem on a chain: on anvil with its clock run fast, and in a seeded simulation of faults.

mod custody;
mod execution;
mod exits;
mod faults;
mod guards;
mod markets;
mod positions;
mod reasons;
mod recovery;
mod replay;
mod sharing;
mod stage;
mod vaults;

use std::collections::BTreeMap;
use std::path::Path;

use golem_defi::Strategy;

type Row = BTreeMap<String, String>;

fn strategy(body: &str) -> Strategy {
    let market = if body.starts_with("market") { "" } else { "market = 'ETH/USDC'" };
    let text = if body.contains("```") {
        body.into()
    } else {
        format!("```toml\ncapital = 10000\n{market}\n{body}\n```")
    };
    Strategy::parse("s.md", &text, &[]).unwrap()
}

fn rows(bytes: &[u8]) -> Vec<Row> {
    csv::ReaderBuilder::new()
        .comment(Some(b'#'))
        .from_reader(bytes)
        .deserialize()
        .map(Result::unwrap)
        .collect()
}

fn trades(folder: &Path) -> Vec<Row> {
    rows(&std::fs::read(folder.join("trades.csv")).unwrap())
}

fn ledger(folder: &Path) -> Vec<Row> {
    let mut bytes = Vec::new();
    golem_runtime::write_ledger(folder, &mut bytes).unwrap();
    rows(&bytes)
}

/// The wei that a ledger says were spent on gas.
fn gas(ledger: &[Row]) -> u128 {
    let wei = |text: &String| {
        golem_core::Amount::parse(text, golem_evm::ether(0).token()).map_or(0, |gas| gas.units() as u128)
    };
    ledger.iter().map(|row| wei(&row["gas_eth"])).sum()
}
