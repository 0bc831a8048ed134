//! The engine that trades, running a simulated greenhouse instead.
//!
//! One gated rule helps the crop and earns the right to act; another only burns fuel and never does. A
//! bench whose readings turn wild gets more attention, and a Golem dies and leaves a testament.

mod domain;
mod host;
#[cfg(test)]
mod tests;

use domain::{BENCHES, RULES};
use golem_core::Span;
use golem_heartbeat::Event;
use golem_oracle::AttentionTier;
use host::Host;

fn main() {
    let mut host = Host::new(host::settings());
    for (time, event) in host.run(Span::days(5)) {
        let time = time.minute();
        match event {
            Event::Born { generation } => println!("{time}  generation {generation} is born"),
            Event::GateChanged { rule, open } => println!("{time}  “{}” may act: {open}", RULES[rule].0),
            Event::AttentionChanged { item, tier: AttentionTier::Active } => {
                println!("{time}  all eyes on the {}", BENCHES[item])
            }
            Event::Died(testament) => println!("\n{}", testament.to_markdown()),
            _ => {}
        }
    }
    println!("The crop's worth went from 100 to {:.1}.", host.engine.domain().crop);
}
