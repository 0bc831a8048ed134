//! An owner's withdrawal from their trading account, which needs no grant and no Golem.

use alloy_primitives::Address;
use golem_core::format::money;
use golem_core::{Amount, Token};
use golem_evm::{ChainError, PlannedTx, Rpc, ether};
use golem_venues::ExtraToken;

use crate::trading_account::TradingAccount;

/// What can be taken out of a trading account. Ether is named ETH.
#[derive(Clone, Debug, Default)]
pub struct Withdrawal {
    /// What goes to the owner's wallet.
    pub taken: Vec<Amount>,
    /// What stays, because it is a Golem's share or its gas.
    pub kept: Vec<Amount>,
    /// The one transaction that does it, unless there is nothing to take.
    pub transaction: Option<PlannedTx>,
}

impl TradingAccount {
    /// Takes out what no Golem has a claim on, of every token that the address book lists. With `takes_shares` it takes
    /// the Golems' shares and gas as well.
    pub fn withdrawal(&self, rpc: &Rpc, takes_shares: bool) -> Result<Withdrawal, ChainError> {
        let (head, mut withdrawal, mut txs) = (rpc.head()?, Withdrawal::default(), Vec::new());
        if !self.is_open(rpc, &head)? {
            return Ok(withdrawal);
        }
        let what = |amount| format!("send {} to your wallet", money(amount));
        for (symbol, listing) in self.book.tokens() {
            let Some(token) = known_token(symbol) else { continue };
            if rpc.code(listing.token, &head)?.is_empty() {
                continue;
            }
            let [balance, claimed] = self.balance(rpc, (listing.token, token), &head)?;
            let kept = if takes_shares { Amount::zero(token) } else { claimed.min(balance) };
            let taken = balance - kept;
            withdrawal.kept.extend(kept.is_positive().then_some(kept));
            if taken.is_positive() {
                withdrawal.taken.push(taken);
                txs.push(match takes_shares {
                    true => self.withdraw(what(taken), listing.token),
                    false => self.release(what(taken), listing.token, None),
                });
            }
        }
        let gas = ether(rpc.balance(self.address, &head)?);
        if gas.is_positive() && (takes_shares || self.unrevoked_keys(rpc, &head)?.is_empty()) {
            withdrawal.taken.push(gas);
            txs.push(self.withdraw(what(gas), Address::ZERO));
        } else if gas.is_positive() {
            withdrawal.kept.push(gas);
        }
        withdrawal.transaction = self.combine(txs).pop();
        Ok(withdrawal)
    }
}

fn known_token(symbol: &str) -> Option<Token> {
    match symbol {
        "USDC" => Token::new(symbol, 6).ok(),
        "WETH" => Token::new(symbol, 18).ok(),
        _ => ExtraToken::parse(symbol, false).map(|extra| extra.token),
    }
}
