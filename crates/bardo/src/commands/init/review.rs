//! What the wizard shows before anything is signed: the strategy, a backtest and the exits. It then leads on to the wallet.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use bardo_compute_api::CustodyMode;
use bardo_console::screen::{self, facts, fitted};
use bardo_console::stop_flag;
use golem_defi::{Strategy, Template};
use golem_runtime::StrategyFile;

use super::prompts::{ask, bardo, explain, yes_or_no};

/// The prices that a backtest runs on, and that fill a new Golem's windows.
pub(super) const HISTORY_FILE: &str = "eth.csv";
/// Those of the one other market that a template trades.
const BTC_FILE: &str = "btc.csv";

/// Shows the strategy, its backtest and its exits. Returns whether the first two could be shown.
pub(super) fn show(path: &Path, template: Template, custody: Option<CustodyMode>) -> anyhow::Result<bool> {
    explain("What it will do", String::new())?;
    let is_sound = bardo("check")?.arg(path).status()?.success();
    let mut markets = vec![("ETH", HISTORY_FILE)];
    markets.extend((template == Template::PortfolioManager).then_some(("BTC", BTC_FILE)));
    let folder = path.parent().unwrap_or(Path::new(""));
    fetch_history(folder, &markets)?;
    let is_tested = backtest(path, folder, &markets)?;
    explain("Exits", facts(exits(&StrategyFile::new(path.into(), Vec::new()).load()?, custody)))?;
    Ok(is_sound && is_tested)
}

/// If a download fails, its command is among the next steps.
fn fetch_history(folder: &Path, markets: &[(&str, &str)]) -> anyhow::Result<()> {
    let words = "  A backtest needs recent prices.\n  Without them a rule also waits until its window has filled, which can take weeks.\n";
    explain("History", fitted(words))?;
    if ask("Download a year of them from Binance now?", "yes", yes_or_no)? {
        for (symbol, file) in markets {
            bardo(&format!("data fetch {symbol}/USDT --out"))?.arg(folder.join(file)).status()?;
        }
    }
    Ok(())
}

/// With no real prices it runs on made-up ones. Those are thrown away, so that no Golem ever warms up on them.
fn backtest(strategy: &Path, folder: &Path, markets: &[(&str, &str)]) -> anyhow::Result<bool> {
    let scratch = tempfile::tempdir()?;
    let is_real = markets.iter().all(|(_, file)| folder.join(file).exists());
    let source = if is_real { folder } else { scratch.path() };
    if is_real {
        explain("Backtest", String::new())?;
    } else {
        let words = "  There are no real prices here.\n  This shows how it trades and what that costs, and nothing of what it would earn.\n";
        explain("Backtest, on made-up prices", fitted(words))?;
        for (seed, (_, file)) in markets.iter().enumerate() {
            let mut simulate = bardo(&format!("data simulate --lifelike --bars 2160 --seed {seed} --out"))?;
            simulate.arg(source.join(file)).stdout(Stdio::null()).status()?;
        }
    }
    let mut backtest = bardo("backtest")?;
    backtest.arg(strategy).arg("--data").arg(source.join(HISTORY_FILE));
    for (symbol, file) in &markets[1..] {
        let mut also = OsString::from(format!("--also={symbol}="));
        also.push(source.join(file));
        backtest.arg(also);
    }
    Ok(backtest.status()?.success())
}

fn exits(strategy: &Strategy, custody: Option<CustodyMode>) -> Vec<(&'static str, String)> {
    let stops = match strategy.exit_sentences() {
        sentences if !sentences.is_empty() => sentences.join(" "),
        _ if strategy.has_stop() => {
            "It has no [exits]. Only its rules and limits, above, take it out of a position.".into()
        }
        _ => "It has no stop: it keeps what it holds, however far that falls. [exits] in its file adds one."
            .into(),
    };
    let mut facts = vec![
        ("By itself", stops),
        ("When it ends", format!("With no successor, {}.", strategy.end_of_line())),
    ];
    if let Some(custody) = custody {
        facts.push(("By you", "`bardo exit` sells everything from your own wallet, with no Golem or service. `bardo revoke` ends its grant.".into()));
        let words = "Your trading account's `withdraw` pays only you, whatever you have granted. A block explorer can call it.";
        facts.extend(custody.has_account().then(|| ("With no Bardo", words.into())));
    }
    facts
}

enum Signing {
    InBrowser,
    WithKey(PathBuf),
    Later,
}

/// Runs the commands that the owner signs for, each of which shows its terms and asks. Returns those that are left.
pub(super) fn sign(mut commands: Vec<&'static str>, settings: &Path) -> anyhow::Result<Vec<&'static str>> {
    if commands.is_empty() {
        return Ok(commands);
    }
    let words = "  A page in your browser shows the terms, and nothing is signed until you agree there.\n  To use a key or a keystore instead, give its file.\n";
    explain("Your wallet", fitted(words))?;
    let signing = ask("Go on to your wallet now?", "yes", |answer| match yes_or_no(answer) {
        Ok(true) => Ok(Signing::InBrowser),
        Ok(false) => Ok(Signing::Later),
        Err(_) if Path::new(answer).is_file() => Ok(Signing::WithKey(answer.into())),
        Err(_) => Err("is not yes, no or a file".into()),
    })?;
    // Ctrl-C then cancels only the command that is waiting, and the next steps are still printed.
    stop_flag()?;
    while let Some(next) = commands.first() {
        let mut command = bardo(next)?;
        command.arg("--config").arg(settings);
        match &signing {
            Signing::InBrowser => command.arg("--browser"),
            Signing::WithKey(file) => command.arg("--owner-key").arg(file),
            Signing::Later => break,
        };
        if !command.status()?.success() {
            screen::note("your files are written, and what is left to sign is among the next steps");
            break;
        }
        commands.remove(0);
    }
    Ok(commands)
}
