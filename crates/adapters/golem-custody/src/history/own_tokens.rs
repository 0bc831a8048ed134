//! Works out from the chain alone how many of a wallet's tokens are still a Golem's.

use std::time::Duration;

use golem_core::{Amount, Price};
use golem_evm::{BlockHeader, ChainError, Rpc};

use crate::account::holdings::Holdings;
use crate::account::wallet::Account;
use crate::history::claim::Claim;
use crate::history::search::HistorySearch;
use crate::history::steps::Step;
use crate::history::wallet_tx::WalletTx;

/// A search ends once it has got nowhere so many times in a row.
const MOST_STALLS: u32 = 3;
/// More ranges of logs than this would take over a quarter of an hour.
const MOST_RANGES: u64 = 10_000;
const RETRY_PAUSE: Duration = Duration::from_millis(300);

impl Account {
    /// The Golem's own tokens in the wallet, of each of [`Self::tradable`]: what PolicyCage counts as its, less what the
    /// owner has sold or moved by hand. If the wallet has others, that takes the logs since the Golem was last flat.
    pub fn own_tokens(&self, rpc: &Rpc, head: &BlockHeader) -> Result<Vec<Amount>, ChainError> {
        let holdings = self.holdings(rpc, head)?;
        let counted = Vec::from_iter(self.tradable().map(|token| holdings.of(token)));
        // A wallet that has just what its Golems have traded for has nothing of its owner's to be mistaken for theirs.
        let is_plain = |held: &Amount| !held.is_positive() || holdings.outside(held.token()).units() == 0;
        if self.has_own_wallet()
            || counted.iter().all(is_plain)
            || (self.has_account() && !self.competes_for_tokens(rpc, head, &holdings)?)
        {
            return Ok(counted);
        }
        let (history, price) = (self.history(rpc, head, &holdings)?, self.venue.snapshot(rpc, head)?.pool);
        let own = |(counted, share): (Amount, &Amount)| {
            let own = *share - self.surplus(*share, &history, price);
            if own.is_positive() { own.min(counted) } else { Amount::zero(own.token()) }
        };
        Ok(counted.into_iter().zip(&holdings.share[1..]).map(own).collect())
    }

    /// Whether a trading account has too few of some token for all the shares, and another Golem has one of those. Only
    /// then must the logs say whose are left, so tokens that a stranger sends in cannot hold an exit up.
    fn competes_for_tokens(
        &self,
        rpc: &Rpc,
        head: &BlockHeader,
        holdings: &Holdings,
    ) -> Result<bool, ChainError> {
        for &share in holdings.share[1..].iter().filter(|share| holdings.of(share.token()).is_positive()) {
            let [balance, claimed] = self.owners_balance(rpc, share.token(), head)?;
            if claimed > balance && claimed > share {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn history(
        &self,
        rpc: &Rpc,
        head: &BlockHeader,
        holdings: &Holdings,
    ) -> Result<Vec<WalletTx>, ChainError> {
        let flat = self.last_flat(rpc, head, holdings)?;
        let (mut search, mut stalls) = (HistorySearch::after(flat), 0);
        loop {
            let before = search.progress();
            let Err(error) = search.advance(self, rpc, head, &[], |_| false) else {
                return Ok(search.transactions(head, holdings));
            };
            stalls = if search.progress() > before { 0 } else { stalls + 1 };
            let (blocks, width) = (head.number - flat, rpc.log_width());
            if blocks / width > MOST_RANGES {
                let first = if self.has_account() { "run `bardo withdraw --all` and " } else { "" };
                return Err(ChainError::Unanswered(format!(
                    "telling the Golem's tokens from yours takes the logs of {blocks} blocks, and the endpoint gives {width} at a \
                     time; name one that gives more with --set chain.rpc=URL, or {first}sell from your wallet"
                )));
            }
            if stalls == MOST_STALLS {
                return Err(error);
            }
            rpc.clock().sleep(RETRY_PAUSE);
        }
    }

    /// By how much PolicyCage's count of one token, which is now `share`, is too high.
    fn surplus(&self, share: Amount, history: &[WalletTx], price: Price) -> Amount {
        let (token, nothing) = (share.token(), Amount::zero(share.token()));
        let of_token = |changes: [Amount; 2]| changes.into_iter().find(|change| change.token() == token);
        let booked = |step: &Step| match *step {
            Step::Swap { paid, received } => of_token([-paid, received]),
            Step::Move(moved) => of_token(moved.wallet_change()),
            Step::Adjustment(change) => of_token([change; 2]),
            Step::Transfer(_) => None,
        };
        let steps =
            history.iter().flat_map(|tx| self.steps(tx, price).into_iter().map(|step| (tx.block.time, step)));
        let steps = Vec::from_iter(steps);
        // What the steps do not account for was carried over from an earlier cage, before any of them.
        let mut own =
            steps.iter().filter_map(|(_, step)| booked(step)).fold(share, |rest, change| rest - change);
        let mut claim = Claim::new(nothing);
        for (time, step) in &steps {
            let held = if own.is_positive() { own } else { nothing };
            own += match (step, booked(step)) {
                (Step::Transfer(transfer), _) if transfer.amount.token() == token => {
                    claim.after_transfer(held, transfer, *time)
                }
                (Step::Adjustment(_), Some(change)) => claim.after_adjustment(held, change),
                (_, change) => change.unwrap_or(nothing),
            };
        }
        claim.surplus
    }
}
