//! Keeps a count of a Golem's own tokens up to date, since making one takes a search of the logs that can be long.

use golem_core::Amount;
use golem_evm::{BlockHeader, ChainError, Rpc};

use crate::account::holdings::Holdings;
use crate::account::wallet::Account;

/// The last count of a Golem's own tokens, with the balances that it was made at. It starts empty.
#[derive(Default)]
pub struct TokenCount(Option<(Holdings, Vec<Amount>)>);

/// A block, the balances at it, and the Golem's own tokens: the base token, and then the others.
type Counted = (BlockHeader, Holdings, Vec<Amount>);

impl TokenCount {
    /// The count at the newest block, so that a quote made with it is fresh.
    pub(super) fn update(&mut self, account: &Account, rpc: &Rpc) -> Result<Counted, ChainError> {
        let read = || rpc.head().and_then(|head| Ok((account.holdings(rpc, &head)?, head)));
        let (holdings, head) = read()?;
        if let Some(own) = self.carried_to(&holdings) {
            return Ok((head, holdings, own));
        }
        let own = account.own_tokens(rpc, &head).map_err(|error| {
            ChainError::Unanswered(format!(
                "the wallet's transfers cannot be read, so it is not known which tokens are the Golem's: {error}. \
                 Name another endpoint with --set chain.rpc=URL"
            ))
        })?;
        self.0 = Some((holdings.clone(), own.clone()));
        let (later, later_head) = read()?;
        Ok(match self.carried_to(&later) {
            Some(own) => (later_head, later, own),
            None => (head, holdings, own),
        })
    }

    /// `None` if a balance has changed in any way but with the Golem's share, as it does when the Golem trades.
    fn carried_to(&self, now: &Holdings) -> Option<Vec<Amount>> {
        let (then, own) = self.0.as_ref()?;
        let carry = |(&own, place): (&Amount, usize)| {
            let change = now.share[place] - then.share[place];
            let is_trade = now.in_wallet[place] - then.in_wallet[place] == change;
            Some(own + change).filter(|own| is_trade && own.units() >= 0)
        };
        own.iter().zip(1..).map(carry).collect()
    }
}
