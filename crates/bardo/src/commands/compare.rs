//! `bardo compare`

use bardo_console::screen::{Screen, facts, fitted, heading, table};
use bardo_user::shell_path;
use golem_core::Amount;
use golem_core::format::{count, grouped, money, number};
use golem_runtime::{ComparedFill, Comparison, GapCause, Status, TradePair};

use crate::args::FolderArg;
use crate::error::BadInput;

const LATEST_TRADES: usize = 15;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    folder: FolderArg,
    /// List every trade, and not only the last 15
    #[arg(long)]
    all: bool,
}

impl Args {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        self.folder.check_is_here()?;
        let folder = &self.folder.path;
        if !Status::exists(folder) && folder.join("equity.csv").exists() {
            let words =
                format!("{} holds a backtest; give the folder of a Golem that has run", shell_path(folder));
            return Err(BadInput(words).into());
        }
        let comparison = Comparison::read(folder)?;
        screen.show(&comparison, || {
            let reasons = [("Reasons", format!("bardo why {} [TIME]", shell_path(folder)))];
            [gap(&comparison), trades(&comparison.trades, self.all), facts(reasons)].join("\n")
        })
    }
}

/// Two decimals, or as many as show three digits of the largest part.
fn decimals_for(largest: Amount) -> usize {
    let wanted = 2.0 - largest.abs().to_f64().log10().floor();
    wanted.clamp(2.0, 18.0) as usize
}

fn gap(comparison: &Comparison) -> String {
    let Comparison { title, start, end, bars, gap, causes, unexplained, .. } = comparison;
    let mut text = heading(title);
    text += &fitted(&format!(
        "Beside a backtest of the {} that it saw, {} to {} UTC\n\n",
        count(*bars, "bar"),
        start.minute(),
        end.minute()
    ));
    let verdict = match gap.units() {
        0 => "none".to_owned(),
        _ => format!(
            "the Golem is {} {}",
            money(gap.abs()),
            if gap.is_positive() { "ahead" } else { "behind" }
        ),
    };
    text += &facts([
        ("Backtest", money(comparison.backtest_equity)),
        ("Golem", money(comparison.live_equity)),
        ("Gap", verdict),
    ]);
    let mut parts = Vec::from_iter(causes.rows().into_iter().filter(|(_, part, _)| part.units() != 0));
    parts.sort_by_key(|(_, part, _)| std::cmp::Reverse(part.abs().units()));
    let largest = parts.first().map_or(*gap, |(_, part, _)| *part);
    if largest.units() == 0 {
        return text;
    }
    let shown = |part: Amount| grouped(part.to_f64().abs(), decimals_for(largest));
    let nothing = shown(Amount::zero(gap.token()));
    parts.retain(|(_, part, _)| shown(*part) != nothing);
    parts.push(("Unexplained", *unexplained, ""));
    let row = |(name, part, meaning): (&str, Amount, &str)| {
        let sign = match shown(part) {
            figure if figure == nothing => "",
            _ if part.is_positive() => "+",
            _ => "-",
        };
        vec![name.into(), meaning.into(), format!("{sign}{}", shown(part))]
    };
    text + "\n" + &table(2, &["Cause", "", gap.token().symbol()], parts.into_iter().map(row))
}

fn trades(pairs: &[TradePair], shows_all: bool) -> String {
    if pairs.is_empty() {
        return "Neither has made a swap.\n".into();
    }
    let left_out = if shows_all { 0 } else { pairs.len().saturating_sub(LATEST_TRADES) };
    let row = |pair: &TradePair| {
        let price = |fill: &Option<ComparedFill>| {
            fill.as_ref().map_or("none".into(), |fill| number(fill.price.to_f64()))
        };
        let time = pair.live.as_ref().or(pair.backtest.as_ref()).map(|fill| fill.time.second());
        vec![
            time.unwrap_or_default(),
            format!("{} {} ({})", pair.side, pair.asset, pair.rule),
            pair.cause.map_or("", GapCause::name).into(),
            price(&pair.backtest),
            price(&pair.live),
        ]
    };
    let text =
        table(3, &["Time", "Trade", "Differs by", "Backtest", "Golem"], pairs[left_out..].iter().map(row));
    match left_out {
        0 => text,
        _ => format!("{text}--all also lists the {} before these.\n", count(left_out as u64, "trade")),
    }
}
