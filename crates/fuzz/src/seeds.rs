//! Sound inputs, for the fuzzer to start from.

use bardo_x402::{Bill, Quote};
use base64::prelude::{BASE64_STANDARD, Engine};
use golem_coordination::{Scent, Sign, Trail};
use golem_core::{Span, Timestamp};
use golem_defi::Template;
use golem_evm::{AddressBook, B256, LocalKey, Registries, Usdc};
use serde_json::json;
use styx_protocol::{Author, ClientFrame, Hello, Login, OwnerCommand, Pass, RelayFrame};

pub(crate) const NOW: Timestamp = Timestamp::from_unix(1_800_000_000);
pub(crate) const ORIGIN: &str = "http://127.0.0.1:8403";
pub(crate) const HALF: &str =
    "```toml\nmarket = 'ETH/USDC'\ncapital = 1000\nrule = [{ name = 'half', do = 'target 50%' }]\n```";

fn book() -> AddressBook {
    AddressBook::of(84_532).expect("Base Sepolia has a book")
}

pub(crate) fn key() -> LocalKey {
    LocalKey::parse(&"11".repeat(32).into()).expect("it is a key")
}

pub(crate) fn quote() -> Quote {
    Quote::new(Usdc::new(&book()), book().weth, 50_000, ORIGIN, "an hour")
}

pub(crate) fn strategies() -> Vec<String> {
    let all = "# All\n```toml\nmarket = 'ETH/USDC'\ncapital = 1000\ncosts = { fee_bps = 5, slippage_bps = 1, gas = 0.01 }\n\
        limits = { max_position = '90%', max_drawdown = '30%', max_order = 500 }\n\
        life = { credit = 5, max_ticks = 5, on_death = 'close', tier = 'small' }\nparams = { w = '2h' }\n\
        [[rule]]\nname = 'a'\nwhen = 'price > sma(w)'\ndo = 'buy 10'\nevery = '2h'\ngate = true\n[[rule]]\nname = 'b'\ndo = 'target 80%'\n```";
    Template::ALL.iter().map(|template| template.text()).chain([all]).map(String::from).collect()
}

pub(crate) fn rules() -> Vec<String> {
    [
        "sma(2h) > ema(w) and not (rsi(3h) < 30 or drawdown > 5%)\ntarget x * 2 - 10%",
        "ret(1h) / volatility(3h) <= -1.5e0\nbuy 100\nposition > 0\nsell 5",
        "price >= lowest(2h)\nprovide 50% between price * 0.9 and highest(2h) * 1.1\nprice > 1\nwithdraw",
        "forecast_low(1h) < forecast_high(2h)\ntarget min(1, 0.2 / forecast_volatility(1h))\nprice > 0\nlend 50%",
    ]
    .map(String::from)
    .into()
}

pub(crate) fn markets() -> Vec<String> {
    [
        "timestamp,open,high,low,close,volume\n1700000000,10,12,9,11,5\n1700003600,11,13,10,12,6\n1700007200,12,12,8,9,7\n",
        "\u{feff}Date;Price\r\n31.01.2024 00:00;\"2.345,60\"\r\n30.01.2024 00:00;\"2.301,10\"\r\n",
        "\"Date\",\"Price\",\"Open\",\"Vol.\"\n\"Jan 13, 2024\",\"2,578.5\",\"2,522.0\",\"1.2M\"\n\"Jan 12, 2024\",\"2,522.0\",\"2,618.1\",\"900K\"\n",
        "time\tclose\n2024-01-01T00:00:00+02:00\t1e3\n2024-01-01T01:00:00+02:00\t1001.5\n",
        "[[1700000000000,10,12,9,11,5],[1700000060000,11,13,10,12,6]]",
        "timestamp,netAmount0,netAmount1,closeTick,openTick,lowestTick,highestTick,inAmount0,inAmount1,currentLiquidity\n\
         2024-01-01 00:00:00,5,-1,200000,200001,199990,200010,5000000,0,1000000000000000000\n\
         2024-01-01 00:01:00,5,-1,200010,200000,199990,200010,0,700000000,1000000000000000000\n",
    ]
    .map(String::from)
    .into()
}

pub(crate) fn payments() -> Vec<String> {
    let (header, body) = quote().challenge("payment_required");
    let pay = |header| Bill::read(header, &body).expect("it is a bill").pay(&key(), NOW).header().1;
    let headers = [pay(Some(&header)), pay(None), header.clone()];
    let inside = headers.iter().map(|header| {
        String::from_utf8_lossy(&BASE64_STANDARD.decode(header).expect("it is base64")).into_owned()
    });
    inside.chain([headers[0].clone(), body.to_string()]).collect()
}

/// There is an envelope of each kind.
pub(crate) fn frames() -> Vec<String> {
    let envelopes = include_str!("envelopes.jsonl").lines();
    let pass = Pass::sign(&key(), key().address(), Some(1), Registries::new(&book()), (NOW, NOW + Span::DAY));
    let author = Author { pass, agent: 1, log: B256::ZERO };
    let sealed = author
        .seal(&key(), &serde_json::from_str(envelopes.clone().next().unwrap_or("")).expect("it is a parcel"));
    let (title, market, signature) = (golem_core::Untrusted::new("A"), "ETH/USDC".into(), Default::default());
    let hello = Hello {
        author: author.clone(),
        origin: ORIGIN.into(),
        title,
        market,
        tick: Span::HOUR,
        cursor: (1, 2),
        signature,
    };
    let frames = [
        json!(ClientFrame::Hello(Box::new(hello.signed(&key(), B256::ZERO)))),
        json!(ClientFrame::Write(sealed.clone())),
        json!(RelayFrame::Word { id: 1, author: Box::new(author), sealed }),
        json!(RelayFrame::Order {
            id: 1,
            order: OwnerCommand::sign(&key().into(), "styx-0", ("pause", ""), 900)
                .expect("a key always signs")
        }),
        json!(RelayFrame::Trail { trail: Trail::new(Scent::of(Sign::Loss, 0.05), NOW), same_pace: true }),
    ];
    frames
        .iter()
        .map(ToString::to_string)
        .chain(envelopes.map(String::from))
        .chain([Login::sign(&key(), ORIGIN, NOW)])
        .collect()
}
