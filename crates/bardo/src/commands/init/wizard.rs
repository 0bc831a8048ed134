//! The questions that `bardo init` asks at a terminal.

use std::cell::RefCell;

use bardo_compile::with_setting;
use bardo_console::screen::{self, facts};
use golem_alerts::TelegramChat;
use golem_defi::{Override, Strategy, Template};
use golem_evm::{AddressBook, Rpc};
use golem_settings::{check_url, parse_chat, parse_custody, parse_dollars, parse_url};

use super::Choices;
use super::prompts::{ask, explain, offer};

/// `5,000` as Bardo prints it. Any other comma may be a decimal one, and is left to be refused.
fn ungrouped(text: &str) -> String {
    let is_grouped = text.split('.').next().unwrap_or("").split(',').skip(1).all(|group| group.len() == 3);
    if is_grouped { text.replace(',', "") } else { text.into() }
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
    explain("Chain", "  Backtests need none.\n  To follow the market, give an endpoint of Base or Base Sepolia, or $NAME for one.\n".into())?;
    choices.rpc = choose_endpoint()?;
    if choices.rpc.is_none() {
        return Ok(choices);
    }
    let modes = [
        (
            "account",
            "Live, from any wallet. Its capital goes into a small contract that only you can withdraw from, and its key can only trade that, within your limits.",
        ),
        ("paper", "It trades on paper, and risks nothing."),
        (
            "delegation",
            "Live, in your own account. MetaMask, Rabby, a Ledger, a Safe and a Base Account cannot sign this.",
        ),
        ("local_key", "A delegation, with the Golem's key behind a passphrase"),
    ];
    explain("Custody", facts(modes.map(|(mode, words)| (mode, words.to_owned()))))?;
    choices.custody = ask("Which?", "account", |mode| match mode.to_lowercase().as_str() {
        "paper" | "none" => Ok(None),
        mode => parse_custody(mode).map(Some),
    })?;
    if let Some(template) = choices.template.filter(|_| choices.custody.is_some()) {
        choices.stop = choose_stop(template)?;
    }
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

/// Tries the endpoint, so that a slip is met here and not at the wallet. One that is given twice is taken as it is.
fn choose_endpoint() -> anyhow::Result<Option<String>> {
    let failed = RefCell::new(String::new());
    offer("Its endpoint?", |text| {
        let url = parse_url(text)?;
        if failed.replace(text.into()) == text {
            return Ok(text.to_owned());
        }
        let fault = match Rpc::connect(&[url], None).and_then(|rpc| rpc.chain_id()) {
            Ok(id) if AddressBook::of(id).is_some() => return Ok(text.to_owned()),
            Ok(id) => format!("is of chain {id}, and not of Base or Base Sepolia"),
            Err(error) => format!("does not answer ({error}); check all of it, its path too"),
        };
        Err(format!("{fault}. Give it again to keep it anyway"))
    })
}

/// Offers a stop to a live strategy that has no exits.
fn choose_stop(template: Template) -> anyhow::Result<Option<String>> {
    let has_exits = !Strategy::parse("STRATEGY.md", template.text(), &[])?.exit_sentences().is_empty();
    if has_exits || template == Template::Sleepwalker {
        return Ok(None);
    }
    let words =
        "  This strategy has no stop. One sells as soon as the price is so far under what was paid.\n";
    explain("Stop", words.into())?;
    offer("How far, such as 10%?", |stop| {
        let changed = with_setting(template.text(), &Override::new("exits.stop", stop));
        changed.map(|_| stop.to_owned()).map_err(|error| format!("cannot be its stop: {error}"))
    })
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
