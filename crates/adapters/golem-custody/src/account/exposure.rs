//! Tells an owner what a grant allows, and the most that it can lose.

use golem_core::Amount;
use golem_core::format::{money, setting};
use golem_evm::{AddressBook, ChainError, Rpc, ether};

use crate::account::wallet::Account;
use crate::grant::signed::{Grant, SignedGrant};

type LabeledLines = Vec<(&'static str, String)>;

impl Account {
    /// The most that can be lost, in USDC at the pool's price, and what the grant allows in labelled lines.
    pub fn exposure(&self, rpc: &Rpc) -> Result<(Amount, LabeledLines), ChainError> {
        let (grant, head) = (&self.grant, rpc.head()?);
        let Some([cash, held]) = self.carried_over(rpc, &head)? else {
            return Ok((grant.most_at_risk(), grant.describe(grant.most_at_risk())));
        };
        let worth = self.venue.snapshot(rpc, &head)?.pool.value(held, cash.token());
        let at_risk =
            cash + worth.map_err(|error| ChainError::Input(format!("what the key holds {error}")))?;
        let mut lines = grant.describe(at_risk);
        lines.push(("Carried over", format!(
            "this key has traded before, so its share is {} and {}, and not the capital of {}. `bardo reclaim` takes tokens out of it; a new key starts afresh.",
            money(cash), money(held), money(grant.capital())
        )));
        Ok((at_risk, lines))
    }
}

impl Grant {
    fn most_at_risk(&self) -> Amount {
        let draws = if let SignedGrant::Float { limit, .. } = self.signed { limit.draws } else { 1 };
        let capital = self.capital();
        Amount::from_units(
            capital.units().saturating_mul(draws.into()).min(Amount::MAX_UNITS),
            capital.token(),
        )
    }

    fn describe(&self, at_risk: Amount) -> LabeledLines {
        let (bounds, most) = (self.bounds(), money(at_risk));
        let mut lines = vec![
            ("Owner", format!("{} on {}", self.owner(), AddressBook::name(self.chain_id()))),
            ("Key", self.key().to_string()),
            ("Ends", format!("{} UTC, or when you revoke it", self.expiry().minute())),
        ];
        let SignedGrant::Cage { .. } = self.signed else {
            let keeper = if matches!(self.signed, SignedGrant::Permit { .. }) {
                "a Privy wallet"
            } else {
                "its own wallet"
            };
            lines.extend([
                ("Allows", format!("moving {most} to {keeper}, to trade there and send back when it dies")),
                ("Most lost", format!("all {most}, any gains, and anything else in that wallet. A thief with the key can take them at once. Nothing else of yours is in reach.")),
            ]);
            return lines;
        };
        let (period, share) = (bounds.period, |points: u32| setting(f64::from(points) / 1e4));
        let others = bounds.others.iter().flatten().map(|other| other.token.to_string());
        let tokens = Vec::from_iter(["WETH".into()].into_iter().chain(others)).join(" or ");
        let one_exit = at_risk.scale(bounds.exit_band.min(10_000).into(), 10_000);
        let notice = match bounds.unannounced < bounds.turnover {
            true => format!(
                " Past {}, each is announced {} ahead, and you can veto it.",
                money(bounds.unannounced),
                bounds.notice
            ),
            false => String::new(),
        };
        lines.extend([
            ("Allows", format!("swapping {most}, and what that buys, between USDC and {tokens} on Uniswap. The tokens never leave your account.")),
            ("Purchases", format!("up to {} in each {period}, within {} of the oracle's price.{notice}", money(bounds.turnover), share(bounds.band))),
            ("Sales", format!("at any time, within {} of the oracle's price", share(bounds.exit_band))),
            ("Gas", format!("up to {} of your ether in each {period}", money(ether(bounds.gas)))),
            ("Most lost", format!("all {most} and any gains, if the market falls or the trades are bad. Nothing else of yours is in reach, but for the gas.")),
            ("To a thief", format!(
                "who has the key: {} in each {period} through bad prices ({}, and then {} of a position worth {most}), and the gas. They cannot withdraw, and they can choose when to trade.",
                money(bounds.loss + one_exit), money(bounds.loss), share(bounds.exit_band)
            )),
        ]);
        if let Some(refuge) = bounds.others.iter().flatten().find(|other| other.is_refuge) {
            lines.push(("Refuge", format!(
                "moving all of its USDC to {} at any time, on the terms of a sale, so a thief could cost you a further {}. Coming back counts as a purchase.",
                refuge.token, money(one_exit)
            )));
        }
        if bounds.positions {
            lines.push(("Positions", "putting its USDC and WETH into one pool or into Aave, through a contract that only your account can call. Liquidity counts toward the limits on purchases. You also bear the risk of those two protocols.".into()));
        }
        if bounds.positions && bounds.debt.is_positive() {
            lines.push(("Loans", format!(
                "up to {}, against its own WETH alone. What it borrows is in reach as its capital is, and a thief could bring the loan near liquidation, which costs about 5% of it.",
                money(bounds.debt)
            )));
        }
        lines
    }
}
