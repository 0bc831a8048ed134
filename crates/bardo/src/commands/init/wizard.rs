//! The questions that `bardo init` asks at a terminal.

use bardo_console::screen::{self, facts};
use golem_alerts::TelegramChat;
use golem_defi::Template;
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
    choices.rpc = offer("Its endpoint?", |url| parse_url(url).map(|_| url.to_owned()))?;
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
