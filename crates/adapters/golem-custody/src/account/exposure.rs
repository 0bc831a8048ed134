//! Tells an owner what a grant allows, and the most that it can lose.

use golem_core::Amount;
use golem_core::format::{money, setting};
use golem_evm::{AddressBook, ChainError, Rpc, ether};

use crate::account::wallet::Account;
use crate::grant::bounds::Bounds;
use crate::grant::gas::GasBudget;
use crate::grant::signed::{Grant, SignedGrant};

type LabeledLines = Vec<(&'static str, String)>;

impl Account {
    /// The most that can be lost, in USDC at the pool's price, and what the grant allows in labelled lines.
    pub fn exposure(&self, rpc: &Rpc) -> Result<(Amount, LabeledLines), ChainError> {
        let (grant, head) = (&self.grant, rpc.head()?);
        let bounds = self.bounds_in_force(rpc, &head)?;
        let (mut at_risk, mut carried) = (grant.most_at_risk(), None);
        if let Some(share) = self.carried_over(rpc, &head)? {
            let annex = self.annex_state(rpc, &head)?.filter(|annex| !annex.is_empty());
            at_risk = self.worth(&share, annex, &self.venue.snapshot(rpc, &head)?);
            let held = share[1..].iter().filter(|held| held.is_positive());
            let mut parts = Vec::from_iter([&share[0]].into_iter().chain(held).map(|amount| money(*amount)));
            parts.extend(annex.map(|_| "what it has in a pool or with the lender".into()));
            carried = Some((
                "Carried over",
                format!(
                    "this key has been used before, so its share is {}, and not the capital of {}. `bardo fund` changes that; a new key starts afresh.",
                    parts.join(" and "),
                    money(bounds.capital)
                ),
            ));
        }
        let mut lines = grant.describe(&bounds, at_risk);
        lines.extend(carried);
        if !self.is_current() {
            lines.push(("Contracts", "those of an earlier Bardo, so its Golem can sell and cannot buy until `bardo grant` renews it".into()));
        }
        Ok((at_risk, lines))
    }
}

impl Grant {
    pub(crate) fn most_at_risk(&self) -> Amount {
        let draws = if let SignedGrant::Float { limit, .. } = self.signed { limit.draws } else { 1 };
        let capital = self.capital();
        Amount::from_units(
            capital.units().saturating_mul(draws.into()).min(Amount::MAX_UNITS),
            capital.token(),
        )
    }

    fn describe(&self, bounds: &Bounds, at_risk: Amount) -> LabeledLines {
        let most = money(at_risk);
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
        let (place, ether_source) = match self.is_from_account() {
            true => ("your trading account", "that account's ether"),
            false => ("your account", "your ether"),
        };
        if self.is_from_account() {
            lines.insert(1, ("Account", format!(
                "{}, a contract (unaudited) that holds the capital, and that only you can withdraw from: at any time, and with no Bardo program, by its withdraw(token)",
                self.delegator()
            )));
        }
        lines.extend([
            ("Allows", format!("swapping {most}, and what that buys, between USDC and {tokens} on Uniswap. The tokens never leave {place}.")),
            ("Purchases", format!("up to {} in each {period}, within {} of the oracle's price.{notice}", money(bounds.turnover), share(bounds.band))),
            ("Sales", format!("at any time, within {} of the oracle's price", share(bounds.exit_band))),
            ("Gas", format!(
                "up to {} of {ether_source} in each {period}. When gas is dear it may draw what leaving costs as well, up to {}, and then buys nothing more in that time.",
                money(ether(bounds.gas)), money(ether(bounds.gas.saturating_mul(GasBudget::EXIT_FACTOR)))
            )),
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
        if let Some(terms) = self.terms().filter(|_| bounds.positions) {
            lines.push(("Positions", format!(
                "putting its USDC and WETH into one pool or into Aave, through its Annex at {}, which only {place} can call. Liquidity counts toward the limits on purchases. You also bear the risk of those two protocols.",
                terms.market.annex
            )));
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
