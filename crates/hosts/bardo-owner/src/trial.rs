//! What is tried before a live Golem is paid for, when it has no key yet: that its capital is free, and that its grant
//! could be given and could trade.

use golem_core::format::money;
use golem_core::{Amount, Span};
use golem_custody::{Account, Bounds, GasBudget, GrantKind, Offer, TradingAccount};
use golem_defi::Strategy;
use golem_evm::{Address, ChainError, PlannedTx, Rpc};
use golem_venues::Venue;

use crate::ether::describe_lack_of_ether;
use crate::terms::CageLimits;

/// It stands for the key that the Golem's machine will make.
const ANY_KEY: Address = Address::repeat_byte(1);

/// The USDC that an owner could give a new Golem.
#[derive(Clone, Copy)]
pub struct SpareCash {
    /// What is in their wallet, and for a grant from their trading account what is in that.
    pub held: Amount,
    /// How much of that other Golems have as their capital.
    pub taken: Amount,
}

impl SpareCash {
    /// What the chain shows for a grant of this kind.
    pub fn read(rpc: &Rpc, venue: &Venue, owner: Address, kind: GrantKind) -> Result<Self, ChainError> {
        let (account, head) = (TradingAccount::of(&venue.book, owner), rpc.head()?);
        let cash = (venue.book.usdc, venue.quote);
        let [mut held, claimed] = account.owners_balance(rpc, cash, &head)?;
        let mut taken = claimed.min(held);
        if kind == GrantKind::Account {
            let [balance, claimed] = account.balance(rpc, cash, &head)?;
            held += balance;
            taken += claimed.min(balance);
        }
        Ok(Self { held, taken })
    }

    /// Says so in words if less than this is left.
    pub fn describe_lack(&self, needed: Amount) -> Option<String> {
        let left = self.held - self.taken.min(self.held);
        let opening = format!("this needs {}, and you have {}", money(needed), money(self.held));
        match self.taken.is_positive() {
            _ if left >= needed => None,
            true => Some(format!(
                "{opening}, but {} is the capital of your other Golems, which leaves {}. Add USDC, lower the strategy's capital, or reclaim some from one of them or revoke its grant",
                money(self.taken),
                money(left)
            )),
            false => Some(opening),
        }
    }
}

/// A first grant, as it would be if it were given now.
pub struct GrantTrial {
    /// Its key and its length are stand-ins.
    pub account: Account,
    /// What its owner would send.
    pub transactions: Vec<PlannedTx>,
    /// What stops a trade just now, and may pass.
    pub hindrance: Option<String>,
}

impl GrantTrial {
    /// It fails with [`ChainError::Input`] if the grant could not be given, or could never trade. `is_sponsored` is
    /// whether someone else gives the key its gas.
    pub fn run(
        rpc: &Rpc,
        venue: &Venue,
        (owner, kind): (Address, GrantKind),
        (strategy, limits): (&Strategy, &CageLimits),
        is_sponsored: bool,
    ) -> Result<Self, ChainError> {
        let (capital, price) = (strategy.capital(), venue.snapshot(rpc, &rpc.head()?)?.pool);
        let bounds = limits.apply_to(Bounds::sized(capital, price).covering(strategy, venue)?);
        let offer = Offer::new(rpc, venue, kind, (owner, ANY_KEY), bounds, Span::DAY)?;
        let account = Account::new(venue.clone(), offer.draft().clone())?;
        let gas = if is_sponsored { 0 } else { GasBudget::new(capital, price).key };
        let transactions = account.setup_txs(rpc, gas)?;
        if let Some(lack) = describe_lack_of_ether(rpc, owner, &transactions)? {
            return Err(ChainError::Input(lack));
        }
        let hindrance = account.rehearse(rpc, &transactions).map_err(|error| match error {
            ChainError::Reverts(reason) => ChainError::Input(reason.to_string()),
            other => other,
        })?;
        Ok(Self { account, transactions, hindrance })
    }
}
