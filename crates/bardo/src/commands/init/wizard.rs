//! The questions that `bardo init` asks at a terminal.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use bardo_console::screen::{self, facts, heading};
use golem_alerts::TelegramChat;
use golem_defi::Template;
use golem_settings::{check_url, parse_chat, parse_custody, parse_dollars, parse_url};

use super::Choices;

/// Asks until `read` takes the answer. An empty one stands for `usual`.
fn ask<T>(question: &str, usual: &str, read: impl Fn(&str) -> Result<T, String>) -> anyhow::Result<T> {
    loop {
        let mut answer = String::new();
        write!(std::io::stderr(), "{question} [{usual}] ")?;
        anyhow::ensure!(std::io::stdin().read_line(&mut answer)? > 0, "there was no answer");
        match read(Some(answer.trim()).filter(|answer| !answer.is_empty()).unwrap_or(usual)) {
            Ok(value) => return Ok(value),
            Err(complaint) => screen::warn(format_args!("that {}", complaint.trim_start_matches("it "))),
        }
    }
}

/// Asks a question whose answer may be `none`.
fn offer<T>(question: &str, read: impl Fn(&str) -> Result<T, String>) -> anyhow::Result<Option<T>> {
    ask(question, "none", |answer| (!answer.eq_ignore_ascii_case("none")).then(|| read(answer)).transpose())
}

/// `5,000` as Bardo prints it. Any other comma may be a decimal one, and is left to be refused.
fn ungrouped(text: &str) -> String {
    let is_grouped = text.split('.').next().unwrap_or("").split(',').skip(1).all(|group| group.len() == 3);
    if is_grouped { text.replace(',', "") } else { text.into() }
}

fn explain(title: &str, words: String) -> anyhow::Result<()> {
    Ok(write!(std::io::stderr(), "\n{}{words}", heading(title))?)
}

pub(super) fn choose() -> anyhow::Result<Choices> {
    explain(
        "Strategy",
        facts(Template::ALL.iter().map(|template| (template.name(), template.about().to_owned()))),
    )?;
    let named = |name: &str| {
        Template::ALL
            .iter()
            .copied()
            .find(|template| template.name().eq_ignore_ascii_case(name))
            .ok_or("is none of those".into())
    };
    let mut choices =
        Choices { template: Some(ask("Which to start from?", "trend", named)?), ..Choices::default() };
    choices.capital = Some(ask("Its capital, in USDC?", "10000", |text| {
        parse_dollars(&ungrouped(text))
            .and_then(|capital| capital.is_positive().then_some(capital).ok_or("must be over 0".into()))
    })?);
    explain("Chain", "  Backtests need none. To follow the market, give an endpoint of Base or Base Sepolia, or $NAME for one.\n".into())?;
    choices.rpc = offer("Its endpoint?", |url| parse_url(url).map(|_| url.to_owned()))?;
    if choices.rpc.is_none() {
        return Ok(choices);
    }
    let modes = [
        ("none", "It trades on paper, and risks nothing. Begin here."),
        (
            "delegation",
            "Live. Your tokens stay in your account, and a contract holds its key to limits that you sign.",
        ),
        ("local_key", "The same, with its key behind a passphrase"),
    ];
    explain("Custody", facts(modes.map(|(mode, words)| (mode, words.to_owned()))))?;
    choices.custody = offer("Which?", parse_custody)?;
    let identity = if choices.custody.is_some() {
        "It registers one itself when it first runs"
    } else {
        "Joining registers one for it, for the price of the gas"
    };
    explain(
        "Styx and identity",
        format!(
            "  On a relay your Golems learn from each other, and you can reach them from anywhere.\n  That takes an ERC-8004 identity. {identity}.\n"
        ),
    )?;
    choices.styx = offer("The relay's URL?", styx_protocol::origin_of)?;
    choose_alerts(&mut choices)?;
    Ok(choices)
}

fn choose_alerts(choices: &mut Choices) -> anyhow::Result<()> {
    let words = "  It can tell you of each trade, and of anything that needs you, such as a stop that cannot be sent.\n  \
                 For Telegram, make a bot with @BotFather and send it /start. `bardo doctor` sends a test.\n";
    explain("Alerts", words.into())?;
    choices.webhook =
        offer("A webhook's URL, or $NAME for one?", |url| check_url(url).map(|()| url.to_owned()))?;
    choices.telegram_chat = offer("Your Telegram user id?", parse_chat)?;
    if choices.telegram_chat.is_some() {
        let usual = format!("${}", TelegramChat::TOKEN_VARIABLE);
        choices.telegram_token =
            Some(ask("The bot's token, or $NAME for it?", &usual, |token| Ok(token.into()))?);
    } else if choices.webhook.is_none() && choices.custody.is_some() {
        screen::warn(
            "nobody will hear if this Golem needs you; fill in [alerts] in golem.toml before it trades",
        );
    }
    Ok(())
}

/// Offers to download the prices that fill a Golem's windows. If that fails, the command is among the next steps.
pub(super) fn fetch_history(path: &Path) -> anyhow::Result<()> {
    explain(
        "History",
        "  Without recent prices, a rule waits until its window has filled, which can take weeks.\n".into(),
    )?;
    let agrees = |answer: &str| match answer.to_lowercase().as_str() {
        "y" | "yes" => Ok(true),
        "n" | "no" => Ok(false),
        _ => Err("is neither yes nor no".into()),
    };
    if ask("Download a year of them from Binance now?", "yes", agrees)? {
        Command::new(std::env::current_exe()?)
            .args(["data", "fetch", "ETH/USDT", "--out"])
            .arg(path)
            .status()?;
    }
    Ok(())
}

/// Runs the commands that need the owner's key, each of which shows what it signs and asks. Returns those that are left.
pub(super) fn sign(mut commands: Vec<&'static str>, settings: &Path) -> anyhow::Result<Vec<&'static str>> {
    let file =
        |path: &str| Some(PathBuf::from(path)).filter(|path| path.is_file()).ok_or("is not a file".into());
    let Some(key) = (!commands.is_empty())
        .then(|| offer("\nThe file of your key or keystore, to sign for it now?", file))
        .transpose()?
        .flatten()
    else {
        return Ok(commands);
    };
    while let Some(next) = commands.first() {
        if !Command::new(std::env::current_exe()?)
            .args(next.split(' '))
            .arg("--config")
            .arg(settings)
            .arg("--owner-key")
            .arg(&key)
            .status()?
            .success()
        {
            break;
        }
        commands.remove(0);
    }
    Ok(commands)
}
