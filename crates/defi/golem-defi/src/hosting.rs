//! What hosting costs.

use golem_core::{Amount, Token};

/// A size of hosted machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HostingTier {
    name: &'static str,
    micro_dollars: u64,
}

impl HostingTier {
    /// Every tier, cheapest first.
    pub const ALL: [Self; 4] = [
        Self { name: "micro", micro_dollars: 25_000 },
        Self { name: "small", micro_dollars: 50_000 },
        Self { name: "medium", micro_dollars: 100_000 },
        Self { name: "large", micro_dollars: 200_000 },
    ];

    /// Its name in `life.tier`.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// The price of an hour, in a token worth a dollar.
    pub fn hourly(self, dollar: Token) -> Amount {
        Amount::from_units(10i128.pow(dollar.decimals().into()), dollar).scale(self.micro_dollars, 1_000_000)
    }
}
