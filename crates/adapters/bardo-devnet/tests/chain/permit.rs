//! A permit for one order, got in the only way that there is: from an engine.

use golem_core::{Span, Timestamp};
use golem_defi::{Order, Strategy, Trading};
use golem_heartbeat::{Effect, Engine, Input, Outbox};
use golem_market_data::Bar;
use golem_safety::Permit;

/// A sale or a purchase of this many dollars' worth, at 2,000.
pub(crate) fn order(sells: bool, dollars: f64) -> Permit<Order> {
    let rules = format!(
        "rule = [{{ name = 'out', when = 'position > 0', do = 'sell {dollars:.2}' }}, {{ name = 'in', do = 'buy {dollars:.2}' }}]"
    );
    let text = format!("```toml\nmarket = 'ETH/USDC'\ncapital = 10000\n{rules}\n```");
    let strategy = Strategy::parse("order.md", &text, &[]).expect("it is sound");
    let trading = Trading::new(&strategy, Span::HOUR, false, &[]).expect("it has no windows");
    let (mut engine, mut out) = (Engine::new(trading, strategy.settings()), Outbox::default());
    let (mut now, price) = (Timestamp::default(), "2000".parse().expect("it is a price"));
    engine.step(now, Input::Begin, &mut out);
    loop {
        engine.step(now + Span::HOUR, Input::Observed(Bar::new(now, [price; 4]).into()), &mut out);
        now = now + Span::HOUR;
        let Some(Effect::Act { id, permit }) = out.effects.pop() else { panic!("a rule always holds") };
        if sells == permit.action().is_exit() {
            return permit;
        }
        let fill =
            engine.domain().simulator().fill(&permit.redeem().kind, engine.domain().portfolio(), price);
        engine.step(now, Input::Outcome { id, result: Ok(fill.expect("it is affordable")) }, &mut out);
    }
}
